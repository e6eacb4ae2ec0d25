# ./dev python. PyTorch comes from conda-forge, whose build for the CPU needs no CUDA.

python_package() {
  need_build_packages
  need clang-tidy-19 python3
  export PIP_ROOT_USER_ACTION=ignore
  install_once build/python/env install_python_tools python=3.12 'pytorch=2.13.0=cpu_mkl*' pip -- \
    transformers==5.27.1 matplotlib==3.11.2 ml_dtypes==0.5.4 gguf==0.19.0 pytest==9.2.0 ruff==0.17.8 mypy==2.5.0 \
    nanobind==3.1.0 scikit-build-core==1.2.1 cuda-bindings==13.5.1 nvidia-cuda-nvrtc==13.5.79 auditwheel==6.8.2 patchelf==0.17.2.4
  local bin=$PWD/build/python/env/bin
  build_wheel
  "$bin/pip" install --quiet --force-reinstall --no-deps build/python/wheel/*.whl
  if [[ ${1:-} == bench ]]; then bench_package "${@:2}"; elif (($#)); then "$bin/pytest" "$@"; else check_package; fi
}

check_package() {
  try_wheel_alone
  lint_package &
  local linter=$! failed=0
  OMP_NUM_THREADS=1 "$bin/pytest" --quiet || failed=1
  wait $linter || failed=1
  return $failed
}

bench_package() {
  # Without its one dependency beside NumPy, which only sends usage statistics.
  "$bin/pip" install --quiet --no-compile --no-deps openvino==2026.4.1
  cmake --build build/python/cmake --target one_token >/dev/null
  "$bin/python" python/bench/rope_bench.py build/python/cmake/one_token "$@"
}

# install_python_tools FOLDER CONDA_PACKAGE... -- PIP_PACKAGE...
install_python_tools() {
  local folder=$1 conda=()
  while shift && [[ $1 != -- ]]; do conda+=("$1"); done
  install_conda "$folder" "${conda[@]}"
  "$folder/bin/pip" install --quiet --no-compile "${@:2}" >&2
}

build_wheel() {
  rm -rf build/python/{unrepaired,wheel}
  CMAKE_BUILD_PARALLEL_LEVEL=$jobs "$bin/pip" wheel . --quiet --no-deps --no-build-isolation --wheel-dir build/python/unrepaired \
    -C build-dir=build/python/cmake -C cmake.define.POSENC_WERROR="${CI:-OFF}" \
    -C cmake.define.CMAKE_EXPORT_COMPILE_COMMANDS=ON
  PATH=$bin:$PATH "$bin/auditwheel" repair --wheel-dir build/python/wheel build/python/unrepaired/*-cp312-abi3-*.whl
}

# As a user has it: in a fresh environment with NumPy alone, and outside the checkout.
try_wheel_alone() (
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  "$bin/python" -m venv --without-pip "$folder/venv"
  "$bin/pip" --python "$folder/venv/bin/python" install --quiet --no-compile build/python/wheel/*.whl
  cp python/tests/with_numpy_alone.py examples/models/llama-2-7b/config.json "$folder"
  cd "$folder"
  venv/bin/python with_numpy_alone.py
  venv/bin/posenc inspect config.json >/dev/null
  venv/bin/posenc-evaluate --help >/dev/null
)

lint_package() {
  "$bin/ruff" check --quiet python tests/api examples/torch_engine
  "$bin/ruff" format --quiet --check python tests/api examples/torch_engine
  # The source, with the generated stubs beside it.
  local typed=build/python/typed
  rm -rf $typed && mkdir -p $typed && cp -r python/posenc $typed && cp build/python/cmake/_core.pyi $typed/posenc
  "$bin/mypy" --no-error-summary --warn-unused-ignores --cache-dir build/python/mypy \
    $typed/posenc python/bench/*.py python/tests/typed_usage.py examples/torch_engine/engine.py
  mkdir -p build/python/tidy
  python3 tools/checks/tidy_units.py build/python/{cmake,tidy}/compile_commands.json python/binding/*.cpp |
    xargs -d '\n' -n 1 clang-tidy-19 -p build/python/tidy --quiet --config-file=.clang-tidy --extra-arg=-fno-caret-diagnostics
  echo "python: lint clean"
}

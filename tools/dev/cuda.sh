# ./dev cuda. A machine with no network needs nvcc, CMake, and what `./dev cuda copy` has put in build/cuda-copy.

cuda() {
  local copy=$PWD/build/cuda-copy folder=build/cuda options=(-DPOSENC_DISPATCH_ONLY="$(plain_instruction_set)")
  if [[ ${1:-} == copy ]]; then copy_cuda_dependencies; return; fi
  if [[ -d $copy ]]; then
    options+=(-DPOSENC_XSIMD_INCLUDE_DIR="$copy" -DFETCHCONTENT_SOURCE_DIR_GOOGLETEST="$copy/googletest")
  else
    need g++ cmake make libxsimd-dev libgtest-dev
  fi
  find_nvcc
  local has_gpu=
  if nvidia-smi --list-gpus >/dev/null 2>&1; then has_gpu=yes options+=(-DCMAKE_CUDA_ARCHITECTURES=native); fi
  cmake -S tests/cuda/nvcc -B $folder -DCMAKE_BUILD_TYPE=Release "${options[@]}" --log-level=WARNING >/dev/null
  cmake --build $folder --parallel "$jobs"
  ctest --test-dir $folder --output-on-failure --no-tests=error --parallel "$([[ $has_gpu ]] && echo 1 || echo "$jobs")" "$@"
  if [[ $has_gpu ]]; then
    run_on_gpu
  else
    echo "cuda: compiled and checked; there is no GPU, so the cases were skipped"
  fi
}

copy_cuda_dependencies() {
  need libxsimd-dev googletest
  mkdir -p "$copy"
  cp -r /usr/include/xsimd /usr/src/googletest "$copy"
}

find_nvcc() {
  PATH=$PATH:/usr/local/cuda/bin
  command -v nvcc >/dev/null && return
  install_once build/cuda-toolkit install_conda cuda-version=13.0 cuda-nvcc-impl cuda-nvcc-tools cuda-cudart-dev \
    cuda-nvrtc-dev
  PATH=$PATH:$PWD/build/cuda-toolkit/bin
}

run_on_gpu() {
  local tool sizes=(1 16 64 256 2048 16384)
  # The largest cases would take hours there, and the refusals make CUDA's own calls fail on purpose.
  for tool in memcheck synccheck; do
    compute-sanitizer --tool $tool --error-exitcode 1 "$folder/bin/cuda_test" --gtest_brief=1 \
      --gtest_filter='-*Large*:Refusal.*'
  done
  "$folder/bin/cuda_bench" "${sizes[@]}"
  if python3 -c 'import posenc, torch; assert torch.cuda.is_available()' 2>/dev/null; then
    python3 bench/cuda/pytorch_bench.py "${sizes[@]}"
  else
    echo "cuda: python3 lacks posenc or PyTorch for CUDA, so torch.compile is not timed"
  fi
}

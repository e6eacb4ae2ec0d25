# ./dev lint. The versions are fixed, because each release of these tools judges a little differently.

lint() {
  need clang-format-19 clang-tidy-19 libomp-19-dev pkg-config python3-venv shellcheck
  local file files=("$@") cpp=() sources=() c=() headers=() python=() shell=()
  ((${#files[@]})) || mapfile -t files < <(find .ci dev include src python tests bench examples tools -type f 2>/dev/null | sort)
  for file in "${files[@]}"; do
    case $file in
      include/*/detail/*.hpp | include/posenc/models/*) cpp+=("$file") ;;
      include/*.hpp) cpp+=("$file") && headers+=("$file") ;;
      # ./dev python gives the binding to clang-tidy, which cannot parse the CUDA toolkit's headers.
      *.hpp | *.h | *.cc | *.cuh | *.cu | python/*.cpp) cpp+=("$file") ;;
      *.c) cpp+=("$file") && c+=("$file") ;;
      *.cpp) cpp+=("$file") && sources+=("$file") ;;
      python/* | tests/api/*.py | examples/torch_engine/*) ;;  # ./dev python checks these, with the packages that they import.
      *.py) python+=("$file") ;;
      tools/*.sh) shell+=(dev) ;;  # Which sources them.
      *.sh | dev | .ci/run) shell+=("$file") ;;
    esac
  done

  if ((${#cpp[@]})); then clang-format-19 --dry-run --Werror "${cpp[@]}"; fi
  if ((${#python[@]})); then lint_python "${python[@]}"; fi
  if ((${#shell[@]})); then printf '%s\n' "${shell[@]}" | sort -u | xargs shellcheck --external-sources --check-sourced; fi
  python3 tools/checks/structure.py
  if ((${#headers[@]})); then lint_headers_alone; fi
  if ((${#sources[@]})); then lint_sources "${sources[@]}"; fi
  if ((${#c[@]})); then clang-tidy-19 --quiet --config-file=.clang-tidy "${c[@]}" -- -std=c99 -Iinclude -fno-caret-diagnostics; fi
  echo "lint: clean"
}

lint_python() {
  local tools=build/lint/venv
  if [[ ! -x $tools/bin/mypy ]]; then
    python3 -m venv $tools
    $tools/bin/pip install --quiet ruff==0.17.8 mypy==2.5.0
  fi
  $tools/bin/ruff check --quiet "$@"
  $tools/bin/ruff format --quiet --check "$@"
  # A folder at a time, as its scripts import each other.
  local folder
  for folder in $(dirname "$@" | sort -u); do $tools/bin/mypy --no-error-summary --cache-dir build/lint/mypy "$folder"/*.py; done
}

lint_headers_alone() {
  local eigen peers=(-isystem build/peers/env/include)
  eigen=$(pkg-config --cflags-only-I eigen3)
  [[ -d build/peers/env ]] || mapfile -t headers < <(printf '%s\n' "${headers[@]}" | grep -v ggml)
  printf '%s\n' "${headers[@]}" | xargs -r -P "$jobs" -I HEADER g++ -std=c++20 -fsyntax-only -fno-exceptions -fno-rtti \
    -DPOSENC_DISPATCH -Iinclude "${eigen% }" "${peers[@]}" -include HEADER -x c++ /dev/null
  # Under C++17, a public header gives one error, which says that C++20 is needed.
  # shellcheck disable=SC2016  # The inner shell expands these.
  printf '%s\n' "${headers[@]}" | grep -v version.hpp | xargs -r -P "$jobs" -I HEADER sh -c '
    errors=$(g++ -std=c++17 -fsyntax-only "$@" -include "$0" -x c++ /dev/null 2>&1 | grep error: | cut -d " " -f 2-6)
    [ "$errors" = "fatal error: posenc needs C++20:" ] || { echo "$0 under C++17: $errors" | head -n 3; exit 1; }
  ' HEADER -Iinclude "${eigen% }" "${peers[@]}"
}

lint_sources() {
  mkdir -p build/lint
  python3 tools/checks/tidy_units.py build/release/compile_commands.json build/lint/compile_commands.json "$@" >build/lint/units
  xargs -r -d '\n' -P "$jobs" -n 1 clang-tidy-19 -p build/lint --quiet --config-file=.clang-tidy \
    --extra-arg=-fno-caret-diagnostics --extra-arg=-DPOSENC_TABLE=sse2_kernels <build/lint/units
}

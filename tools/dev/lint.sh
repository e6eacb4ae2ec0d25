# ./dev lint. The versions are fixed, because each release of these tools judges a little differently.

lint() {
  need clang-format-19 clang-tidy-19 libomp-19-dev python3-venv
  local file files=("$@") cpp=() sources=() python=()
  ((${#files[@]})) || mapfile -t files < <(find include src tests bench examples tools -type f 2>/dev/null | sort)
  for file in "${files[@]}"; do
    case $file in
      *.hpp) cpp+=("$file") ;;
      *.cpp) cpp+=("$file") && sources+=("$file") ;;
      *.py) python+=("$file") ;;
    esac
  done

  if ((${#cpp[@]})); then clang-format-19 --dry-run --Werror "${cpp[@]}"; fi
  if ((${#python[@]})); then lint_python "${python[@]}"; fi
  if ((${#sources[@]})); then lint_sources "${sources[@]}"; fi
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

lint_sources() {
  # Some sources are built several ways, and clang-tidy would check each. Keep the first.
  mkdir -p build/lint
  python3 -c '
import json, sys
json.dump(list({entry["file"]: entry for entry in reversed(json.load(sys.stdin))}.values()), sys.stdout)
' <build/release/compile_commands.json >build/lint/compile_commands.json
  printf '%s\n' "$@" | xargs -P "$jobs" -n 1 clang-tidy-19 -p build/lint --quiet --extra-arg=-fno-caret-diagnostics
}

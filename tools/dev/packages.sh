# Installs what ./dev needs. Several commands may run at once, so each installation takes a lock.

# need PACKAGE... uses apt. Without apt it does nothing: CMake then downloads the libraries that it lacks.
need() {
  command -v apt-get >/dev/null || return 0
  with_lock apt install_missing "$@"
}

# with_lock NAME COMMAND...
with_lock() (
  mkdir -p build/locks
  exec 9>"build/locks/$1"
  if command -v flock >/dev/null; then flock 9; fi
  "${@:2}" 9>&-
)

install_missing() {
  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  echo "dev: installing with apt: ${missing[*]}" >&2
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

need_build_packages() {
  need g++ cmake ninja-build git ca-certificates libxsimd-dev libeigen3-dev nlohmann-json3-dev libcli11-dev \
    libgtest-dev libbenchmark-dev
}

need_clang_and_newest_libraries() {
  need clang-19 libclang-rt-19-dev libomp-19-dev
  need_newest_libraries
}

need_newest_libraries() { install_once build/newest install_conda xsimd=14.2 eigen=5; }

need_windows() {
  need g++-mingw-w64-x86-64-posix wine wine64 googletest
  need_newest_libraries  # MinGW must not see /usr/include.
  POSENC_BEST_INSTRUCTION_SET=$(best_instruction_set)
  export WINEPREFIX=$PWD/build/wine WINEDEBUG=-all POSENC_BEST_INSTRUCTION_SET
  [[ -d $WINEPREFIX ]] || wineboot --init >/dev/null 2>&1
}

# What posenc::dispatch must choose on this machine, by the kernel's list of the CPU's features.
best_instruction_set() {
  cpu_has() { for feature; do grep -qw "$feature" /proc/cpuinfo || return; done; }
  if [[ $(uname -m) == aarch64 ]]; then echo neon
  elif ! cpu_has avx2 fma f16c; then echo sse2
  elif cpu_has avx512{f,cd,dq,bw,vl}; then echo avx512
  else echo avx2
  fi
}

# For a check that is not about the kernels: the quickest to compile that shows whether posenc::dispatch works.
plain_instruction_set() { best_instruction_set | sed s/avx512/avx2/; }

# install_once FOLDER INSTALLER PACKAGE... starts afresh if the last try was cut short or had other packages.
install_once() { with_lock environments install_unless_there "$@"; }

install_unless_there() {
  local folder=$PWD/$1 packages="${*:3}"
  [[ -f $folder/.packages && $(<"$folder/.packages") == "$packages" ]] && return
  echo "dev: installing into $1: $packages" >&2
  rm -rf "$folder"
  "$2" "$folder" "${@:3}"
  echo "$packages" >"$folder/.packages"
}

install_conda() {
  local conda
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "dev: ${*:2} come from conda-forge; put micromamba, mamba or conda on PATH" >&2
    exit 1
  fi
  "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

install_python() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet "${@:2}" >&2
}

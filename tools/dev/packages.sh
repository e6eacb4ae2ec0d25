# Installs Debian packages for ./dev. Elsewhere it does nothing: CMake then downloads the libraries that it lacks.

# need PACKAGE...
need() {
  command -v apt-get >/dev/null || return 0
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
  source tools/dev/peers.sh
  install_once build/newest install_engines xsimd=14.2 eigen=5
}

# ./dev package: makes the archive, then builds and runs an outside project from each way of getting posenc. Between
# them, the four ways cover both compilers with both ends of the range of xsimd.

package() {
  need g++ clang-19 cmake ninja-build git pkg-config libxsimd-dev
  need_newest_libraries
  local work=$PWD/build/package
  local clang=(-DCMAKE_CXX_COMPILER=clang++-19)
  # Fetched headers and sources get the consumer's compiler and warnings.
  local strict=(-DCMAKE_CXX_FLAGS="-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror")
  rm -rf "$work"
  cmake -S . -B "$work/posenc" -G Ninja -DPOSENC_DEVELOP=OFF --log-level=WARNING >/dev/null

  cmake --install "$work/posenc" --prefix "$work/installed" >/dev/null
  mv "$work/installed" "$work/moved prefix"
  consume installed system -DCMAKE_PREFIX_PATH="$work/moved prefix" "${strict[@]}"

  cpack --config "$work/posenc/CPackConfig.cmake" -B "$work" >/dev/null
  local archive=("$work"/posenc-*.tar.gz)
  tar -xf "${archive[0]}" -C "$work"
  consume archive system -DCMAKE_PREFIX_PATH="${archive[0]%.tar.gz}" "${clang[@]}" "${strict[@]}"

  # The files as they stand, committed or not.
  make_repository "$work/repository" CMakeLists.txt LICENSE cmake include src
  consume fetched 14 -DGIT_URL="file://$work/repository" -DGIT_TAG=main "${clang[@]}" "${strict[@]}" \
    -DCMAKE_PREFIX_PATH="$PWD/build/newest"

  # The README's recipe on a machine without xsimd: nothing installed can be found, so it is downloaded.
  (cd build/newest && make_repository "$work/xsimd" include/xsimd)
  consume subdirectory 14 -DSOURCE_DIR="$PWD" "${strict[@]}" \
    -DCMAKE_FIND_ROOT_PATH="$work/nothing" -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,PACKAGE}"=ONLY" \
    -DPOSENC_XSIMD_REPOSITORY="file://$work/xsimd" -DPOSENC_XSIMD_COMMIT="$(git -C "$work/xsimd" rev-parse HEAD)"

  local flags
  read -ra flags < <(PKG_CONFIG_PATH="${archive[0]%.tar.gz}/share/pkgconfig" pkg-config --cflags posenc)
  g++ -std=c++20 "${flags[@]}" tests/packaging/consumer/*.cpp -o "$work/with_pkg_config"
  "$work/with_pkg_config" >/dev/null
  echo "package: pkg-config works; the archive is ${archive[0]#"$PWD/"}"
}

# make_repository FOLDER PATH...
make_repository() {
  mkdir "$1"
  cp -r --parents "${@:2}" "$1"
  git -C "$1" init --quiet --initial-branch main
  git -C "$1" add .
  git -C "$1" -c user.name=posenc -c user.email=posenc@localhost commit --quiet --message posenc
}

# consume NAME XSIMD CMAKE_ARG... XSIMD is the major version that must be found, or `system`.
consume() {
  local folder=build/package/consumer-$1 xsimd=$2 baseline=sse2
  [[ $xsimd != system ]] || xsimd=$(pkg-config --modversion xsimd | cut -d . -f 1)
  [[ $(uname -m) != aarch64 ]] || baseline=neon
  cmake -S tests/packaging/consumer -B "$folder" -G Ninja "${@:3}" -DXSIMD_MAJOR="$xsimd" \
    -DPOSENC_DISPATCH_ONLY="$(plain_instruction_set)" --log-level=WARNING >/dev/null
  cmake --build "$folder" --parallel "$jobs" -- --quiet
  expect_instruction_set "$folder/header_only" $baseline
  expect_instruction_set "$folder/dispatched" "$(plain_instruction_set)"
}

expect_instruction_set() {
  local printed
  printed=$("$1")
  echo "package: ${1#build/package/} runs on $printed"
  [[ $printed == "$2" ]] || { echo "package: it should run on $2" >&2; return 1; }
}

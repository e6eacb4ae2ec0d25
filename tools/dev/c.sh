# ./dev c: builds and runs C programs outside posenc's tree, from each way of getting posenc::c.
source tools/dev/package.sh

c_library() {
  need g++ clang-19 libclang-rt-19-dev cmake ninja-build make git pkg-config libxsimd-dev nlohmann-json3-dev
  need_windows
  local work=$PWD/build/c
  local warnings="-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror" asan=-fsanitize=address
  local kernels=(-DPOSENC_DISPATCH_ONLY="$(plain_instruction_set)" --no-warn-unused-cli)
  rm -rf "$work"
  mkdir -p "$work"
  make_repository "$work/repository" CMakeLists.txt LICENSE cmake include src
  (cd /usr && make_repository "$work/json" include/nlohmann)
  c_fetched
  c_installed
  c_on_windows
}

# Static, under ASan, on a machine that has xsimd alone.
c_fetched() {
  local fetch=(-DGIT_URL="file://$work/repository" -DCMAKE_{C,CXX}_FLAGS="$warnings $asan"
    -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DPOSENC_XSIMD_INCLUDE_DIR="$PWD/build/newest/include"
    -DCMAKE_FIND_ROOT_PATH="$work/nothing" -DCMAKE_FIND_ROOT_PATH_MODE_{INCLUDE,PACKAGE}"=ONLY")

  # No nlohmann/json can be had, which must not matter to a project that does not link posenc::c.
  cmake -S "$work/repository" -B "$work/offline" -G Ninja "${fetch[@]}" -DPOSENC_DEVELOP=OFF \
    -DPOSENC_JSON_REPOSITORY="$work/nothing" --no-warn-unused-cli --log-level=WARNING >/dev/null
  cmake --build "$work/offline" -- --quiet
  if find "$work/offline" -name '*.o' | grep .; then return 1; fi
  echo "c: a project that does not link it builds nothing, and needs no nlohmann/json"

  c_consume fetched "${fetch[@]}" \
    -DPOSENC_JSON_REPOSITORY="file://$work/json" -DPOSENC_JSON_COMMIT="$(git -C "$work/json" rev-parse HEAD)"
  [[ -f $work/fetched/_deps/posenc-build/posenc_json/downloaded ]]
}

# Compiled once, and then used with no C++ compiler, from a prefix that has moved.
c_installed() {
  local kind shared
  for kind in static shared; do
    [[ $kind == shared ]] && shared=ON || shared=OFF
    cmake -S . -B "$work/posenc" -G Ninja -DPOSENC_DEVELOP=OFF -DPOSENC_INSTALL_C=ON -DPOSENC_C_SHARED=$shared \
      -DCMAKE_INSTALL_LIBDIR=lib -DCMAKE_CXX_FLAGS="$warnings" "${kernels[@]}" --log-level=WARNING >/dev/null
    cmake --build "$work/posenc" --parallel "$jobs" -- --quiet
    cmake --install "$work/posenc" --prefix "$work/prefix" >/dev/null
    local prefix=$work/prefix-$kind
    mv "$work/prefix" "$prefix"
    CXX=false c_consume "installed-$kind" -DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_C_FLAGS="$warnings $asan"

    mkdir "$work/make-$kind"
    PKG_CONFIG_PATH=$prefix/lib/pkgconfig LD_LIBRARY_PATH=$prefix/lib CFLAGS=$asan \
      make --silent -C "$work/make-$kind" -f "$PWD/tests/c/consumer/Makefile"
    echo "c: pkg-config and make work with the $kind library"
  done
  tests/c/check_exports.sh "$work/prefix-shared/lib/libposenc_c.so"
}

# A DLL, compiled in the consumer's tree from an installation that has only sources. Its files then differ in their
# optimisation, which goes wrong without -fno-ipa-ra.
c_on_windows() {
  cmake --install "$work/offline" --prefix "$work/prefix-sources" >/dev/null
  c_consume windows -DCMAKE_PREFIX_PATH="$work/prefix-sources" -DBUILD_SHARED_LIBS=ON -DCMAKE_{C,CXX}_FLAGS="$warnings" \
    -DCMAKE_SYSTEM_NAME=Windows -DCMAKE_CROSSCOMPILING_EMULATOR=wine -DCMAKE_BUILD_TYPE=MinSizeRel \
    -DCMAKE_C_COMPILER=x86_64-w64-mingw32-gcc-posix -DCMAKE_CXX_COMPILER=x86_64-w64-mingw32-g++-posix \
    -DPOSENC_XSIMD_INCLUDE_DIR="$PWD/build/newest/include" -DPOSENC_JSON_INCLUDE_DIR="$work/json/include"
  tests/c/check_exports.sh "$work/windows/libposenc_c.dll"
}

# c_consume NAME CMAKE_ARG...
c_consume() {
  cmake -S tests/c/consumer -B "$work/$1" -G Ninja "${@:2}" "${kernels[@]}" --log-level=WARNING >/dev/null
  cmake --build "$work/$1" --parallel "$jobs" -- --quiet
  ctest --test-dir "$work/$1" --output-on-failure --no-tests=error >"$work/$1.log" || { cat "$work/$1.log"; return 1; }
  echo "c: $1 works"
}

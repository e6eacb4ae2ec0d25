# ./dev package: makes the archive, then builds and runs an outside project from each way of getting posenc.

package() {
  need g++ clang-19 cmake ninja-build git pkg-config libxsimd-dev
  local work=$PWD/build/package
  rm -rf "$work"
  cmake -S . -B "$work/posenc" -G Ninja -DPOSENC_DEVELOP=OFF --log-level=WARNING >/dev/null

  cmake --install "$work/posenc" --prefix "$work/installed" >/dev/null
  mv "$work/installed" "$work/moved prefix"
  consume installed -DCMAKE_PREFIX_PATH="$work/moved prefix"

  cpack --config "$work/posenc/CPackConfig.cmake" -B "$work" >/dev/null
  local archive=("$work"/posenc-*.tar.gz)
  tar -xf "${archive[0]}" -C "$work"
  consume archive -DCMAKE_PREFIX_PATH="${archive[0]%.tar.gz}"

  # A repository of the files as they stand, committed or not.
  mkdir "$work/repository"
  cp -r CMakeLists.txt LICENSE cmake include src "$work/repository"
  git -C "$work/repository" init --quiet --initial-branch main
  git -C "$work/repository" add .
  git -C "$work/repository" -c user.name=posenc -c user.email=posenc@localhost commit --quiet --message posenc
  # Fetched headers and sources get the consumer's compiler and warnings.
  consume fetched -DGIT_URL="file://$work/repository" -DGIT_TAG=main -DCMAKE_CXX_COMPILER=clang++-19 \
    -DCMAKE_CXX_FLAGS="-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror"

  programs=header_only consume subdirectory -DSOURCE_DIR="$PWD"

  local flags
  read -ra flags < <(PKG_CONFIG_PATH="${archive[0]%.tar.gz}/share/pkgconfig" pkg-config --cflags posenc)
  g++ -std=c++20 "${flags[@]}" tests/packaging/consumer/*.cpp -o "$work/with_pkg_config"
  "$work/with_pkg_config" >/dev/null
  echo "package: pkg-config works; the archive is ${archive[0]#"$PWD/"}"
}

# consume NAME CMAKE_ARG...
consume() {
  local folder=build/package/consumer-$1 program instruction_set
  cmake -S tests/packaging/consumer -B "$folder" -G Ninja "${@:2}" --log-level=WARNING >/dev/null
  for program in ${programs:-header_only dispatched}; do
    cmake --build "$folder" --parallel "$jobs" --target "$program" -- --quiet
    instruction_set=$("$folder/$program")
    echo "package: $1, $program runs on $instruction_set"
  done
}

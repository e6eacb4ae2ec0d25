# ./dev peers. The versions are fixed, because the tests pin down where these engines and posenc differ.

peers() {
  need python3-venv
  install_once build/peers/env install_engines 'llama.cpp=9222=cpu*' 'onnxruntime-cpp=1.24.2=*cpu'
  install_once build/peers/venv install_python onnx==1.21.0
  build release posenc_peers
  ctest --preset release --parallel "$jobs" --progress --label-regex '^peers$' "$@"
}

# install_once FOLDER INSTALLER PACKAGE... starts afresh if the last try was cut short or had other packages.
install_once() {
  local folder=$PWD/$1 packages="${*:3}"
  [[ -f $folder/.packages && $(<"$folder/.packages") == "$packages" ]] && return
  echo "dev: installing into $1: $packages" >&2
  rm -rf "$folder"
  "$2" "$folder" "${@:3}"
  echo "$packages" >"$folder/.packages"
}

install_engines() {
  local conda
  if ! conda=$(command -v micromamba || command -v mamba || command -v conda); then
    echo "dev: llama.cpp and ONNX Runtime come from conda-forge; put micromamba, mamba or conda on PATH" >&2
    exit 1
  fi
  "$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

install_python() {
  python3 -m venv "$1"
  "$1/bin/pip" install --quiet "${@:2}" >&2
}

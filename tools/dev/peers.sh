# ./dev peers. The versions are fixed, because the tests pin down where these engines and posenc differ.

peers() {
  need python3-venv
  install_once build/peers/env install_conda 'llama.cpp=9222=cpu*' 'onnxruntime-cpp=1.24.2=*cpu'
  install_once build/peers/venv install_python onnx==1.21.0
  build release posenc_peers
  ctest --preset release --parallel "$jobs" --progress --label-regex '^peers$' "$@"
}

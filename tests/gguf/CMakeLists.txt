# Writes small files, and compiles gguf.hpp, which must need neither ggml nor a JSON library. tests/peers uses it too.
add_library(posenc_tiny_gguf STATIC tiny_gguf.cpp)
target_link_libraries(posenc_tiny_gguf PUBLIC posenc::posenc posenc_test_support)
target_compile_options(posenc_tiny_gguf PRIVATE -O0 -fno-exceptions -fno-rtti)

posenc_add_test(gguf
  SOURCES architectures_test.cpp attention_test.cpp command_test.cpp converted_test.cpp damage_test.cpp doubt_test.cpp ollama_test.cpp
          read_test.cpp reading_test.cpp
  LIBRARIES posenc_tiny_gguf posenc_readers
  OPTIONS -fno-exceptions -fno-rtti)
target_compile_definitions(gguf_test PRIVATE POSENC_COMMAND="$<TARGET_FILE:posenc_command>")
add_dependencies(gguf_test posenc_command)

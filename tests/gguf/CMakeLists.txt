# Writes small files, and compiles gguf.hpp, which must need neither ggml nor a JSON library. tests/peers uses it too.
add_library(posenc_tiny_gguf STATIC tiny_gguf.cpp)
target_link_libraries(posenc_tiny_gguf PUBLIC posenc::posenc posenc_test_support)
target_compile_options(posenc_tiny_gguf PRIVATE -O0 -fno-exceptions -fno-rtti)

# One unit, as the JSON library is slow to compile.
posenc_add_test(gguf
  SOURCES architectures_test.cpp attention_test.cpp command_test.cpp converted_test.cpp damage_test.cpp doubt_test.cpp ollama_test.cpp
          read_test.cpp reading_test.cpp
  LIBRARIES posenc_tiny_gguf nlohmann_json::nlohmann_json
  OPTIONS -O0 -fno-exceptions -fno-rtti PORTABLE)
set_target_properties(gguf_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_definitions(gguf_test PRIVATE POSENC_COMMAND="$<TARGET_FILE:posenc_command>")
add_dependencies(gguf_test posenc_command)

set_directory_properties(PROPERTIES LABELS peers)
posenc_add_test(cache_ggml SOURCES ggml_blocks_test.cpp LIBRARIES posenc_ggml)
# tests/peers, which makes that target, is added after this folder.
cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL add_dependencies posenc_peers cache_ggml_test)

if(TARGET posenc_libllama AND NOT POSENC_SANITIZE)
  posenc_add_test(cache_llama SOURCES llama_cache_test.cpp ../../peers/llama_run.cpp
    LIBRARIES posenc_tiny_gguf posenc_libllama)
  cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL add_dependencies posenc_peers cache_llama_test)
endif()

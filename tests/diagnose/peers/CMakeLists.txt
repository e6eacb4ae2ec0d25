set_directory_properties(PROPERTIES LABELS peers)

# These spend their time in other people's libraries, which the sanitizers cannot see into.
if(TARGET posenc_ggml AND TARGET posenc_onnxruntime AND NOT POSENC_SANITIZE)
  posenc_add_test(diagnose_peers SOURCES ggml_test.cpp onnxruntime_test.cpp
    LIBRARIES posenc_ggml posenc_onnxruntime)
  # tests/peers, which makes that target, is added after this folder.
  cmake_language(DEFER DIRECTORY ${PROJECT_SOURCE_DIR} CALL add_dependencies posenc_peers diagnose_peers_test)
endif()

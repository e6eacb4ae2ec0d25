set_directory_properties(PROPERTIES LABELS peers)
posenc_add_test(api_ggml SOURCES ../v0_1/ggml.cpp LIBRARIES posenc_ggml)

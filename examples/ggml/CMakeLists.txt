if(NOT TARGET posenc_ggml OR NOT TARGET posenc_gguf)
  return()
endif()

set_directory_properties(PROPERTIES LABELS peers)
posenc_add_example(ggml_rope SOURCES rope.cpp LIBRARIES posenc_ggml)
posenc_add_example(ggml_settings SOURCES settings.cpp LIBRARIES posenc_gguf)

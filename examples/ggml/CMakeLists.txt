if(NOT TARGET posenc_ggml)
  return()
endif()

set_directory_properties(PROPERTIES LABELS peers)
posenc_add_example(ggml_rope SOURCES rope.cpp LIBRARIES posenc_ggml)

posenc_add_example(image_prompt SOURCES image_prompt.cpp LIBRARIES posenc_readers)
posenc_add_example(diffusion SOURCES diffusion.cpp)
set_tests_properties(example.image_prompt PROPERTIES
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  PASS_REGULAR_EXPRESSION "^token 12 is at \\(5, 6, 6\\); 36 tokens; decoding goes on at 18\n$")

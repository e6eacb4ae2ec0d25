# Unoptimised, since they take far longer to compile than to run.
posenc_add_example(image_prompt SOURCES image_prompt.cpp LIBRARIES nlohmann_json::nlohmann_json)
posenc_add_example(diffusion SOURCES diffusion.cpp)
target_compile_options(example_image_prompt PRIVATE -O0)
target_compile_options(example_diffusion PRIVATE -O0)
set_tests_properties(example.image_prompt PROPERTIES
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  PASS_REGULAR_EXPRESSION "^token 12 is at \\(5, 6, 6\\); 36 tokens; decoding goes on at 18\n$")

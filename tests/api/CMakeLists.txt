# Each vN folder is code written against that release. Only a break that the changelog lists may edit it.
set(engines llama_3_1.cpp phi_3.cpp deepseek_v3.cpp gemma_3.cpp qwen2_vl.cpp)
set(names core.cpp rope.cpp scaling.cpp encodings.cpp eigen.cpp hugging_face.cpp)
list(TRANSFORM engines PREPEND v0_1/)
list(TRANSFORM names PREPEND v0_1/)
set(added_in_0_2 qwen3.cpp cache.cpp models.cpp multimodal.cpp diagnose.cpp)
list(TRANSFORM added_in_0_2 PREPEND v0_2/)

posenc_add_test(api SOURCES ${engines} ${names} ${added_in_0_2} misuse_test.cpp
  LIBRARIES Eigen3::Eigen posenc_readers)

target_sources(api_test PRIVATE v0_2/command.cpp)
target_compile_definitions(api_test PRIVATE POSENC_COMMAND="$<TARGET_FILE:posenc_command>")
add_dependencies(api_test posenc_command)

# This file does not compile, and the errors must give each rule.
add_library(wrong_types OBJECT EXCLUDE_FROM_ALL wrong_types.cc)
target_link_libraries(wrong_types PRIVATE posenc::posenc)
add_test(NAME api.ErrorsGiveTheRule COMMAND ${CMAKE_COMMAND} --build ${PROJECT_BINARY_DIR} --target wrong_types)
set_tests_properties(api.ErrorsGiveTheRule PROPERTIES PASS_REGULAR_EXPRESSION
  "Positions are a span.*For one position.*Slots are a span.*The pointer must be.*A policy needs.*Not const")

if(TARGET posenc_ggml AND TARGET posenc_gguf)
  add_subdirectory(peers)
endif()

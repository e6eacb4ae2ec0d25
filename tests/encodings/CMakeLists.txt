# Built once and without -ffast-math, so that every variant is judged by the same code.
add_library(encodings_reference STATIC reference.cpp)
target_link_libraries(encodings_reference PUBLIC posenc::posenc posenc_test_support GTest::gtest)
target_compile_options(encodings_reference PRIVATE -O0)

posenc_add_test(encodings_models SOURCES models_test.cpp
  LIBRARIES encodings_reference nlohmann_json::nlohmann_json posenc_allocation_counter)

set(sources absolute_test.cpp relative_test.cpp refusal_test.cpp)
posenc_add_test(encodings HEADER_ONLY SOURCES ${sources} LIBRARIES encodings_reference OPTIONS -O2)
posenc_add_test(encodings_fast_math HEADER_ONLY SOURCES ${sources} LIBRARIES encodings_reference OPTIONS -ffast-math VARIANT)

# For tools/encodings/check_checkpoints.py.
add_library(checkpoint_calls MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/encodings/checkpoint_calls.cpp)
target_link_libraries(checkpoint_calls PRIVATE posenc_native)
set_target_properties(checkpoint_calls PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

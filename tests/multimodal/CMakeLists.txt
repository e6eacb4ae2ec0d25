posenc_add_test(multimodal
  SOURCES axial_test.cpp prompt_models_test.cpp prompt_test.cpp resize_test.cpp tower_test.cpp
  LIBRARIES posenc_readers posenc_allocation_counter
  OPTIONS -fno-exceptions -fno-rtti)

posenc_add_test(multimodal_fast_math HEADER_ONLY SOURCES prompt_test.cpp LIBRARIES posenc_allocation_counter OPTIONS -ffast-math VARIANT)

# For tools/multimodal/check_checkpoints.py.
add_library(tower_calls MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/tools/multimodal/tower_calls.cpp)
target_link_libraries(tower_calls PRIVATE posenc_native nlohmann_json::nlohmann_json)
target_compile_options(tower_calls PRIVATE -O0)
set_target_properties(tower_calls PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

# Through posenc::dispatch, whose kernels are compiled already. tests/platforms runs these on other instruction sets.
posenc_add_test(cache
  SOURCES transfer_test.cpp recorded_test.cpp values_test.cpp shift_test.cpp layouts_test.cpp refusal_test.cpp
          layer_test.cpp layer_refusal_test.cpp resources_test.cpp model_cache.cpp scalar_formats.cpp
  LIBRARIES posenc::dispatch posenc_allocation_counter PORTABLE)
set_target_properties(cache_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(TARGET posenc_ggml)
  add_subdirectory(peers)
endif()

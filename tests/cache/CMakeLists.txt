# Optimised, since one measures the stack. tests/platforms runs these on other instruction sets.
posenc_add_test(cache
  SOURCES transfer_test.cpp recorded_test.cpp values_test.cpp shift_test.cpp layouts_test.cpp refusal_test.cpp
          layer_test.cpp layer_refusal_test.cpp resources_test.cpp model_cache.cpp scalar_formats.cpp
  LIBRARIES posenc_allocation_counter OPTIONS $<$<CONFIG:Release>:-O1>)

if(TARGET posenc_ggml)
  add_subdirectory(peers)
endif()

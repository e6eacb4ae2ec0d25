posenc_add_test(rope HEADER_ONLY
  SOURCES policies_test.cpp properties_test.cpp cache_test.cpp batch_test.cpp table_test.cpp models_test.cpp eigen_test.cpp
          threads_test.cpp tiles_test.cpp stack_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json Eigen3::Eigen posenc_allocation_counter)

# What depends on the instruction set or on the optimiser is built several ways.
posenc_add_test(kernel HEADER_ONLY SOURCES kernel_test.cpp conversion_test.cpp accuracy_test.cpp refusal_test.cpp OPTIONS -O2)
posenc_add_test(kernel_portable HEADER_ONLY SOURCES kernel_test.cpp conversion_test.cpp PORTABLE VARIANT)
# Each compiler relaxes other things, so the build with clang keeps this one.
if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang OR POSENC_SANITIZE)
  set(variant VARIANT)
endif()
posenc_add_test(kernel_fast_math HEADER_ONLY SOURCES accuracy_test.cpp refusal_test.cpp ${variant} OPTIONS -O3 -ffast-math)

if(POSENC_EMULATE_16_LANES)  # Needs xsimd 13 or later.
  posenc_add_test(kernel_emulated HEADER_ONLY SOURCES kernel_test.cpp conversion_test.cpp PORTABLE)
  target_compile_definitions(kernel_emulated_test PRIVATE XSIMD_WITH_EMULATED=1 POSENC_EMULATED_BITS=512)
endif()

if(POSENC_SANITIZE)  # TSan cannot share a program with ASan.
  add_subdirectory(thread_sanitizer)
endif()

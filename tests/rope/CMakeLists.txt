posenc_add_test(rope
  SOURCES policies_test.cpp properties_test.cpp cache_test.cpp batch_test.cpp table_test.cpp models_test.cpp eigen_test.cpp
  LIBRARIES nlohmann_json::nlohmann_json Eigen3::Eigen posenc_allocation_counter)

# What depends on the instruction set or on the optimiser is built several ways.
posenc_add_test(kernel SOURCES kernel_test.cpp conversion_test.cpp accuracy_test.cpp refusal_test.cpp OPTIONS -O2)
posenc_add_test(kernel_portable SOURCES kernel_test.cpp conversion_test.cpp PORTABLE)
posenc_add_test(kernel_fast_math SOURCES accuracy_test.cpp refusal_test.cpp OPTIONS -O3 -ffast-math)
target_link_options(kernel_fast_math_test PRIVATE -ffast-math)

# The cases in the simulator, on any Linux machine. nvcc/ builds the same cases with nvcc.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
  return()
endif()
add_subdirectory(simulator)

posenc_add_test(cuda_simulated
  SOURCES apply_test.cpp cache_test.cpp large_test.cpp layer_test.cpp refusal_test.cpp simulator_test.cpp
          cpu_calls.cpp gpu_calls.cpp per_thread_stream.cpp
  LIBRARIES posenc_cuda_simulator posenc_allocation_counter)
set_source_files_properties(per_thread_stream.cpp PROPERTIES COMPILE_DEFINITIONS CUDA_API_PER_THREAD_DEFAULT_STREAM)
# Ahead of posenc's own folder, so that the simulator's instructions.cuh is the one that is found.
target_include_directories(cuda_simulated_test BEFORE PRIVATE simulator)

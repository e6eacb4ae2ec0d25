# The cases, the examples and the benchmark, built by nvcc as an engine would build them. ./dev cuda runs this.
# It is a project of its own, so that it needs only xsimd and GoogleTest.
cmake_minimum_required(VERSION 3.21)
set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "The GPUs to compile for")
project(posenc_cuda_tests LANGUAGES CXX CUDA)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_subdirectory(${root} posenc)
include(${root}/cmake/GoogleTestLibrary.cmake)
include(GoogleTest)
enable_testing()

add_compile_options(-Wall -Wextra "$<IF:$<COMPILE_LANGUAGE:CUDA>,-Werror=all-warnings,-Werror>")

# The target's kernels fail to build unless they pass check_kernels.awk.
function(check_kernels target)
  set_target_properties(${target} PROPERTIES CUDA_COMPILER_LAUNCHER ${PROJECT_SOURCE_DIR}/checked_nvcc.sh)
endfunction()

# With the flag that is most likely to change a result.
add_library(kernels OBJECT ../gpu_store_calls.cpp ../gpu_calls.cpp)
set_source_files_properties(../gpu_store_calls.cpp ../gpu_calls.cpp PROPERTIES
  LANGUAGE CUDA OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/check_kernels.awk)
target_compile_options(kernels PRIVATE --use_fast_math)
target_link_libraries(kernels PUBLIC posenc::cuda posenc::dispatch)
check_kernels(kernels)

add_executable(cuda_test cases.cu ../cpu_calls.cpp ../../support/reference.cpp)
target_include_directories(cuda_test PRIVATE ../..)
target_compile_definitions(cuda_test PRIVATE POSENC_TEST_DATA="${root}/tests/data")
target_compile_options(cuda_test PRIVATE -O0)
target_link_libraries(cuda_test PRIVATE kernels GTest::gtest_main)
gtest_discover_tests(cuda_test TEST_PREFIX cuda. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

set(no_gpu "CUDA could not find a device: .*cudaError(InsufficientDriver|NoDevice)")
foreach(source IN ITEMS examples/cuda/decode.cu examples/cuda/fused.cu tests/api/v0_2/cuda_names.cu)
  cmake_path(GET source STEM name)
  add_executable(example_${name} ${root}/${source})
  target_link_libraries(example_${name} PRIVATE posenc::cuda)
  add_test(NAME example.${name} COMMAND example_${name})
  set_tests_properties(example.${name} PROPERTIES SKIP_REGULAR_EXPRESSION ${no_gpu})
endforeach()

add_test(NAME cuda.NoGpuIsAnErrorValue COMMAND example_fused)
set_tests_properties(cuda.NoGpuIsAnErrorValue PROPERTIES
  ENVIRONMENT CUDA_VISIBLE_DEVICES=-1 PASS_REGULAR_EXPRESSION ${no_gpu})

add_test(NAME cuda.TheChecksFindEachFault COMMAND ${PROJECT_SOURCE_DIR}/checked_nvcc.sh
  ${CMAKE_CUDA_COMPILER} -arch=sm_80 --use_fast_math -c ${PROJECT_SOURCE_DIR}/faulty_kernel.cu -o faulty_kernel.o)
set_tests_properties(cuda.TheChecksFindEachFault PROPERTIES
  PASS_REGULAR_EXPRESSION "faults: arithmetic cooperation loads local registers stores")

add_executable(cuda_bench ${root}/bench/cuda/cuda_bench.cu)
target_include_directories(cuda_bench PRIVATE ${root}/bench)
target_link_libraries(cuda_bench PRIVATE posenc::cuda posenc::dispatch)

add_library(for_pytorch MODULE ${root}/bench/cuda/for_pytorch.cu)
target_include_directories(for_pytorch PRIVATE ${root}/bench)
target_link_libraries(for_pytorch PRIVATE posenc::cuda posenc::dispatch)

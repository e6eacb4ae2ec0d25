# The cases, the examples and the benchmark, built by nvcc as an engine would build them. ./dev cuda runs this.
# It is a project of its own, so that it needs only xsimd and GoogleTest.
cmake_minimum_required(VERSION 3.21)
# The programs only carry PTX, which is quick to make. The kernels are compiled for each architecture in the tests below.
set(CMAKE_CUDA_ARCHITECTURES 90-virtual CACHE STRING "The GPUs to compile the programs for")
set(CMAKE_CUDA_FLAGS_RELEASE "" CACHE STRING "Device code is optimised anyway, and host code is only run once")
project(posenc_cuda_tests LANGUAGES CXX CUDA)

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_subdirectory(${root} posenc)
include(${root}/cmake/GoogleTestLibrary.cmake)
include(GoogleTest)
enable_testing()

add_compile_options(-Wall -Wextra "$<IF:$<COMPILE_LANGUAGE:CUDA>,-Werror=all-warnings,-Werror>")

# With the flag that is most likely to change a result.
foreach(architecture IN ITEMS 75 80 89 90 100)
  add_test(NAME cuda.GeneralKernels.sm_${architecture} COMMAND ${PROJECT_SOURCE_DIR}/checked_nvcc.sh ${CMAKE_CUDA_COMPILER}
    -arch=sm_${architecture} -std=c++20 --use_fast_math -Werror=all-warnings -I${root}/include
    -cubin ${PROJECT_SOURCE_DIR}/general_kernels.cu -o general_${architecture}.cubin)
endforeach()

find_package(CUDAToolkit REQUIRED)
add_executable(fixed_kernels fixed_kernels.cu)
set_source_files_properties(fixed_kernels.cu PROPERTIES LANGUAGE CXX)  # It needs the toolkit, but not nvcc.
target_compile_definitions(fixed_kernels PRIVATE POSENC_INCLUDE="${root}/include")
target_compile_options(fixed_kernels PRIVATE -O0)
target_link_libraries(fixed_kernels PRIVATE posenc::dispatch CUDA::nvrtc)
foreach(case IN ITEMS qwen3.80 qwen3.89 qwen3.90 qwen3.100 gemma4.80 gemma4.90 olmo2.89 olmo2.100)
  string(REPLACE . " " arguments ${case})
  add_test(NAME cuda.FixedKernels.${case} COMMAND bash -o pipefail -c
    "'$<TARGET_FILE:fixed_kernels>' ${arguments} | c++filt | awk -f '${PROJECT_SOURCE_DIR}/check_kernels.awk'")
  if(case MATCHES qwen3)
    set_tests_properties(cuda.FixedKernels.${case} PROPERTIES ENVIRONMENT "WIDE=fixed_kernel(<|ILj)8")
  endif()
endforeach()

add_executable(cuda_test cases.cu ../cpu_calls.cpp ../../support/reference.cpp)
target_include_directories(cuda_test PRIVATE ../..)
target_compile_definitions(cuda_test PRIVATE POSENC_TEST_DATA="${root}/tests/data")
target_compile_options(cuda_test PRIVATE $<IF:$<COMPILE_LANGUAGE:CUDA>,--use_fast_math,-O0>)
target_link_libraries(cuda_test PRIVATE posenc::cuda posenc::dispatch GTest::gtest_main)
gtest_discover_tests(cuda_test TEST_PREFIX cuda. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

set(no_gpu "CUDA could not find a device: .*cudaError(InsufficientDriver|NoDevice)")
foreach(source IN ITEMS examples/cuda/decode.cu examples/cuda/fused.cu examples/cuda/ragged.cu
                        tests/api/v0_2/cuda_names.cu tests/api/v0_3/cuda_layer.cu)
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
  ENVIRONMENT WIDE=faulty PASS_REGULAR_EXPRESSION "faults: arithmetic barrier division loads local registers stores")

add_executable(cuda_bench ${root}/bench/cuda/cuda_bench.cu)
target_include_directories(cuda_bench PRIVATE ${root}/bench)
target_link_libraries(cuda_bench PRIVATE posenc::cuda posenc::dispatch)

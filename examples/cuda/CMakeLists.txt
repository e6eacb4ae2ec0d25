# Here they run in the tests' simulator. ./dev cuda builds them with nvcc.
if(NOT TARGET posenc_cuda_simulator)
  return()
endif()
foreach(source IN ITEMS decode.cu fused.cu ragged.cu
                        ../../tests/api/v0_2/cuda_names.cu ../../tests/api/v0_3/cuda_layer.cu)
  cmake_path(GET source STEM name)
  set_source_files_properties(${source} PROPERTIES LANGUAGE CXX)
  add_executable(example_cuda_${name} ${source})
  target_link_libraries(example_cuda_${name} PRIVATE posenc_cuda_simulator posenc::dispatch)
  target_include_directories(example_cuda_${name} BEFORE PRIVATE ${PROJECT_SOURCE_DIR}/tests/cuda/simulator)
  target_compile_options(example_cuda_${name} PRIVATE -O0)
  add_test(NAME example.cuda_${name}_simulated COMMAND example_cuda_${name})
endforeach()

# Makes posenc::cuda: posenc::posenc, with C++20 for .cu files. It looks for no toolkit and compiles nothing, since the
# project that links it has enabled the CUDA language, and so CMake links CUDA's runtime.
if(TARGET posenc::cuda)
  return()
endif()

# Imported, so that a consumer can export a target that links it.
add_library(posenc::cuda INTERFACE IMPORTED GLOBAL)
target_link_libraries(posenc::cuda INTERFACE posenc::posenc)
if(CMAKE_VERSION VERSION_LESS 3.25.2)  # These do not know nvcc's flag for C++20.
  target_compile_options(posenc::cuda INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>)
else()
  target_compile_features(posenc::cuda INTERFACE cuda_std_20)
endif()

find_package(Threads REQUIRED)

add_library(posenc_llama_settings INTERFACE)
target_include_directories(posenc_llama_settings INTERFACE .)
target_link_libraries(posenc_llama_settings INTERFACE posenc_native posenc::dispatch posenc_readers Eigen3::Eigen)
target_compile_definitions(posenc_llama_settings INTERFACE POSENC_EMBEDDED_MODEL="${CMAKE_CURRENT_SOURCE_DIR}/model")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 warns about its own AVX-512 intrinsics where Eigen calls them. The last flag is for clang-tidy.
  target_compile_options(posenc_llama_settings INTERFACE
    -Wno-uninitialized -Wno-maybe-uninitialized -Wno-unknown-warning-option)
endif()

# Eigen is a hundred times slower without optimisation, so the arithmetic has it under the sanitizers too.
add_library(posenc_llama_arithmetic OBJECT attention.cpp checkpoint.cpp inference.cpp paged_cache.cpp session.cpp)
target_link_libraries(posenc_llama_arithmetic PUBLIC posenc_llama_settings)
target_compile_options(posenc_llama_arithmetic PRIVATE $<$<CONFIG:Release>:-O2> $<$<BOOL:${POSENC_SANITIZE}>:-O1>)

# The rest runs once, and takes longer to optimise than to run.
add_library(posenc_llama STATIC model.cpp study/policies.cpp study/requests.cpp study/studies.cpp)
target_link_libraries(posenc_llama PUBLIC posenc_llama_arithmetic Threads::Threads)
target_compile_options(posenc_llama PRIVATE -O0)

# Each is compiled as one file, which parses Eigen and the JSON library once.
set_target_properties(posenc_llama posenc_llama_arithmetic PROPERTIES UNITY_BUILD ON)

add_executable(posenc_engine main.cpp)
target_link_libraries(posenc_engine PRIVATE posenc_llama CLI11::CLI11)
target_compile_options(posenc_engine PRIVATE -O0)

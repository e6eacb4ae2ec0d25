# What the tests, examples and benchmarks need: from the system, else from a pinned download.
include(${CMAKE_CURRENT_LIST_DIR}/Fetch.cmake)

function(posenc_header_dependency target name repository commit)
  if(NOT TARGET ${target})
    posenc_fetch_headers(${name} ${repository} ${commit})
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE ${${name}_SOURCE_DIR}/${ARGN})
  endif()
endfunction()

find_package(nlohmann_json 3.10 CONFIG QUIET)
posenc_header_dependency(nlohmann_json::nlohmann_json json ${POSENC_PINNED_JSON} include)

find_package(CLI11 CONFIG QUIET)
posenc_header_dependency(CLI11::CLI11 cli11 https://github.com/CLIUtils/CLI11.git
  6c7b07a878ad834957b98d0f9ce1dbe0cb204fc9 include)  # 2.4.2

if(NOT POSENC_DEVELOP)  # The Python package needs only the two above.
  return()
endif()

# Asked without a version: Eigen 3.4's package refuses a range that reaches Eigen 5.
find_package(Eigen3 CONFIG QUIET)
posenc_header_dependency(Eigen3::Eigen eigen https://gitlab.com/libeigen/eigen.git
  3147391d946bb4b6c68edd901f2add6ac1f31f8c)  # 3.4.0

include(${CMAKE_CURRENT_LIST_DIR}/GoogleTestLibrary.cmake)

find_package(benchmark CONFIG QUIET)
if(NOT TARGET benchmark::benchmark AND NOT POSENC_PLATFORM_TESTS)
  set(BENCHMARK_ENABLE_TESTING OFF CACHE BOOL "")
  set(BENCHMARK_ENABLE_INSTALL OFF CACHE BOOL "")
  posenc_declare_download(benchmark https://github.com/google/benchmark.git
    344117638c8ff7e239044fd0fa7085839fc03021)  # 1.8.3
  FetchContent_MakeAvailable(benchmark)
endif()

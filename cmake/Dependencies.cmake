# What the tests, examples and benchmarks need: from the system, else from a pinned download.
include(${CMAKE_CURRENT_LIST_DIR}/Fetch.cmake)

function(posenc_header_dependency target name repository tag)
  if(NOT TARGET ${target})
    posenc_fetch_headers(${name} ${repository} ${tag})
    add_library(${target} INTERFACE IMPORTED)
    target_include_directories(${target} INTERFACE ${${name}_SOURCE_DIR}/${ARGN})
  endif()
endfunction()

# Asked without a version: Eigen 3.4's package refuses a range that reaches Eigen 5.
find_package(Eigen3 CONFIG QUIET)
posenc_header_dependency(Eigen3::Eigen eigen https://gitlab.com/libeigen/eigen.git 3.4.0)

find_package(nlohmann_json 3.10 CONFIG QUIET)
posenc_header_dependency(nlohmann_json::nlohmann_json json https://github.com/nlohmann/json.git v3.11.3 include)

find_package(CLI11 CONFIG QUIET)
posenc_header_dependency(CLI11::CLI11 cli11 https://github.com/CLIUtils/CLI11.git v2.4.2 include)

find_package(GTest CONFIG QUIET)
if(NOT TARGET GTest::gtest_main)
  set(INSTALL_GTEST OFF CACHE BOOL "")
  set(BUILD_GMOCK OFF CACHE BOOL "")
  FetchContent_Declare(googletest GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG v1.14.0 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(googletest)
endif()

find_package(benchmark CONFIG QUIET)
if(NOT TARGET benchmark::benchmark AND NOT POSENC_PLATFORM_TESTS)
  set(BENCHMARK_ENABLE_TESTING OFF CACHE BOOL "")
  set(BENCHMARK_ENABLE_INSTALL OFF CACHE BOOL "")
  FetchContent_Declare(benchmark GIT_REPOSITORY https://github.com/google/benchmark.git GIT_TAG v1.8.3 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(benchmark)
endif()

# GoogleTest: from the system, else from a pinned download.
include(${CMAKE_CURRENT_LIST_DIR}/Fetch.cmake)

find_package(GTest CONFIG QUIET)
if(NOT TARGET GTest::gtest_main)
  set(INSTALL_GTEST OFF CACHE BOOL "")
  set(BUILD_GMOCK OFF CACHE BOOL "")
  posenc_declare_download(googletest https://github.com/google/googletest.git
    f8d7d77c06936315286eb55f8de22cd23c188571)  # 1.14.0
  FetchContent_MakeAvailable(googletest)
endif()

cmake_minimum_required(VERSION 3.21)

file(STRINGS include/posenc/version.hpp posenc_version REGEX "^#define POSENC_VERSION_")
list(TRANSFORM posenc_version REPLACE ".* " "")
list(JOIN posenc_version . posenc_version)
project(posenc VERSION ${posenc_version} DESCRIPTION "Position encodings for LLM inference engines" LANGUAGES CXX)

option(POSENC_DEVELOP "Build posenc's tests, examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(POSENC_INSTALL "Add posenc's install rules" ${PROJECT_IS_TOP_LEVEL})
option(POSENC_INSTALL_C "Build posenc::c with `all`, and install it with posenc-c.pc" OFF)
option(POSENC_QUICK "Leave out the examples, the peers, and the tests that only repeat others with other flags" OFF)
option(POSENC_PLATFORM_TESTS "Of the tests, build only those of tests/platforms" OFF)

include(GNUInstallDirs)

add_library(posenc INTERFACE)
add_library(posenc::posenc ALIAS posenc)
target_compile_features(posenc INTERFACE cxx_std_20)
target_include_directories(posenc INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# g++ for Windows spills AVX vectors with aligned moves, to a stack that it does not align (GCC bug 54412). It also
# trusts an inline function to spare the registers that this file's copy spares, though the linker may keep another.
foreach(option IN ITEMS -Wa,-muse-unaligned-vector-move -fno-ipa-ra)
  target_compile_options(posenc INTERFACE "$<$<AND:$<PLATFORM_ID:Windows>,$<COMPILE_LANG_AND_ID:CXX,GNU>>:${option}>")
endforeach()

include(cmake/Xsimd.cmake)
include(cmake/posencDispatch.cmake)
posenc_add_dispatch(${PROJECT_SOURCE_DIR}/src)
include(cmake/posencCuda.cmake)

if(POSENC_DEVELOP)
  enable_language(C)
  enable_testing()
  include(cmake/Dependencies.cmake)
  include(cmake/Develop.cmake)
  if(NOT DEFINED POSENC_C_SHARED AND NOT DEFINED BUILD_SHARED_LIBS)
    set(POSENC_C_SHARED ON)  # So that the tests can see what it exports.
  endif()
endif()

include(cmake/posencC.cmake)
posenc_add_c(${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include ${PROJECT_VERSION})

if(POSENC_INSTALL OR POSENC_INSTALL_C)
  include(cmake/Install.cmake)
endif()

if(POSENC_DEVELOP)
  if(POSENC_PLATFORM_TESTS)
    add_subdirectory(tests/support)
    add_subdirectory(tests/platforms)
  else()
    if(NOT POSENC_QUICK)
      include(cmake/Peers.cmake)
    endif()
    add_subdirectory(src/readers)
    add_subdirectory(src/command)
    posenc_add_subfolders(tests)
    posenc_add_subfolders(bench)
    if(POSENC_QUICK)
      add_subdirectory(examples/c)  # A test reads what one of these prints.
    else()
      posenc_add_subfolders(examples LABELS more)
    endif()
  endif()
endif()

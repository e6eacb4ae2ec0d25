# A project outside posenc's tree, for ./dev package. It takes posenc from GIT_URL, SOURCE_DIR or an installation.
cmake_minimum_required(VERSION 3.21)
project(consumer CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(posenc GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_TAG})
  FetchContent_MakeAvailable(posenc)
elseif(SOURCE_DIR)
  add_subdirectory(${SOURCE_DIR} posenc)
else()
  find_package(posenc 0.1 REQUIRED)
endif()

if(TARGET posenc_native OR TARGET GTest::gtest)
  message(FATAL_ERROR "posenc's own tests and flags reached a consumer")
endif()

add_executable(header_only main.cpp rotation.cpp)
target_link_libraries(header_only PRIVATE posenc::posenc)
target_compile_options(header_only PRIVATE -fno-exceptions -fno-rtti)
target_compile_definitions(header_only PRIVATE EXPECTED_XSIMD=${XSIMD_MAJOR})

add_executable(dispatched main.cpp rotation.cpp)
target_link_libraries(dispatched PRIVATE posenc::dispatch)

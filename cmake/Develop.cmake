# Flags and helpers for posenc's own programs. None of this reaches a consumer.
include(GoogleTest)

set(POSENC_ARCH_FLAGS "-march=native" CACHE STRING "Instruction-set flags for posenc's own programs")
option(POSENC_SANITIZE "Build posenc's own programs with ASan and UBSan" OFF)
option(POSENC_WERROR "Treat warnings in posenc's own programs as errors" OFF)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow $<$<BOOL:${POSENC_WERROR}>:-Werror>)
if(POSENC_SANITIZE)
  # Some tests are built without the RTTI that the last two need.
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
    -fno-sanitize=vptr $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
  add_link_options(-fsanitize=address,undefined)
endif()

# posenc::posenc, for this machine's instruction set.
add_library(posenc_native INTERFACE)
separate_arguments(arch_flags NATIVE_COMMAND "${POSENC_ARCH_FLAGS}")
target_compile_options(posenc_native INTERFACE ${arch_flags})
target_link_libraries(posenc_native INTERFACE posenc::posenc)

# Benchmarks are left out of `all`, to keep the way to the tests short.
add_custom_target(posenc_benchmarks)

# posenc_add_subfolders(folder [PROPERTY VALUE])
function(posenc_add_subfolders folder)
  file(GLOB lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH subfolder)
    add_subdirectory(${subfolder})
    if(ARGN)
      set_property(DIRECTORY ${subfolder} APPEND PROPERTY ${ARGN})
    endif()
  endforeach()
endfunction()

# posenc_add_test(name SOURCES ... [LIBRARIES ...] [OPTIONS ...] [HEADER_ONLY [PORTABLE]] [VARIANT]) makes <name>_test.
# Compiling takes longer than running, so a test is one unoptimised unit that calls the kernels of posenc::dispatch.
# HEADER_ONLY compiles its own kernels at -O1, with POSENC_ARCH_FLAGS unless it is PORTABLE. OPTIONS come last.
# A VARIANT repeats other tests with other flags: POSENC_QUICK skips it, and it has the label `more`.
function(posenc_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "HEADER_ONLY;PORTABLE;VARIANT" "" "SOURCES;LIBRARIES;OPTIONS")
  add_executable(${name}_test ${arg_SOURCES})
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  if(arg_HEADER_ONLY)
    target_link_libraries(${name}_test PRIVATE $<IF:$<BOOL:${arg_PORTABLE}>,posenc::posenc,posenc_native>)
    target_compile_options(${name}_test PRIVATE $<$<CONFIG:Release>:-O1> ${arg_OPTIONS})
  else()
    target_link_libraries(${name}_test PRIVATE posenc::dispatch)
    target_compile_options(${name}_test PRIVATE -O0 ${arg_OPTIONS})
  endif()
  target_link_libraries(${name}_test PRIVATE posenc_test_support GTest::gtest_main ${arg_LIBRARIES})
  if(POSENC_SANITIZE)
    # Instrumenting the unrolled kernels and then optimising them takes minutes a file.
    target_compile_options(${name}_test PRIVATE -O0)
  endif()
  if(-ffast-math IN_LIST arg_OPTIONS)
    target_link_options(${name}_test PRIVATE -ffast-math)
  endif()
  if(arg_VARIANT AND POSENC_QUICK)
    set_target_properties(${name}_test PROPERTIES EXCLUDE_FROM_ALL ON)
    return()
  elseif(arg_VARIANT)
    set(label PROPERTIES LABELS more)
  endif()
  gtest_discover_tests(${name}_test TEST_PREFIX ${name}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 ${label})
endfunction()

# posenc_add_example(name SOURCES ... [LIBRARIES ...]) makes example_<name>, and a test that it exits with 0.
function(posenc_add_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(example_${name} ${arg_SOURCES})
  target_link_libraries(example_${name} PRIVATE posenc::dispatch ${arg_LIBRARIES})
  target_compile_options(example_${name} PRIVATE -O0)
  add_test(NAME example.${name} COMMAND example_${name})
endfunction()

# posenc_add_benchmark(name SOURCES ... [LIBRARIES ...]) makes <name>_bench.
function(posenc_add_benchmark name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${name}_bench EXCLUDE_FROM_ALL ${arg_SOURCES})
  target_link_libraries(${name}_bench PRIVATE posenc_native posenc_bench_support benchmark::benchmark ${arg_LIBRARIES})
  add_dependencies(posenc_benchmarks ${name}_bench)
endfunction()

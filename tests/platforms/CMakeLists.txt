# The tests that depend on the instruction set, for ./dev platforms: cross-compiled, or through posenc::dispatch.
if(NOT POSENC_PLATFORM_TESTS)
  return()
endif()

set(rope_sources ../rope/kernel_test.cpp ../rope/conversion_test.cpp ../rope/accuracy_test.cpp)
set(encoding_sources ../encodings/absolute_test.cpp ../encodings/relative_test.cpp ../encodings/reference.cpp)
set(cache_sources ../cache/transfer_test.cpp ../cache/recorded_test.cpp ../cache/values_test.cpp
                  ../cache/layer_test.cpp ../cache/model_cache.cpp ../cache/scalar_formats.cpp)

# add_kernel_tests(name [OPTIONS ...] [LIBRARIES ...]) makes <name>_test, and registers nothing.
function(add_kernel_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "OPTIONS;LIBRARIES")
  add_library(${name}_objects OBJECT instruction_set_test.cpp ${rope_sources} ${encoding_sources} ${cache_sources})
  target_link_libraries(${name}_objects PUBLIC posenc::posenc posenc_test_support GTest::gtest_main ${arg_LIBRARIES})
  target_compile_options(${name}_objects PRIVATE -O1 ${arg_OPTIONS})
  set_source_files_properties(${rope_sources} ${cache_sources} PROPERTIES UNITY_GROUP rope)  # They share kernels.
  set_source_files_properties(../encodings/absolute_test.cpp ../encodings/relative_test.cpp PROPERTIES UNITY_GROUP encodings)
  set_target_properties(${name}_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  add_executable(${name}_test)
  target_link_libraries(${name}_test PRIVATE ${name}_objects)
endfunction()

# expect(test instruction_set COMMAND...)
function(expect test instruction_set)
  add_test(NAME ${test} COMMAND ${ARGN})
  set_tests_properties(${test} PROPERTIES ENVIRONMENT POSENC_EXPECTED=${instruction_set} SKIP_RETURN_CODE 77)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  add_kernel_tests(neon)
  expect(neon neon neon_test)
  return()
endif()

# Wine runs on this machine's CPU, so the expected instruction set comes from ./dev.
if(WIN32)
  add_kernel_tests(dispatch LIBRARIES posenc::dispatch)
  expect(windows.dispatch $ENV{POSENC_BEST_INSTRUCTION_SET} dispatch_test)
  # Unoptimised code spills every vector, so it meets the misaligned stack at once.
  add_executable(avx2_test instruction_set_test.cpp ../rope/kernel_test.cpp)
  target_link_libraries(avx2_test PRIVATE posenc::posenc posenc_test_support GTest::gtest_main)
  target_compile_options(avx2_test PRIVATE -march=haswell -O0 -Wa,-mbig-obj)
  expect(windows.header_only.avx2 avx2 avx2_test)
  return()
endif()

find_program(QEMU qemu-x86_64 REQUIRED)

# Sets `variable` to a prefix that skips a test on a CPU without the feature.
function(only_with variable feature)
  set(${variable} sh -c "grep -qw ${feature} /proc/cpuinfo || exit 77\nexec \"$0\" \"$@\"" PARENT_SCOPE)
endfunction()
only_with(with_sse2 sse2)
only_with(with_avx2 avx2)
only_with(with_avx512 avx512bw)

# qemu is slow, so it shows only that older CPUs get kernels that they can run. All tests then run on each table here.
add_kernel_tests(dispatch LIBRARIES posenc::dispatch)
set(few $<TARGET_FILE:dispatch_test> --gtest_filter=InstructionSet.*:Recorded*:CacheValues.*:NormAndScale.*:Tiles.*)
expect(dispatch.nehalem sse2 ${QEMU} -cpu Nehalem ${few})
expect(dispatch.haswell avx2 ${QEMU} -cpu Haswell,check=off ${few})
expect(dispatch.haswell_without_xsave sse2
  ${QEMU} -cpu Haswell,-xsave,check=off $<TARGET_FILE:dispatch_test> --gtest_filter=InstructionSet.*)
expect(dispatch.avx512 avx512 ${with_avx512} $<TARGET_FILE:dispatch_test>)
foreach(isa IN ITEMS sse2 avx2)
  add_executable(${isa}_table_test one_table.cpp $<TARGET_OBJECTS:dispatch_objects> $<TARGET_OBJECTS:posenc_kernels_${isa}>)
  target_compile_definitions(${isa}_table_test PRIVATE POSENC_TABLE=${isa}_kernels)
  target_link_libraries(${isa}_table_test PRIVATE posenc::posenc posenc_test_support GTest::gtest_main)
  expect(dispatch.${isa} ${isa} ${with_${isa}} $<TARGET_FILE:${isa}_table_test>)
endforeach()

# qemu meets only the functions that the tests call. This finds any other that the linker could share.
add_test(NAME dispatch.shares_no_code
  COMMAND sh -c "symbols=$(\"$0\" --demangle \"$@\") && ! echo \"$symbols\" | grep ' W '"
          ${CMAKE_NM} $<TARGET_OBJECTS:posenc_kernels_avx2> $<TARGET_OBJECTS:posenc_kernels_avx512>
          $<TARGET_OBJECTS:posenc_kernels_avx512_bf16>)

# One file for Haswell and one for any x86-64, in both orders: each must keep its own code.
foreach(library IN ITEMS posenc dispatch)
  add_library(${library}_main OBJECT mixed_flags_test.cpp)
  target_link_libraries(${library}_main PRIVATE posenc::${library} GTest::gtest)
  foreach(level IN ITEMS O0 O2)
    foreach(file IN ITEMS baseline wide)
      add_library(${library}_${level}_${file} OBJECT mixed_flags_calls.cpp)
      target_link_libraries(${library}_${level}_${file} PRIVATE posenc::${library})
      target_compile_definitions(${library}_${level}_${file} PRIVATE POSENC_CALLS=${file}_calls)
      target_compile_options(${library}_${level}_${file} PRIVATE -${level})
    endforeach()
    target_compile_options(${library}_${level}_wide PRIVATE -march=haswell)
    foreach(order IN ITEMS "${level}_wide;${level}_baseline;main" "main;${level}_baseline;${level}_wide")
      string(JOIN _ program mixed ${library} ${order})
      list(TRANSFORM order REPLACE ".+" "$<TARGET_OBJECTS:${library}_\\0>")
      add_executable(${program} ${order})
      target_link_libraries(${program} PRIVATE posenc::${library} GTest::gtest_main)
      add_test(NAME ${program}.nehalem COMMAND ${QEMU} -cpu Nehalem $<TARGET_FILE:${program}> --gtest_filter=*Baseline*)
      add_test(NAME ${program}.haswell COMMAND ${QEMU} -cpu Haswell,check=off $<TARGET_FILE:${program}>)
    endforeach()
  endforeach()
endforeach()

# Nor may the linker give an optimised file the per-step code of an unoptimised one, which is far slower.
add_test(NAME mixed_optimisation.shares_no_per_step_code
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_unshared.sh
          $<TARGET_OBJECTS:dispatch_O2_baseline> $<TARGET_OBJECTS:dispatch_O0_baseline>)

# Unoptimised, the intrinsics are macros and xsimd's templates are real calls.
add_kernel_tests(avx512 OPTIONS -O0 -march=skylake-avx512)
expect(header_only.avx512 avx512 ${with_avx512} $<TARGET_FILE:avx512_test> --gtest_filter=-CacheTransfers.*)

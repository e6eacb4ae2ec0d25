# libFuzzer targets, which ./dev fuzz builds with clang. Inputs that once failed are kept as ordinary tests.
function(add_fuzzer name)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  target_link_libraries(${name}_fuzzer PRIVATE posenc_native ${ARGN})
  set(flags -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_compile_options(${name}_fuzzer PRIVATE -O1 -g1 ${flags})
  target_link_options(${name}_fuzzer PRIVATE ${flags})
endfunction()

add_fuzzer(geometry)
foreach(name IN ITEMS cache layer)
  add_fuzzer(${name})
  target_compile_options(${name}_fuzzer PRIVATE -O0)  # Optimising every instrumented kernel takes minutes.
endforeach()
add_fuzzer(config nlohmann_json::nlohmann_json)
add_fuzzer(prompt)
add_fuzzer(gguf posenc_test_support)

# The library's own sources, so that they are instrumented too.
add_fuzzer(c nlohmann_json::nlohmann_json)
file(GLOB c_sources ${PROJECT_SOURCE_DIR}/src/c/*.cpp)
target_sources(c_fuzzer PRIVATE ${c_sources})
target_compile_options(c_fuzzer PRIVATE -O0)
set_target_properties(c_fuzzer PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(c_fuzzer.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

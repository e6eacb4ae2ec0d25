find_package(OpenMP COMPONENTS CXX)

add_library(posenc_table_loop OBJECT EXCLUDE_FROM_ALL table_loop.cpp)
target_link_libraries(posenc_table_loop PRIVATE posenc_native)
target_compile_options(posenc_table_loop PRIVATE -O3)

function(add_other_build name library)
  add_library(${name} SHARED EXCLUDE_FROM_ALL other_build.cpp)
  target_link_libraries(${name} PRIVATE ${library} posenc_bench_support)
  target_compile_definitions(${name} PRIVATE POSENC_BUILD=${name})
  target_compile_options(${name} PRIVATE ${ARGN})
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()

add_other_build(apply_at_o2 posenc_native -O2)
add_other_build(apply_dispatched posenc::dispatch)
add_other_build(apply_without_flags posenc::posenc)

posenc_add_benchmark(rope SOURCES rope_bench.cpp ggml_peer.cpp onnxruntime_peer.cpp
  LIBRARIES posenc_table_loop apply_at_o2 apply_dispatched apply_without_flags
            $<TARGET_NAME_IF_EXISTS:posenc_ggml> $<TARGET_NAME_IF_EXISTS:posenc_onnxruntime>)
posenc_add_benchmark(serving SOURCES serving_bench.cpp LIBRARIES $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
posenc_add_benchmark(accuracy SOURCES accuracy_bench.cpp ggml_peer.cpp
  LIBRARIES posenc_test_support $<TARGET_NAME_IF_EXISTS:posenc_ggml>)

find_package(OpenMP COMPONENTS CXX)

add_library(posenc_table_loop OBJECT EXCLUDE_FROM_ALL table_loop.cpp)
target_link_libraries(posenc_table_loop PRIVATE posenc_native)
target_compile_options(posenc_table_loop PRIVATE -O3)

posenc_add_benchmark(rope SOURCES rope_bench.cpp ggml_peer.cpp onnxruntime_peer.cpp
  LIBRARIES posenc_table_loop $<TARGET_NAME_IF_EXISTS:posenc_ggml> $<TARGET_NAME_IF_EXISTS:posenc_onnxruntime>)
posenc_add_benchmark(serving SOURCES serving_bench.cpp LIBRARIES $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)

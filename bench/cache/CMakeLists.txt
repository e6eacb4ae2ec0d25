posenc_add_benchmark(cache SOURCES cache_bench.cpp ggml_graphs.cpp LIBRARIES $<TARGET_NAME_IF_EXISTS:posenc_ggml>)

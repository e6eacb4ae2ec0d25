posenc_add_benchmark(search SOURCES search_bench.cpp)

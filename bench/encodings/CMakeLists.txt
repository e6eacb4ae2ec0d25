posenc_add_benchmark(encodings SOURCES encodings.cpp)

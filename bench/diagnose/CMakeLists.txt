posenc_add_benchmark(diagnose SOURCES diagnose_bench.cpp)
target_compile_options(diagnose_bench PRIVATE -O0)  # As unit tests often are.

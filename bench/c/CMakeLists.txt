posenc_add_benchmark(c SOURCES c_bench.cpp LIBRARIES posenc::c posenc::dispatch)

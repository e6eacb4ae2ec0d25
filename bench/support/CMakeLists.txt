add_library(posenc_bench_support INTERFACE)
target_include_directories(posenc_bench_support INTERFACE ..)

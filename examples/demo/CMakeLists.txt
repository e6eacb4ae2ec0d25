# kernel_report.cpp comes first, so that the linker keeps its fully optimised copy of the kernel.
add_executable(posenc_demo EXCLUDE_FROM_ALL kernel_report.cpp demo.cpp)
target_link_libraries(posenc_demo PRIVATE posenc_llama posenc_bench_support)
add_dependencies(posenc_benchmarks posenc_demo)

# Built without -ffast-math or -march, so that every variant of the tests is judged by the same code.
add_library(posenc_test_support STATIC reference.cpp)
target_include_directories(posenc_test_support PUBLIC ..)
target_compile_options(posenc_test_support PRIVATE -O2)
target_compile_definitions(posenc_test_support PUBLIC POSENC_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data")

# Replaces operator new, so it is linked only into the tests that count.
add_library(posenc_allocation_counter OBJECT EXCLUDE_FROM_ALL allocations.cpp)

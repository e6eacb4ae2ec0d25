posenc_add_test(core SOURCES float16_test.cpp views_test.cpp)

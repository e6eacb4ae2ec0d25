posenc_add_test(search SOURCES search_test.cpp)

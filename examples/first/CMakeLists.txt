posenc_add_example(first SOURCES first.cpp)

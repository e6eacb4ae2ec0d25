posenc_add_example(first SOURCES first.cpp)
posenc_add_example(own_policy SOURCES own_policy.cpp)

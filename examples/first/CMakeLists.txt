posenc_add_example(first SOURCES first.cpp LIBRARIES posenc_readers)
set_tests_properties(example.first PROPERTIES WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
posenc_add_example(own_policy SOURCES own_policy.cpp)

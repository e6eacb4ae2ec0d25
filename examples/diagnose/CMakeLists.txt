posenc_add_example(diagnose SOURCES diagnose.cpp)
set_tests_properties(example.diagnose PROPERTIES PASS_REGULAR_EXPRESSION
  "^layout: pairs are interleaved, not half-split\nfrequencies: [^\n]*base 10,000, not 500,000\n$")

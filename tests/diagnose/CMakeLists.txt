# kernels.cpp shares no code with posenc, and is optimised because the tests spend their time in it.
add_library(posenc_diagnose_kernels STATIC kernels.cpp)
target_compile_options(posenc_diagnose_kernels PRIVATE -O2)

posenc_add_test(diagnose SOURCES causes_test.cpp contract_test.cpp other_test.cpp seeded_test.cpp
  LIBRARIES posenc_diagnose_kernels)

add_subdirectory(peers)

// The cases that the simulator runs, as one file, since nvcc takes long to read GoogleTest.
#include "../apply_test.cpp"
#include "../cache_test.cpp"
#include "../gpu_calls.cpp"
#include "../large_test.cpp"
#include "../layer_test.cpp"
#include "../refusal_test.cpp"

// The C++ side of rope_bench.py's one-token call. Prints the CPU seconds that a call takes.
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <vector>

#include "posenc/rope/rope.hpp"

int main() {
  const posenc::Rope rope = posenc::Rope::create({.dim = 128}).value();
  std::vector<float> q(std::size_t{32} * 128, 1);
  std::vector<float> k(std::size_t{8} * 128, 1);
  const posenc::Heads<float> q_heads(q.data(), {.tokens = 1, .heads = 32, .dim = 128});
  const posenc::Heads<float> k_heads(k.data(), {.tokens = 1, .heads = 8, .dim = 128});

  constexpr int calls = 50'000;
  const std::clock_t start = std::clock();
  for (int call = 0; call < calls; ++call) {
    if (!rope.apply(posenc::Range{.first = 100'000, .count = 1}, q_heads, k_heads).ok()) return 1;
  }
  std::printf("%g\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / calls);
}

// The C++ side of rope_bench.py's one-token calls. Prints the CPU seconds of a rotation, and of a whole layer.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <vector>

#include "posenc/rope/rope.hpp"

int main() {
  const posenc::Rope rope = posenc::Rope::create({.dim = 128}).value();
  std::vector<float> projection(std::size_t{48} * 128, 1);
  std::vector<posenc::Float16> pool(std::size_t{2} * 64 * 16 * 8 * 128);
  const std::vector<float> weights(128, 1);
  const posenc::Heads<float> heads(projection.data(), {.tokens = 1, .heads = 48, .dim = 128});
  const auto cache = [&pool](std::size_t half) {
    return posenc::Cache{&pool[half * pool.size() / 2], posenc::Format::f16, 64, 16, 8, 128};
  };
  const posenc::RmsNorm norm{.weights = weights};
  const posenc::Qkv<float> qkv{.q = {.heads = heads.slice_heads(0, 32), .norm = norm},
                               .k = {.heads = heads.slice_heads(32, 8), .norm = norm, .cache = cache(0)},
                               .v = {.heads = heads.slice_heads(40, 8), .cache = cache(1)},
                               .cache_slots = posenc::Range{.first = 100, .count = 1}};
  const posenc::Range at{.first = 100'000, .count = 1};

  const auto seconds = [](const auto& call) {
    constexpr int calls = 50'000;
    const std::clock_t start = std::clock();
    for (int done = 0; done < calls; ++done) {
      if (!call().ok()) std::abort();
    }
    return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / calls;
  };
  std::printf("%g %g\n", seconds([&] { return rope.apply(at, qkv.q.heads, qkv.k.heads); }),
              seconds([&] { return rope.apply(at, qkv); }));
}

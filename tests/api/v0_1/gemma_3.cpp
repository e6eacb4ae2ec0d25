// Gemma 3 27B: five sliding layers to each global one, and a head-major cache that is shifted.
#include <posenc/posenc.hpp>

#include "check.hpp"

namespace v0_1 {

TEST(Engine, Gemma3) {
  const Record sliding_record{{3, 0.071500}, {32, -0.632764}, {45, 0.723230}, {100, 0.500188}};
  const Record global_record{{3, 0.250639}, {32, 0.569962}, {45, 0.161675}, {100, 0.373618}};
  const posenc::Rope sliding = posenc::Rope::create({.dim = 128}).value();
  const posenc::Rope global =
      posenc::Rope::create({.dim = 128, .base = 1e6, .scaling = posenc::Linear{.factor = 8}}).value();
  const std::vector layers{sliding, sliding, sliding, sliding, sliding, global};

  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    const Floats fresh = known_heads(32, 128);
    Floats memory(8192);
    const posenc::Heads<const float> k(fresh.data(), {.tokens = 2, .heads = 16, .dim = 128});
    const posenc::Heads<float> cache(memory.data(),
                                     {.tokens = 4, .heads = 16, .dim = 128, .token_stride = 128, .head_stride = 512});
    const posenc::Rope rope = layers[layer].for_length(131072).value();
    expect_ok(rope.apply_into(posenc::Range{.first = 2023, .count = 2}, k, cache.slice_tokens(1, 2)));
    expect_ok(rope.shift(-1024, cache.slice_tokens(1, 2)));
    expect_record(cache.slice_tokens(2, 1).slice_heads(15, 1).data(), layer == 5 ? global_record : sliding_record);
  }
}

}  // namespace v0_1

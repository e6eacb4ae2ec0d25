// DeepSeek V3: YaRN on the last 64 channels of each query head, and on one key head that all share.
#include <posenc/posenc.hpp>

#include "check.hpp"

namespace v0_1 {

TEST(Engine, DeepSeekV3) {
  const posenc::Yarn yarn{.factor = 40, .trained_length = 4096, .mscale = 1, .mscale_all_dim = 1};
  const posenc::Layout layout{.pairing = posenc::Pairing::interleaved, .placement = posenc::Placement::back};
  const posenc::Rope rope = posenc::Rope::create({.dim = 64, .scaling = yarn, .layout = layout}).value();
  expect_near(yarn.softmax_scale_factor(), 1.87385421);

  Floats queries = known_heads(128, 192);
  std::vector<posenc::BFloat16> latent(512 + 64);
  for (std::size_t i = 0; i < 64; ++i) latent[512 + i] = posenc::BFloat16(queries[128 + i]);
  const posenc::Heads<float> q(queries.data(), {.tokens = 1, .heads = 128, .dim = 192});
  const posenc::Heads<posenc::BFloat16> k(latent.data(), {.tokens = 1, .heads = 1, .dim = 512 + 64});

  const std::vector<std::int64_t> positions{1000};
  expect_ok(rope.apply(positions, q, k));
  expect_record(q.slice_heads(127, 1).data(), {{5, 0.703125}, {131, 0.669618}, {160, -0.197308}, {177, 0.722041}});
  expect_record(k.data(), {{5, 0}, {515, 0.669618}, {544, -0.197308}, {561, 0.722041}}, 3e-3);
}

}  // namespace v0_1

// Llama 3.1 8B: a fused QKV buffer, angles once a step, and a paged f16 cache.
#include <posenc/posenc.hpp>

#include "check.hpp"

namespace v0_1 {

TEST(Engine, Llama31) {
  const Record record{{3, -0.497772}, {32, 0.631990}, {45, 0.165077}, {100, 0.365140}};
  const posenc::Rope rope =
      posenc::Rope::create(
          {
              .dim = 128,
              .base = 500000,
              .scaling =
                  posenc::Llama3{.factor = 8, .trained_length = 8192, .low_freq_factor = 1, .high_freq_factor = 4},
              .layout = {.pairing = posenc::Pairing::half},
          })
          .value();

  const std::vector<std::int32_t> list{999, 1000};
  const std::span<const std::int32_t> positions = list;
  Floats memory = known_heads(96, 128);
  float* const qkv = memory.data();
  const auto n = std::ssize(positions);
  const posenc::Heads<float> q(qkv, {.tokens = n, .heads = 32, .dim = 128, .token_stride = 6144});
  const posenc::Heads<float> k(qkv + 4096, {.tokens = n, .heads = 8, .dim = 128, .token_stride = 6144});

  posenc::Status status = rope.apply(positions, q, k);
  expect_ok(status);
  expect_record(qkv + 6144, record);
  expect_record(qkv + 6144 + 4096, record);
  expect(memory.back() == known_heads(1, 128).back());  // V is left alone.
  expect_ok(rope.invert(positions, q));
  expect_ok(rope.invert(positions, k));

  posenc::Angles angles;
  status = rope.angles(positions, angles);
  expect_ok(status);
  std::vector<posenc::Float16> pages(4096);
  const posenc::Heads<posenc::Float16> cache(pages.data(), {.tokens = 4, .heads = 8, .dim = 128});
  const std::vector<std::int64_t> slots{0, 3};
  expect_ok(posenc::rotate_into(angles, rope.layout(), k, cache, slots));
  expect_record(cache.slice_tokens(3, 1).data(), record, 1e-3);
  status = posenc::rotate(angles, rope.layout(), q, k);
  expect_ok(status);
  expect_record(qkv + 6144, record);
}

}  // namespace v0_1

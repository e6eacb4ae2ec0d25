// Qwen2-VL 2B: three coordinates a token in the text model, and two in the vision tower.
#include <array>
#include <posenc/posenc.hpp>

#include "check.hpp"

namespace v0_1 {

TEST(Engine, Qwen2Vl) {
  const Record record{{3, -0.143122}, {32, 0.570677}, {45, 0.199757}, {100, 0.224546}};
  const posenc::Axes axes = posenc::mrope_blocks({16, 24, 24}).value();
  const posenc::Rope rope = posenc::Rope::create({.dim = 128, .base = 1e6, .axes = axes}).value();

  Floats queries = known_heads(24, 128);
  Floats keys = known_heads(4, 128);
  const posenc::Heads<float> q(queries.data(), {.tokens = 2, .heads = 12, .dim = 128});
  const posenc::Heads<float> k(keys.data(), {.tokens = 2, .heads = 2, .dim = 128});

  const std::vector<std::int64_t> position_ids{1000, 1, 1021, 1, 1009, 1};  // [3, tokens]
  const std::span<const std::int64_t> ids = position_ids;
  expect_ok(rope.apply({ids.subspan(0, 2), ids.subspan(2, 2), ids.subspan(4, 2)}, q));
  expect_record(q.data(), record);

  const std::vector<std::array<std::int32_t, 3>> coordinates{{1000, 1021, 1009}, {1, 1, 1}};
  expect_ok(rope.apply(coordinates, k));
  expect_record(k.data(), record);
}

TEST(Engine, Qwen2VlVisionTower) {
  const posenc::Axes axes = posenc::image_axes(80, posenc::ImageFrequencies::shared).value();
  const posenc::Rope rope = posenc::Rope::create({.dim = 80, .axes = axes}).value();
  Floats head(80);
  head[10] = head[30] = 1;  // Both turn at 10000^(-20/40).
  const std::array rows{3};
  const std::array columns{7};
  expect_ok(rope.apply({rows, columns}, posenc::Heads<float>(head.data(), {.tokens = 1, .dim = 80})));
  expect_near(head[50], std::sin(0.03));
  expect_near(head[70], std::sin(0.07));
}

}  // namespace v0_1

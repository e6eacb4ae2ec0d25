// Qwen2-VL's M-RoPE: two tokens of text, then an image of 2 by 2 patches.
#include <posenc/posenc.hpp>

#include "check.hpp"

int main() {
  std::vector<float> queries = activations(768);
  std::vector<float> plain(queries.begin(), queries.begin() + 256);
  const posenc::Heads<float> q(queries.data(), {.tokens = 6, .dim = 128});

  const posenc::Axes axes = posenc::mrope_blocks({16, 24, 24}).value();
  const posenc::Rope rope = posenc::Rope::create({.dim = 128, .base = 1000000, .axes = axes}).value();
  const std::vector<std::int32_t> time{0, 1, 2, 2, 2, 2};
  const std::vector<std::int32_t> height{0, 1, 2, 2, 3, 3};
  const std::vector<std::int32_t> width{0, 1, 2, 3, 2, 3};
  check(rope.apply({time, height, width}, q));

  const posenc::Rope text = posenc::Rope::create({.dim = 128, .base = 1000000}).value();
  check(text.apply(posenc::Range{0, 2}, posenc::Heads<float>(plain.data(), {.tokens = 2, .dim = 128})));
  return report("the text against plain RoPE", plain, queries, 0);
}

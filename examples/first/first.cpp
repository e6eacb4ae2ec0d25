#include <cstdio>
#include <posenc/posenc.hpp>
#include <vector>

int main() {
  const posenc::Llama3 scaling{.factor = 8, .trained_length = 8192};
  const posenc::Rope rope = posenc::Rope::create({.dim = 128, .base = 500000, .scaling = scaling}).value();

  std::vector<float> qkv(98304, 1.0F);  // The engine's buffer: 16 tokens of 32 + 8 + 8 heads.
  const posenc::Heads<float> q(qkv.data(), {.tokens = 16, .heads = 32, .dim = 128, .token_stride = 6144});
  const posenc::Heads<float> k(&qkv[4096], {.tokens = 16, .heads = 8, .dim = 128, .token_stride = 6144});

  const posenc::Status status = rope.apply(posenc::Range{.first = 100000, .count = 16}, q, k);
  std::puts(status.ok() ? "rotated" : status.message().c_str());
  return status.ok() ? 0 : 1;
}

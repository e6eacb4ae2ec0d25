// A prefill split over the engine's threads. posenc starts none.
#include <algorithm>
#include <posenc/posenc.hpp>

#include "check.hpp"

int main() {
  const posenc::Rope rope = posenc::Rope::create({.dim = 128}).value();
  constexpr std::int64_t tokens = 500;
  constexpr std::int64_t chunk = 64;
  std::vector<float> qk = activations(tokens * 1280);
  std::vector<float> one_thread = qk;
  const posenc::Heads<float> heads(qk.data(), {.tokens = tokens, .heads = 10, .dim = 128});
  const posenc::Heads<float> q = heads.slice_heads(0, 8);
  const posenc::Heads<float> k = heads.slice_heads(8, 2);
  const posenc::Positions positions = posenc::Range{.first = 0, .count = tokens};

#pragma omp parallel for
  for (std::int64_t first = 0; first < tokens; first += chunk) {
    const std::int64_t count = std::min(chunk, tokens - first);
    check(rope.apply(positions.slice_tokens(first, count), q.slice_tokens(first, count), k.slice_tokens(first, count)));
  }

  check(rope.apply(positions, posenc::Heads<float>(one_thread.data(), {tokens, 10, 128})));
  return report("many threads against one", qk, one_thread, 0);
}

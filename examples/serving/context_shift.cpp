// A prompt in chunks, then decoding until the cache is full, then a context shift.
#include <algorithm>
#include <posenc/posenc.hpp>

#include "check.hpp"

int main() {
  const posenc::Rope rope =
      posenc::Rope::create({.dim = 64, .scaling = posenc::Yarn{.factor = 4, .trained_length = 32}}).value();
  constexpr std::int64_t capacity = 128;
  constexpr std::int64_t row = 128;  // Two key heads of 64.
  std::vector<float> keys = activations(capacity * row);
  const posenc::Heads<float> cache(keys.data(), {.tokens = capacity, .heads = 2, .dim = 64});

  // How the tokens are cut into calls changes no bit.
  std::int64_t length = 0;
  for (; length < 96; length += 32) check(rope.apply(posenc::Range{length, 32}, cache.slice_tokens(length, 32)));
  for (; length < capacity; ++length) check(rope.apply(posenc::Range{length, 1}, cache.slice_tokens(length, 1)));

  // Keep the first 4 tokens, drop the next 60, and move the rest down.
  constexpr std::int64_t kept = 4;
  constexpr std::int64_t dropped = 60;
  const auto drop = [](std::vector<float>& rows) {
    std::copy(rows.begin() + (kept + dropped) * row, rows.end(), rows.begin() + kept * row);
  };
  drop(keys);
  length -= dropped;
  check(rope.shift(-dropped, cache.slice_tokens(kept, length - kept)));

  std::vector<float> fresh = activations(capacity * row);
  drop(fresh);
  fresh.resize(static_cast<std::size_t>(length * row));
  check(rope.apply(posenc::Range{0, length}, posenc::Heads<float>(fresh.data(), {length, 2, 64})));
  return report("shifted keys against keys rotated at their new positions", fresh, keys, 2e-6F);
}

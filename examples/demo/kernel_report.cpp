// Rotates the end of a Llama 3.1 prefill, and reports the instruction set, the error and the speed.
#include "kernel_report.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <posenc/posenc.hpp>

#include "support/floor.hpp"
#include "support/in_turn.hpp"

void print_kernel_report() {
  constexpr std::int64_t tokens = 512;
  constexpr std::int64_t heads = 32 + 8;
  constexpr std::int64_t dim = 128;
  const posenc::Range positions{.first = 131072 - tokens, .count = tokens};
  const posenc::Llama3 scaling{.factor = 8, .trained_length = 8192};
  const posenc::Rope rope = posenc::Rope::create({.dim = dim, .base = 500000, .scaling = scaling}).value();

  posenc::bench::AlignedVector<float> data(tokens * heads * dim);
  for (std::size_t i = 0; i < data.size(); ++i) data[i] = std::sin(static_cast<float>(i));
  const auto input = data;
  const posenc::Heads<float> all(data.data(), {.tokens = tokens, .heads = heads, .dim = dim});
  const auto apply = [&] {
    if (!rope.apply(positions, all.slice_heads(0, 32), all.slice_heads(32, 8)).ok()) std::abort();
  };

  apply();
  long double error = 0;
  for (std::size_t row = 0; row < tokens * heads; ++row) {
    const std::int64_t position = positions.first + static_cast<std::int64_t>(row / heads);
    for (std::size_t pair = 0; pair < dim / 2; ++pair) {
      const long double angle = static_cast<long double>(position) * rope.frequencies().values[pair];
      const std::size_t x = row * dim + pair;
      const std::size_t y = x + dim / 2;
      error = std::max({error, std::abs(data[x] - (input[x] * std::cos(angle) - input[y] * std::sin(angle))),
                        std::abs(data[y] - (input[y] * std::cos(angle) + input[x] * std::sin(angle)))});
    }
  }

  posenc::bench::InTurn race(
      {{"floor", [&] { posenc::bench::floor_pass(data.data(), data.size() * sizeof(float)); }}, {"apply", apply}});
  for (int round = 0; round < 101; ++round) race.run_round();

  std::printf("Llama 3.1 prefill: 512 tokens of 32 + 8 heads of 128, f32, ending at position 131,071\n");
  std::printf("  instruction set  %s\n", posenc::instruction_set());
  std::printf("  largest error    %.1Le against a rotation in long double\n", error);
  std::printf("  speed            %.0f us, %.2f times one read-modify-write pass over the same bytes\n",
              race.seconds(1) * 1e6, race.ratio(1));
}

// OPT's learned positions, for a left-padded prompt.
#include <array>
#include <cstdint>
#include <cstdio>
#include <posenc/absolute/learned.hpp>
#include <posenc/core/padding.hpp>
#include <vector>

int main() {
  std::vector<posenc::Float16> weights;  // In place of the checkpoint's table: each value is the number of its row.
  for (int row = 0; row < 2050; ++row) weights.insert(weights.end(), 768, posenc::Float16(static_cast<float>(row)));
  std::vector<float> hidden(3840);  // The engine's buffer: 5 tokens of 768 channels.

  const posenc::Heads<const posenc::Float16> table(weights.data(), {.tokens = 2050, .dim = 768});
  const posenc::Learned learned = posenc::Learned::create(table, {.offset = 2}).value();

  std::array<std::int32_t, 5> positions{};
  posenc::Status status = posenc::positions_from_mask(std::array{0, 0, 1, 1, 1}, positions, {.padding = -1});
  if (status.ok()) status = learned.add(positions, posenc::Heads<float>(hidden.data(), {.tokens = 5, .dim = 768}));

  if (!status.ok()) std::puts(status.message().c_str());
  for (std::size_t token = 0; token < 5; ++token) std::printf("token %zu gets row %g\n", token, hidden[token * 768]);
  return status.ok() ? 0 : 1;
}

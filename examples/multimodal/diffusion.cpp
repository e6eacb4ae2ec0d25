// FLUX: 8 tokens of text, then an image of 16 by 24 tokens.
#include <array>
#include <cstdint>
#include <cstdio>
#include <posenc/multimodal/axial_rope.hpp>
#include <posenc/rope/rotate.hpp>
#include <vector>

int main() {
  const posenc::Rope rope =
      posenc::axial_rope({{.dim = 16}, {.dim = 56}, {.dim = 56}}, {.pairing = posenc::Pairing::interleaved}).value();

  std::vector<std::array<std::int32_t, 3>> coordinates(8, {0, 0, 0});
  for (std::int32_t row = 0; row < 16; ++row) {
    for (std::int32_t column = 0; column < 24; ++column) coordinates.push_back({0, row, column});
  }

  // Every block of every denoising step has the same angles, so make them once.
  posenc::Angles angles;
  posenc::Status status = rope.angles(coordinates, angles);

  std::vector<float> queries(coordinates.size() * 24 * 128, 1);
  std::vector<float> keys = queries;
  const posenc::Shape shape{.tokens = std::ssize(coordinates), .heads = 24, .dim = 128};
  const posenc::Heads<float> q(queries.data(), shape);
  const posenc::Heads<float> k(keys.data(), shape);
  if (status.ok()) status = posenc::rotate(angles, rope.layout(), q, k);
  std::fputs(status.message().c_str(), stderr);
  return status.ok() ? 0 : 1;
}

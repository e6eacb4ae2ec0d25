// Qwen3-VL with one image of 128 by 192 pixels: the tower, then prefill, then one step of decoding.
#include <array>
#include <cstdint>
#include <cstdio>
#include <posenc/adapters/read.hpp>
#include <posenc/multimodal/resize_grid.hpp>
#include <vector>

posenc::Status run_tower(const posenc::VisionTower& tower, const posenc::Grid& grid) {
  const std::int64_t patches = grid.rows * grid.columns;

  // The checkpoint's learned table, resized to this image. Its row for a patch is row * grid.columns + column.
  const std::int64_t trained = tower.table->grid.rows * tower.table->grid.columns;
  const std::vector<float> weights(static_cast<std::size_t>(trained * tower.width), 0.5F);
  std::vector<float> resized(static_cast<std::size_t>(patches * tower.width));
  const posenc::Heads<const float> table(weights.data(), {.tokens = trained, .dim = tower.width});
  const posenc::Heads<float> for_image(resized.data(), {.tokens = patches, .dim = tower.width});
  POSENC_TRY(posenc::resize_grid(table, tower.table->grid, for_image, grid, tower.table->resize));

  // In each layer of the tower.
  std::vector<float> queries(resized.size(), 1);
  const posenc::Heads<float> q(queries.data(), {.tokens = patches, .heads = 16, .dim = tower.head_dim});
  const posenc::Coordinates coordinates = tower.patch_coordinates(grid).value();
  for (const posenc::Rope& rope : tower.ropes) POSENC_TRY(rope.apply(coordinates, q));
  return {};
}

posenc::Status run_text_model(const posenc::ModelPositions& model, const posenc::Grid& grid) {
  // The tower merges 2 by 2 patches into a token. The markers around the image count as text.
  const std::int64_t merge = model.vision->patches.merge;
  const posenc::Image image{.rows = grid.rows / merge, .columns = grid.columns / merge};
  const std::vector<posenc::Segment> prompt{posenc::Text{5}, image, posenc::Text{7}};
  const auto [coordinates, next_position] = model.prompt_positions(prompt).value();

  // Prefill, in each layer.
  const posenc::Rope rope = model.layers[0].rope.for_length(coordinates.tokens()).value();
  std::vector<float> queries(static_cast<std::size_t>(coordinates.tokens() * 16 * 128), 1);
  const posenc::Heads<float> q(queries.data(), {.tokens = coordinates.tokens(), .heads = 16, .dim = 128});
  POSENC_TRY(rope.apply(coordinates, q));

  // With chunked prefill, fill a buffer of your own instead. This is tokens 16 to 23, as [3, 8].
  std::array<std::int32_t, 24> chunk{};
  POSENC_TRY(model.prompt_positions(prompt, {.first = 16, .count = 8}, chunk));

  // Generated token k is at next_position + k. One coordinate stands for all three.
  POSENC_TRY(rope.apply(std::array{next_position}, q.slice_tokens(0, 1)));

  std::printf("token 12 is at (%g, %g, %g); %d tokens; decoding goes on at %g\n", coordinates.at(12, 0),
              coordinates.at(12, 1), coordinates.at(12, 2), static_cast<int>(coordinates.tokens()), next_position);
  return {};
}

int main() {
  const posenc::ModelPositions model = posenc::read("qwen3-vl").value();
  const posenc::VisionTower& tower = model.vision.value();
  const posenc::Grid grid{.rows = 128 / tower.patch_size, .columns = 192 / tower.patch_size};
  posenc::Status status = run_tower(tower, grid);
  if (status.ok()) status = run_text_model(model, grid);
  std::fputs(status.message().c_str(), stderr);
  return status.ok() ? 0 : 1;
}

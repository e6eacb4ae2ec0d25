// The call that check_checkpoints.py makes.
#include <cstdint>
#include <cstdio>
#include <posenc/adapters/hugging_face.hpp>
#include <posenc/multimodal/resize_grid.hpp>

// Resizes a packed table of floats as the tower of this config.json does, and returns whether that succeeded.
extern "C" bool resize_tower_table(const char* config, const float* table, std::int64_t table_rows, float* resized,
                                   std::int64_t resized_rows, std::int64_t rows, std::int64_t columns) {
  const posenc::VisionTower tower = posenc::hugging_face::read_file(config).value().vision.value();
  const posenc::Heads<const float> source(table, {.tokens = table_rows, .dim = tower.width});
  const posenc::Heads<float> destination(resized, {.tokens = resized_rows, .dim = tower.width});
  const posenc::Status status =
      posenc::resize_grid(source, tower.table->grid, destination, {rows, columns}, tower.table->resize);
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.message().c_str());
  return status.ok();
}

// Shaw's two terms, around the softmax of one head of one query.
#include <cmath>
#include <cstdio>
#include <posenc/relative/shaw.hpp>
#include <vector>

int main() {
  // In place of the checkpoint's tables: rows for the distances -2 or less, -1, 0, and 1 or more.
  const std::vector<float> key_rows{-2, 0, 0, 0, -1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0};
  const std::vector<float> value_rows{1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1};
  const posenc::Heads<const float> key_table(key_rows.data(), {.tokens = 4, .dim = 4});
  const posenc::Heads<const float> value_table(value_rows.data(), {.tokens = 4, .dim = 4});

  std::vector<float> query(4, 1.0F);
  std::vector<float> tile(6);
  std::vector<float> result(4);
  const posenc::Heads<float> q(query.data(), {.tokens = 1, .dim = 4});
  const posenc::Heads<float> scores(tile.data(), {.tokens = 1, .dim = 6});
  const posenc::Heads<float> output(result.data(), {.tokens = 1, .dim = 4});
  const posenc::Range queries{.first = 3, .count = 1};
  const posenc::Range keys{.first = 0, .count = 6};
  const auto softmax = [](std::vector<float>& row) {
    float sum = 0;
    for (float& score : row) sum += score = std::exp(score);
    for (float& score : row) score /= sum;
  };

  const posenc::Shaw on_keys = posenc::Shaw::create(key_table, {.left = 2, .right = 1, .scale = 0.5}).value();
  const posenc::Shaw on_values = posenc::Shaw::create(value_table, {.left = 2, .right = 1}).value();
  posenc::Status status = on_keys.add_key_term(queries, keys, q, scores);
  softmax(tile);
  if (status.ok()) status = on_values.add_value_term(queries, keys, scores, output);

  if (!status.ok()) std::puts(status.message().c_str());
  std::printf("attention by row: %.3f %.3f %.3f %.3f\n", result[0], result[1], result[2], result[3]);
  return status.ok() ? 0 : 1;
}

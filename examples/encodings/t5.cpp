// The bias of T5's encoder, on all heads of scores that are stored head by head.
#include <cstdio>
#include <posenc/relative/bucket_bias.hpp>
#include <vector>

int main() {
  std::vector<float> weights;  // In place of the checkpoint's table: each value is the number of its bucket.
  for (int bucket = 0; bucket < 32; ++bucket) weights.insert(weights.end(), 8, static_cast<float>(bucket));
  std::vector<float> tile(288);  // The engine's scores: 8 heads of 6 queries by 6 keys.

  const posenc::Heads<const float> table(weights.data(), {.tokens = 32, .dim = 8});
  const auto bias = posenc::BucketBias::create(table, {.buckets = 32, .max_distance = 128, .bidirectional = true});
  const posenc::Range tokens{.first = 0, .count = 6};
  const posenc::Shape by_head{.tokens = 6, .heads = 8, .dim = 6, .token_stride = 6, .head_stride = 36};
  const posenc::Status status = bias.value().add(tokens, tokens, posenc::Heads<float>(tile.data(), by_head));

  if (!status.ok()) std::puts(status.message().c_str());
  for (std::size_t i = 0; i < 36; ++i) std::printf("%3g%s", tile[i], i % 6 == 5 ? "\n" : "");
  return status.ok() ? 0 : 1;
}

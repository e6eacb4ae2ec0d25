// BLOOM's bias, on one tile of one head, a million tokens into a sequence.
#include <cstdio>
#include <posenc/relative/alibi.hpp>
#include <vector>

int main() {
  std::vector<float> tile(32);  // The engine's scores: 4 queries by 8 keys.

  const posenc::Alibi alibi = posenc::Alibi::create({.heads = 16, .form = posenc::AlibiForm::causal}).value();
  const posenc::Range queries{.first = 1000004, .count = 4};
  const posenc::Range keys{.first = 1000000, .count = 8};
  const posenc::Heads<float> scores(tile.data(), {.tokens = queries.count, .dim = keys.count});
  const posenc::Status status = alibi.add(queries, keys, scores, /*first_head=*/1);

  if (!status.ok()) std::puts(status.message().c_str());
  for (std::size_t i = 0; i < tile.size(); ++i) std::printf("%6.1f%s", tile[i], i % 8 == 7 ? "\n" : "");
  return status.ok() ? 0 : 1;
}

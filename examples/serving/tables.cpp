// A cos/sin table for a GPU kernel, and a rotation by such a table.
#include <posenc/posenc.hpp>

#include "check.hpp"

int main() {
  const posenc::Rope rope = posenc::Rope::create({.dim = 64}).value();
  const std::vector<std::int64_t> position_ids{4095, 7, 7};
  std::vector<float> queries = activations(192);
  std::vector<float> direct = queries;
  const posenc::Heads<float> q(queries.data(), {.tokens = 3, .dim = 64});

  std::vector<float> memory(std::size_t{4096} * 64);
  const auto table = posenc::CosSinTable<float>::concatenated(memory.data(), 4096, rope.dim());
  check(posenc::export_table(rope, posenc::Range{.first = 0, .count = 4096}, table));
  check(posenc::rotate(table, position_ids, rope.layout(), q));

  check(rope.apply(position_ids, posenc::Heads<float>(direct.data(), {.tokens = 3, .dim = 64})));
  return report("the table against apply", queries, direct, 0);
}

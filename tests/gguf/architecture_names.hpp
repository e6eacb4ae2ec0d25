#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "posenc/models/gguf/architectures.hpp"

namespace posenc::testing {

// Every architecture that posenc reads. One that two lists have, by mistake, stands twice.
inline std::vector<std::string> gguf_architectures() {
  namespace table = detail::gguf::table;
  std::vector<std::string> names;
  for (const auto& row : table::architectures) names.emplace_back(row.name);
  for (const detail::Family& family : detail::table::transformers_families) {
    const bool has_row = detail::find_row<detail::gguf::Architecture>(table::architectures, family.gguf) != nullptr;
    if (!family.gguf.empty() && !has_row) names.emplace_back(family.gguf);
  }
  for (const std::string_view words : {table::in_halves, table::in_pairs, table::made_pairs}) {
    detail::any_word(words, [&names](std::string_view name) { return names.emplace_back(name).empty(); });
  }
  return names;
}

}  // namespace posenc::testing

// What posenc::diff finds.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "posenc/models/diff/words.hpp"

namespace posenc {

struct Difference {
  /// What differs, such as "frequencies", "magnitude", "pairing" or "indexer pairing".
  std::string subject{};
  /// The layers in which it differs in this way, rising. Empty if it is not a matter of layers.
  std::vector<std::int64_t> layers{};
  /// How it differs. The models are called A and B.
  std::string message{};
};

struct ModelDiff {
  std::vector<Difference> differences{};
  /// What is not the same but changes no rotation, such as the configured window.
  std::vector<Difference> notes{};

  [[nodiscard]] bool same() const noexcept { return differences.empty(); }

  /// The verdict, then a line for each difference and each note.
  [[nodiscard]] std::string text() const {
    const auto is_gap = [](const Difference& note) { return note.message.starts_with("not compared"); };
    const std::string scope = std::ranges::any_of(notes, is_gap) ? ", in what was compared" : "";
    std::string lines = same() ? "A and B encode positions alike" + scope + ".\n" : "A and B differ.\n";
    for (const std::vector<Difference>* list : {&differences, &notes}) {
      for (const Difference& entry : *list) {
        lines += (list == &notes ? "note: " : "  ") + entry.subject +
                 (entry.layers.empty() ? "" : " of " + detail::words::listed("layer", entry.layers)) + ": " +
                 entry.message + "\n";
      }
    }
    return lines;
  }
};

}  // namespace posenc

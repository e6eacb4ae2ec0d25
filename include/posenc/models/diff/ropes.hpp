// Compares what two Ropes do to a head, at every length. Not public.
#pragma once

#include <algorithm>
#include <set>

#include "posenc/models/diff/words.hpp"

namespace posenc::detail::comparison {

// GGUF stores float32, and its converter computes Llama 3's divisors in float32, which loses six more bits.
inline constexpr double tolerance = 1e-5;
// A pair this slow does not move at any position. GGUF stops one with a divisor of 1e30, where others write 0.
inline constexpr double still = 1e-20;

inline bool is_close(double a, double b) { return std::abs(a - b) <= tolerance * std::fmax(std::abs(a), std::abs(b)); }

inline std::string a_and_b(const std::string& a, const std::string& b) { return a + " in A, but " + b + " in B"; }

inline std::string a_and_b(double a, double b) { return a_and_b(words::number(a), words::number(b)); }

// Each side of the first few changes of mapping, then every doubling: a dynamic scaling changes with each token.
inline std::set<std::int64_t> telling_lengths(const Rope& a, const Rope& b) {
  std::set<std::int64_t> lengths{1};
  for (const Rope* rope : {&a, &b}) {
    std::optional<std::int64_t> change = rope->next_change(1);
    for (std::int64_t length = change.value_or(max_position); length < max_position; length *= 2) {
      lengths.insert(length);
    }
    for (int step = 0; step < 4 && change; ++step, change = rope->next_change(*change)) {
      lengths.insert({*change - 1, *change});
    }
  }
  return lengths;
}

// Empty if they agree. Both have as many pairs.
inline std::string frequency_difference(std::vector<double> a, std::vector<double> b) {
  for (std::vector<double>* frequencies : {&a, &b}) {
    for (double& frequency : *frequencies) frequency = std::abs(frequency) < still ? 0 : frequency;
  }
  std::vector<std::int64_t> pairs;
  std::size_t worst = 0;
  double worst_gap = 0;
  for (std::size_t pair = 0; pair < a.size(); ++pair) {
    if (is_close(a[pair], b[pair])) continue;
    pairs.push_back(static_cast<std::int64_t>(pair));
    const double gap = std::abs(a[pair] - b[pair]) / std::fmax(std::abs(a[pair]), std::abs(b[pair]));
    if (gap <= worst_gap * (1 + tolerance)) continue;
    worst = pair;
    worst_gap = gap;
  }
  if (pairs.empty()) return {};
  const std::string text =
      (pairs.size() > 1 ? words::listed("pair", pairs) + " differ; pair " : "pair ") + std::to_string(worst) + " ";
  if (a[worst] == 0 || b[worst] == 0) return text + "rotates only in " + (a[worst] == 0 ? "B" : "A");
  const double ratio = b[worst] / a[worst];
  if (ratio < 0) return text + "rotates the other way in B";
  return text + "is " + words::number(std::fmax(ratio, 1 / ratio)) + " times as " + (ratio > 1 ? "fast" : "slow") +
         " in B";
}

// Each is empty if the two agree, and else tells of the shortest length at which they do not.
struct RopeDifference {
  std::string frequencies{};
  std::string magnitude{};
  std::string axes{};
};

inline Result<RopeDifference> compare_ropes(const Rope& a, const Rope& b) {
  RopeDifference found;
  const std::set<std::int64_t> lengths = telling_lengths(a, b);
  for (const std::int64_t length : lengths) {
    const Result<Rope> pinned_a = a.for_length(length);
    const Result<Rope> pinned_b = b.for_length(length);
    if (!pinned_a.ok()) return Error{"A, at a length of " + words::count(length) + ": " + pinned_a.message()};
    if (!pinned_b.ok()) return Error{"B, at a length of " + words::count(length) + ": " + pinned_b.message()};
    const Frequencies& of_a = pinned_a.value().frequencies();
    const Frequencies& of_b = pinned_b.value().frequencies();
    const std::string when = length > 1           ? "first at a length of " + words::count(length) + ", "
                             : lengths.size() > 1 ? "even in short sequences, "
                                                  : "";
    if (found.frequencies.empty() && a.dim() == b.dim()) {
      const std::string text = frequency_difference(of_a.values, of_b.values);
      if (!text.empty()) found.frequencies = when + text;
    }
    if (found.magnitude.empty() && !is_close(of_a.magnitude, of_b.magnitude)) {
      found.magnitude = when + a_and_b(of_a.magnitude, of_b.magnitude);
    }
  }
  const std::string axes_a = words::axes(a.axes());
  const std::string axes_b = words::axes(b.axes());
  if (axes_a != axes_b) found.axes = a_and_b("(" + axes_a + ")", "(" + axes_b + ")");
  return found;
}

}  // namespace posenc::detail::comparison

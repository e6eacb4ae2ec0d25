// Finds a kernel that keeps the angles of an earlier call with as many tokens. Not public.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "posenc/rope/rope.hpp"
#include "posenc/testing/detail/probe.hpp"
#include "posenc/testing/detail/rotation_model.hpp"
#include "posenc/testing/detail/unexplained.hpp"
#include "posenc/testing/detail/wording.hpp"

namespace posenc::detail::probing {

// A step of decoding and a prompt, each also moved. Then the prompt's inner tokens are reversed, an axis at a time, for
// a table that is kept while the first, the last or the highest position stays the same.
inline std::vector<std::vector<Coordinates>> calls_of_equal_size(const Rope& rope, std::int64_t last) {
  const std::int64_t shift = 1 + last / 64;
  std::vector<std::vector<Coordinates>> calls;
  for (const std::int64_t tokens : {std::int64_t{1}, (std::min)(last + 1, std::int64_t{19})}) {
    // A kernel may take the length of a dynamic scaling from the call.
    const bool may_move = last + 1 >= tokens + shift && rope.same_mapping(last + 1, last + 1 - shift);
    if (may_move) calls.push_back(consecutive_tokens(last - shift, tokens));
    calls.push_back(consecutive_tokens(last, tokens));
  }
  for (std::size_t axis = 0; axis < to_size(rope.axes().count) && last > 2; ++axis) {
    std::vector<Coordinates> tokens = calls.back();
    for (std::size_t at = 1; at < tokens.size() / 2; ++at)
      std::swap(tokens[at][axis], tokens[tokens.size() - 1 - at][axis]);
    calls.push_back(std::move(tokens));
  }
  return calls;
}

// For a kernel that has so far rotated as `model` does. Under a measured model, which may hold
// for the earlier calls only, no other mismatch is a new fault.
inline std::optional<std::string> stale_table_fault(Prober& prober, const Rope& rope, const RotationModel& model,
                                                    std::int64_t last, bool is_measured) {
  const double leeway = is_measured ? 2 : 1;  // What was measured has its own error.
  const std::vector<std::vector<Coordinates>> calls = calls_of_equal_size(rope, last);
  for (const std::vector<Coordinates>& tokens : calls) {
    const ProbeCall probe = prober.run_probe("", tokens);
    const Mismatch mismatch = compare(prober, probe, tokens, HeadsToCompare::all, model, leeway);
    if (mismatch.count == 0) continue;
    const bool is_stale = std::any_of(calls.begin(), calls.end(), [&](const std::vector<Coordinates>& other) {
      return other.size() == tokens.size() &&
             compare(prober, probe, other, HeadsToCompare::all, model, leeway).count == 0;
    });
    if (is_measured && !is_stale) continue;
    return words(
        "{}in a further call of {} token{}, {}",
        {is_stale ? "the table is stale: the kernel keeps the angles of an earlier call with as many tokens; " : "",
         tokens.size(), tokens.size() == 1 ? "" : "s", describe_mismatch(prober, {probe}, {mismatch}, {})});
  }
  return std::nullopt;
}

}  // namespace posenc::detail::probing

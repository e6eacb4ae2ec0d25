// Describes what no rotation accounts for: where it is wrong, and the cause if it is a common one. Not public.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "posenc/testing/detail/pair_response.hpp"
#include "posenc/testing/detail/probe.hpp"
#include "posenc/testing/detail/rotation_model.hpp"
#include "posenc/testing/detail/wording.hpp"

namespace posenc::detail::probing {

// For a kernel that does no work at all.
inline std::optional<std::string> idle_cause(const Prober& prober, const ProbeCall& probe) {
  const auto all_are = [&](float value) {
    return std::all_of(probe.output.begin(), probe.output.end(), [&](float own) { return own == value; });
  };
  if (all_are(0)) return "the kernel writes only zeros";
  if (all_are(not_finite)) return "the kernel writes only NaN or infinity";
  for (std::size_t row = 0; row < probe.tokens.size() * prober.heads; ++row) {
    const float* const input = prober.trial_input(row / prober.heads, row % prober.heads);
    if (!std::equal(input, input + prober.head_dim, &probe.output[row * prober.head_dim])) return std::nullopt;
  }
  return "the kernel writes nothing: its output is its input";
}

// For a kernel that rotates as `model` does, but takes each token for another.
inline std::optional<std::string> token_order_cause(const Prober& prober, const ProbeCall& probe,
                                                    const RotationModel& model) {
  const std::vector<Coordinates>& given = probe.tokens;
  const auto fits = [&](auto coordinate_of) {
    std::vector<Coordinates> taken(given.size());
    for (std::size_t token = 0; token < given.size(); ++token) {
      for (std::size_t axis = 0; axis < prober.axes; ++axis) taken[token][axis] = coordinate_of(token, axis);
    }
    return compare(prober, probe, taken, HeadsToCompare::typical, model, 2).count == 0;
  };
  using Index = std::size_t;
  if (fits([&](Index token, Index axis) { return given[token][axis]; })) return std::nullopt;
  if (fits([](Index token, Index /*axis*/) { return static_cast<std::int64_t>(token); })) {
    return "the kernel ignores the positions, and uses each token's index";
  }
  if (fits([&](Index token, Index axis) { return given[0][axis] + static_cast<std::int64_t>(token); })) {
    return "the kernel reads only the first position, and takes the others to follow it";
  }
  if (fits([&](Index /*token*/, Index axis) { return given[0][axis]; })) return "every token gets the first position";
  if (fits([&](Index token, Index axis) {
        return given[(token * prober.heads + prober.typical_head) % given.size()][axis];
      })) {
    return "the kernel takes the values for [heads, tokens, head_dim], not [tokens, heads, head_dim]";
  }
  if (fits([&](Index token, Index axis) {
        const Index index = token * prober.axes + axis;
        return given[index % given.size()][index / given.size()];
      })) {
    return "the kernel takes the positions for [tokens, axes], not [axes, tokens]";
  }
  return std::nullopt;
}

inline std::vector<std::size_t> nonzero(const std::vector<std::size_t>& counts) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < counts.size(); ++index) {
    if (counts[index] > 0) indices.push_back(index);
  }
  return indices;
}

// Which tokens are wrong: by their positions if the wrong ones are the highest, else by their places in the call.
inline std::string wrong_token_words(const Prober& prober, const ProbeCall& probe, const Mismatch& mismatch,
                                     const Response& response) {
  const std::vector<std::size_t> tokens = nonzero(mismatch.by_token);
  if (tokens.size() == probe.tokens.size()) return "at every position";
  const auto highest = [&](std::size_t token) {
    return *std::max_element(probe.tokens[token].data(), probe.tokens[token].data() + prober.axes);
  };
  std::int64_t first = max_position;
  std::int64_t last = 0;
  for (const std::size_t token : tokens) {
    first = (std::min)(first, highest(token));
    last = (std::max)(last, highest(token));
  }
  std::size_t between = 0;
  for (std::size_t token = 0; token < probe.tokens.size(); ++token) {
    between += highest(token) >= first && highest(token) <= last ? 1 : 0;
  }
  if (tokens.size() == 1 || between != tokens.size()) {
    return words("in {} of {}", {listed("token", tokens), probe.tokens.size()});
  }
  const std::optional<std::int64_t> twin = twin_position(response, first);
  return words("at the positions probed from {} to {}{}",
               {first, last, twin ? words(" (position {} rotates like position {})", {first, *twin}) : ""});
}

// Where the probes depart from a model, and the worst value. Some probe must.
inline std::string describe_mismatch(const Prober& prober, const std::vector<ProbeCall>& probes,
                                     const std::vector<Mismatch>& mismatches, const Response& response) {
  std::size_t first = 0;
  while (mismatches[first].count == 0) ++first;
  const ProbeCall& probe = probes[first];
  const Mismatch& mismatch = mismatches[first];
  std::string text = "values are wrong ";
  if (first > 0) text += words("in a call with {}, ", {probe.name});
  text += wrong_token_words(prober, probe, mismatch, response);
  if (const auto heads = nonzero(mismatch.by_head); heads.size() < prober.heads) {
    text += words(", in {} of {}", {listed("head", heads), prober.heads});
  }
  if (const auto channels = nonzero(mismatch.by_channel); channels.size() < prober.head_dim) {
    text += words(", in {}", {listed("channel", channels)});
  }

  const WrongValue& worst = mismatch.worst;
  std::string position = words("{}", {probe.tokens[worst.token][0]});
  for (std::size_t axis = 1; axis < prober.axes; ++axis) position += words("; {}", {probe.tokens[worst.token][axis]});
  return text + words("; the worst is at position {}, head {}, channel {}: {} (tolerance {})",
                      {prober.axes == 1 ? position : words("({})", {position}), worst.head, worst.channel,
                       worst.found == not_finite ? words("NaN or infinity, not {}", {worst.expected})
                                                 : contrast(worst.found, worst.expected),
                       number(worst.tolerance, 2)});
}

}  // namespace posenc::detail::probing

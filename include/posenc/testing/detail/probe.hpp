// The calls of the kernel under test, and the positions and values that they carry. Not public.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/seeded_random.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/status.hpp"
#include "posenc/testing/detail/rounding.hpp"
#include "posenc/testing/options.hpp"

namespace posenc::detail::probing {

using ErasedKernel = std::function<Status(std::span<const std::int64_t>, const Heads<float>&)>;
using Coordinates = std::array<std::int64_t, max_axes>;

// Stands for NaN and infinity in what the kernel wrote, so that all later arithmetic holds under -ffast-math.
inline constexpr float not_finite = 0x1p127F;

inline Coordinates on_every_axis(std::int64_t position) {
  Coordinates coordinates;
  coordinates.fill(position);
  return coordinates;
}

inline std::vector<Coordinates> consecutive_tokens(std::int64_t last, std::int64_t count) {
  std::vector<Coordinates> tokens;
  for (std::int64_t position = last + 1 - count; position <= last; ++position)
    tokens.push_back(on_every_axis(position));
  return tokens;
}

// Ascending. Each step at most doubles the position, so that the whole turns of an angle can be counted; the powers of
// two are where types and tables end; and the rest are spread over the whole length.
inline std::vector<std::int64_t> probe_positions(std::int64_t length, std::int64_t spread) {
  std::vector<std::int64_t> positions{length - 2, length - 1};
  for (std::int64_t position = 0; position <= 16; ++position) positions.push_back(position);
  for (std::int64_t power = 16; power <= length; power *= 2) {
    for (const std::int64_t step : {-1, 0, 1, 3}) positions.push_back(power + step);
    positions.push_back(power + power / 2 + 1);
  }
  SeededRandom random;
  for (std::int64_t part = 0; part < spread; ++part) {
    positions.push_back(part * length / spread + static_cast<std::int64_t>(random.below(to_size(length / spread + 1))));
    if (length <= 2 * spread) positions.insert(positions.end(), {2 * part, 2 * part + 1});
  }
  std::erase_if(positions, [&](std::int64_t position) { return position < 0 || position >= length; });
  std::sort(positions.begin(), positions.end());
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

// One call in which every head of every token has its own random values.
struct ProbeCall {
  const char* name = "";
  std::vector<Coordinates> tokens{};
  std::vector<float> output{};  // [tokens, heads, head_dim]
};

class Prober {
 public:
  Prober(const ErasedKernel& kernel, const DiagnoseOptions& options, std::int64_t axis_count)
      : heads(to_size(options.heads)), head_dim(to_size(options.head_dim)), axes(to_size(axis_count)), kernel_(kernel) {
    // Exact in the kernel's type, but in no narrower one; and large, since the tolerance is absolute.
    SeededRandom random;
    pool_.resize(distinct_heads + head_dim);
    for (float& value : pool_) {
      const double size = 0.5 + random.fraction() / 2;
      value = static_cast<float>(format_of(options.dtype).round(random.below(2) == 0 ? size : -size));
    }
  }

  [[nodiscard]] const float* trial_input(std::size_t token, std::size_t head) const {
    return &pool_[(token * heads + head) * 37 % distinct_heads];
  }

  ProbeCall run_probe(const char* name, std::vector<Coordinates> tokens) {
    std::vector<float> values(tokens.size() * heads * head_dim);
    for (std::size_t row = 0; row < tokens.size() * heads; ++row) {
      std::memcpy(&values[row * head_dim], trial_input(row / heads, row % heads), head_dim * sizeof(float));
    }
    call(tokens, values);
    tidy(values);
    return {name, std::move(tokens), std::move(values)};
  }

  // Gives row t of `rows`, [tokens, head_dim], to every head of token t, and returns the rows of the typical head.
  std::vector<float> measure(const std::vector<Coordinates>& tokens, std::vector<float> rows) {
    const std::vector<float> values = call_with_equal_heads(tokens, rows);
    for (std::size_t token = 0; token < tokens.size(); ++token) {
      std::copy_n(&values[(token * heads + typical_head) * head_dim], head_dim, &rows[token * head_dim]);
    }
    tidy(rows);
    return rows;
  }

  // Of the heads that the kernel changes, takes one that the most others agree with. A fault of a single head then does
  // not hide those of all heads.
  void choose_typical_head(std::int64_t last) {
    const std::vector<float> input(2 * head_dim, 1);
    const std::vector<float> values = call_with_equal_heads({on_every_axis(last / 2), on_every_axis(last)}, input);
    const auto is_alike = [&](std::size_t head, const float* other) {
      return std::memcmp(&values[head * head_dim], other, head_dim * sizeof(float)) == 0;
    };
    std::size_t most_votes = 0;
    for (std::size_t head = 0; head < (std::min)(heads, most_candidates); ++head) {
      if (is_alike(head, input.data())) continue;
      std::size_t votes = 0;
      for (std::size_t other = 0; other < heads; ++other) votes += is_alike(other, &values[head * head_dim]) ? 1 : 0;
      if (votes <= most_votes) continue;
      most_votes = votes;
      typical_head = head;
    }
  }

  const std::size_t heads;
  const std::size_t head_dim;
  const std::size_t axes;
  std::size_t typical_head = 0;

  // If not empty, the kernel writes channel channel_of_output[c] at c, and each call puts it back.
  std::vector<std::size_t> channel_of_output;

  Status failure;  // The first that the kernel returned. It is not called again.

 private:
  static constexpr std::size_t distinct_heads = 4093;
  static constexpr std::size_t most_candidates = 8;

  // The first and last tokens of a call are where loops go wrong, so spare ones stand there and are then dropped.
  std::vector<float> call_with_equal_heads(const std::vector<Coordinates>& tokens, const std::vector<float>& rows) {
    constexpr std::size_t spare_at_end = 7;
    std::vector<Coordinates> padded{tokens.front()};
    padded.insert(padded.end(), tokens.begin(), tokens.end());
    padded.insert(padded.end(), spare_at_end, tokens.back());
    std::vector<float> values(padded.size() * heads * head_dim);
    for (std::size_t row = 0; row < tokens.size() * heads; ++row) {
      std::copy_n(&rows[row / heads * head_dim], head_dim, &values[(heads + row) * head_dim]);
    }
    call(padded, values);
    values.erase(values.begin(), values.begin() + static_cast<std::ptrdiff_t>(heads * head_dim));
    return values;
  }

  void call(const std::vector<Coordinates>& tokens, std::vector<float>& values) {
    std::vector<std::int64_t> positions;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      for (const Coordinates& token : tokens) positions.push_back(token[axis]);
    }
    const Shape shape{.tokens = std::ssize(tokens),
                      .heads = static_cast<std::int64_t>(heads),
                      .dim = static_cast<std::int64_t>(head_dim)};
    if (failure.ok()) failure = kernel_(positions, Heads<float>(values.data(), shape));
  }

  void tidy(std::vector<float>& rows) const {
    for (float *value = rows.data(), *end = value + rows.size(); value != end; ++value) {
      std::uint32_t bits = 0;
      std::memcpy(&bits, value, sizeof bits);
      const volatile std::uint32_t opaque = bits;  // See absolute_bits.
      if ((opaque & 0x7F80'0000) == 0x7F80'0000) *value = not_finite;
    }
    for (std::size_t start = 0; !channel_of_output.empty() && start < rows.size(); start += head_dim) {
      const std::vector<float> written(&rows[start], &rows[start] + head_dim);
      for (std::size_t c = 0; c < head_dim; ++c) rows[start + channel_of_output[c]] = written[c];
    }
  }

  const ErasedKernel& kernel_;
  std::vector<float> pool_;
};

// Engines have separate paths for a batch, a prompt and a step of decoding, so there is a probe like each; the first
// has all of `positions`. Each holds the last position, from which a dynamic scaling may take the length.
inline std::vector<ProbeCall> run_probes(Prober& prober, const std::vector<std::int64_t>& positions) {
  const std::int64_t last = positions.back();
  std::vector<Coordinates> unordered(positions.size() + 2, on_every_axis(last));
  SeededRandom random;
  for (std::size_t axis = 0; axis < prober.axes; ++axis) {
    for (std::size_t token = 0; token < positions.size(); ++token) {
      unordered[token][axis] = positions[token];
      std::swap(unordered[token][axis], unordered[random.below(token + 1)][axis]);
    }
  }
  unordered.back() = unordered.front();
  if (unordered.size() % 2 == 0) unordered.push_back(on_every_axis(last / 2));  // So that every tile leaves a tail.

  std::vector<ProbeCall> probes;
  probes.push_back(prober.run_probe("unordered positions", std::move(unordered)));
  probes.push_back(prober.run_probe("consecutive positions", consecutive_tokens(last, last < 18 ? last + 1 : 19)));
  probes.push_back(prober.run_probe("a single token", {on_every_axis(last)}));
  return probes;
}

}  // namespace posenc::detail::probing

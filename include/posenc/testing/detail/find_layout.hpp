// Measures which channels a kernel mixes, and which axis each pair follows. Not public.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "posenc/core/layout.hpp"
#include "posenc/rope/rope.hpp"
#include "posenc/testing/detail/probe.hpp"
#include "posenc/testing/detail/rotation_model.hpp"
#include "posenc/testing/detail/wording.hpp"

namespace posenc::detail::probing {

// For each bit of a channel's index, one head has ones where that bit is set, and another where it is clear. Which of
// them reach an output spells the index of its source, so a head of n channels takes 2 log2(n) tokens and not n.
class ChannelCodes {
 public:
  ChannelCodes(Prober& prober, std::int64_t last)
      : width_(prober.head_dim), bits_(static_cast<std::size_t>(std::bit_width(width_ - 1))) {
    std::vector<Coordinates> tokens;
    std::vector<float> rows;
    for (const std::int64_t position : {std::int64_t{0}, std::int64_t{1}, std::int64_t{37}, std::int64_t{1000}, last}) {
      tokens.resize(tokens.size() + 2 * bits_ + 1, on_every_axis((std::min)(position, last)));
      ++positions_;
      rows.resize(tokens.size() * width_);  // The last head stays zero, and shows what is there without any input.
      float* value = &rows[rows.size() - (2 * bits_ + 1) * width_];
      for (std::size_t code = 0; code < 2 * bits_; ++code) {
        for (std::size_t c = 0; c < width_; ++c) *value++ = (c >> (code / 2) & 1) == code % 2 ? 1 : 0;
      }
    }
    output_ = prober.measure(tokens, std::move(rows));
  }

  // The other channel that reaches `channel`, read where it is strongest.
  [[nodiscard]] std::optional<std::size_t> partner(std::size_t channel) const {
    std::optional<std::size_t> found;
    double strongest = 0;
    for (std::size_t position = 0; position < positions_; ++position) {
      const auto without_own = [&](std::size_t bit) {
        return std::abs(response(position, bit, (~channel >> bit) & 1, channel));
      };
      double strength = 0;
      for (std::size_t bit = 0; bit < bits_; ++bit) strength = std::fmax(strength, without_own(bit));
      if (strength <= strongest || strength >= not_finite / 2) continue;
      std::size_t other = channel;
      bool clear = true;
      for (std::size_t bit = 0; bit < bits_; ++bit) {
        const double share = without_own(bit) / strength;
        clear = clear && (share < 0.1 || share > 0.9);
        if (share > 0.5) other ^= std::size_t{1} << bit;
      }
      strongest = strength;
      found = clear && other < width_ ? std::optional(other) : std::nullopt;
    }
    return found;
  }

  // The source of each output, if at position 0 the kernel only moves the channels about; else empty.
  [[nodiscard]] std::vector<std::size_t> reordering() const {
    std::vector<std::size_t> sources(width_);
    std::vector<bool> taken(width_);
    for (std::size_t channel = 0; channel < width_; ++channel) {
      for (std::size_t bit = 0; bit < bits_; ++bit) {
        const double clear = response(0, bit, 0, channel);
        const double set = response(0, bit, 1, channel);
        if (std::fmax(clear, set) <= 0 || std::fmin(clear, set) != 0) return {};
        if (set > 0) sources[channel] |= std::size_t{1} << bit;
      }
      if (sources[channel] >= width_ || taken[sources[channel]]) return {};
      taken[sources[channel]] = true;
    }
    if (std::is_sorted(sources.begin(), sources.end())) sources.clear();
    return sources;
  }

 private:
  [[nodiscard]] double response(std::size_t position, std::size_t bit, std::size_t value, std::size_t channel) const {
    const float* const column = &output_[position * (2 * bits_ + 1) * width_ + channel];
    return static_cast<double>(column[(2 * bit + value) * width_]) - column[2 * bits_ * width_];
  }

  std::size_t width_;
  std::size_t bits_;
  std::size_t positions_ = 0;
  std::vector<float> output_;
};

// In order of their first channels. Empty if most channels do not agree with their partners, which is what noise gives.
inline std::vector<ChannelPair> mixed_pairs(const ChannelCodes& codes, std::size_t width) {
  std::vector<std::optional<std::size_t>> partners(width);
  for (std::size_t channel = 0; channel < width; ++channel) partners[channel] = codes.partner(channel);
  std::vector<ChannelPair> pairs;
  std::size_t mutual = 0;
  std::size_t one_way = 0;
  std::vector<bool> taken(width);
  for (std::size_t channel = 0; channel < width; ++channel) {
    if (!partners[channel]) continue;
    const std::size_t other = *partners[channel];
    ++(partners[other] == channel ? mutual : one_way);
    if (taken[channel] || taken[other] || partners[other].value_or(channel) != channel) continue;
    taken[channel] = taken[other] = true;
    pairs.push_back({(std::min)(channel, other), (std::max)(channel, other)});
  }
  if (mutual < one_way) pairs.clear();
  std::sort(pairs.begin(), pairs.end(), [](const ChannelPair& a, const ChannelPair& b) { return a.first < b.first; });
  return pairs;
}

// A run of channels in one of the two pairings.
struct RotatedRun {
  Pairing pairing = Pairing::half;
  std::size_t start = 0;
  std::size_t width = 0;

  [[nodiscard]] std::vector<ChannelPair> pairs() const { return channel_pairs(pairing, start, width); }

  [[nodiscard]] bool holds(const ChannelPair& pair) const {
    if (pair.first < start || pair.second >= start + width) return false;
    if (pairing == Pairing::half) return pair.second - pair.first == width / 2;
    return pair.second == pair.first + 1 && (pair.first - start) % 2 == 0;
  }
};

inline RotatedRun expected_run(const Rope& rope, std::size_t head_dim) {
  const std::size_t width = to_size(rope.dim());
  return {rope.layout().pairing, rope.layout().placement == Placement::back ? head_dim - width : 0, width};
}

// The run nearest to the Rope's that accounts for `mixed`. A pair that stands still mixes nothing, so the run may be
// wider than what was seen.
inline std::optional<RotatedRun> find_run(const std::vector<ChannelPair>& mixed, const Rope& rope, std::size_t head_dim,
                                          std::int64_t last) {
  const RotatedRun expected = expected_run(rope, head_dim);
  if (mixed.empty()) return expected;
  const auto holds_all = [&](const RotatedRun& run) {
    return run.start + run.width <= head_dim &&
           std::all_of(mixed.begin(), mixed.end(), [&](const ChannelPair& pair) { return run.holds(pair); });
  };
  // Whether pairs at an end should have moved, even in f16, and did not. Half-split pairs show the width themselves.
  const auto lacks_an_end = [&](const RotatedRun& run) {
    const bool interleaved = run.pairing == Pairing::interleaved;
    for (std::size_t pair = 0; pair < run.width / 2; ++pair) {
      const std::size_t first = run.start + (interleaved ? 2 * pair : pair);
      const bool outside = first < mixed.front().first || (interleaved && first > mixed.back().first);
      const double frequency = std::abs(rope.frequencies().values[pair]);
      if (outside && frequency > 1e-7 && frequency * static_cast<double>(last) > 1e-4) return true;
    }
    return false;
  };
  const Pairing opposite = expected.pairing == Pairing::half ? Pairing::interleaved : Pairing::half;
  const std::size_t start = mixed.front().first;
  for (const Pairing pairing : {expected.pairing, opposite}) {
    for (const std::size_t from : {expected.start, start}) {
      const RotatedRun run{pairing, from, expected.width};
      if (holds_all(run) && !lacks_an_end(run)) return run;
    }
  }
  for (const Pairing pairing : {expected.pairing, opposite}) {
    const std::size_t width =
        pairing == Pairing::half ? 2 * (mixed.front().second - start) : mixed.back().second + 1 - start;
    if (const RotatedRun run{pairing, start, width}; holds_all(run)) return run;
  }
  return holds_all(expected) ? std::optional(expected) : std::nullopt;
}

inline void report_run(const RotatedRun& found, const RotatedRun& expected, std::vector<Fault>& faults) {
  if (found.pairing != expected.pairing && found.width > 2 && expected.width > 2) {
    add_fault(faults, FaultKind::layout,
              found.pairing == Pairing::half ? "pairs are half-split, not interleaved"
                                             : "pairs are interleaved, not half-split");
  }
  if (found.start == expected.start && found.width == expected.width) return;
  const auto channels = [](const RotatedRun& run) {
    return run.width == 0 ? "none" : words("the {} from {} to {}", {run.width, run.start, run.start + run.width - 1});
  };
  add_fault(faults, FaultKind::layout,
            words("the channels that rotate are {}; they should be {}", {channels(found), channels(expected)}));
}

// The pairs that the kernel rotates.
inline std::vector<ChannelPair> find_pairs(const ChannelCodes& codes, const Rope& rope, std::size_t head_dim,
                                           std::int64_t last, std::vector<Fault>& faults) {
  std::vector<ChannelPair> mixed = mixed_pairs(codes, head_dim);
  const RotatedRun expected = expected_run(rope, head_dim);
  if (const std::optional<RotatedRun> run = find_run(mixed, rope, head_dim, last)) {
    report_run(*run, expected, faults);
    return run->pairs();
  }
  const auto stray = std::find_if(mixed.begin(), mixed.end(), [&](const auto& pair) { return !expected.holds(pair); });

  add_fault(faults, FaultKind::layout,
            words("pairs are neither half-split nor interleaved: channel {} rotates with channel {}",
                  {stray->first, stray->second}));
  return mixed;
}

// Moves one coordinate at a time, and gives each pair of `model` the axis that moves it most.
inline void find_axes(Prober& prober, std::int64_t last, RotationModel& model) {
  std::vector<Coordinates> tokens{on_every_axis(last), on_every_axis(0)};
  std::vector<std::size_t> moved_axis(tokens.size());
  for (std::size_t axis = 0; axis < prober.axes; ++axis) {
    for (const std::int64_t position : {std::int64_t{3}, std::int64_t{1000}, last / 3, last}) {
      tokens.emplace_back(on_every_axis(0))[axis] = (std::min)(position, last);
      moved_axis.push_back(axis);
    }
  }
  const std::size_t width = prober.head_dim;
  const std::vector<float> output = prober.measure(tokens, std::vector<float>(tokens.size() * width, 1));
  for (PairModel& pair : model.pairs) {
    double most = pair.magnitude * model.value_error / 2;
    for (std::size_t token = 2; token < tokens.size(); ++token) {
      const auto change = [&](std::size_t c) { return double{output[token * width + c]} - output[width + c]; };
      const double distance = std::hypot(change(pair.channels.first), change(pair.channels.second));
      if (distance <= most || distance >= not_finite / 2) continue;
      most = distance;
      pair.axis = moved_axis[token];
    }
  }
}

inline void report_axes(const RotationModel& model, const std::vector<ExpectedPair>& expected,
                        std::vector<Fault>& faults) {
  constexpr std::size_t most_shown = 64;
  std::vector<std::size_t> strays;
  std::string found_axes;
  std::string expected_axes;
  for (std::size_t pair = 0; pair < expected.size(); ++pair) {
    if (model.pairs[pair].axis != expected[pair].axis) strays.push_back(pair);
    if (pair >= most_shown) continue;
    found_axes += std::to_string(model.pairs[pair].axis);
    expected_axes += std::to_string(expected[pair].axis);
  }
  if (strays.empty()) return;
  add_fault(faults, FaultKind::layout,
            words("the axis is wrong in {}: from pair 0 on, the axes are {}, not {}",
                  {listed("pair", strays), found_axes, expected_axes}));
}

}  // namespace posenc::detail::probing

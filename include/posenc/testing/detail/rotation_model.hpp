// A rotation, right or wrong, as plain data; and where a probe departs from it. Not public.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "posenc/core/layout.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/testing/detail/probe.hpp"
#include "posenc/testing/detail/rounding.hpp"

namespace posenc::detail::probing {

inline constexpr double unbounded = 1e300;

using Offsets = std::array<double, max_axes>;

// What becomes of a position before it meets the frequency.
struct PositionMap {
  Offsets offsets{};
  const FloatFormat* format = nullptr;  // That it passes through.
  bool truncates = false;
  bool rounds_before_offset = false;
  double step = 1;  // It is rounded down to a multiple of this, as integer division does.

  // Outside of these nothing is predicted: the position has left the kernel's table, or overflowed.
  double least = -unbounded;
  double end = unbounded;

  [[nodiscard]] std::optional<double> operator()(std::int64_t position, std::size_t axis) const {
    const double moved = static_cast<double>(position) + offsets[axis];
    if (moved < least || moved >= end) return std::nullopt;
    if (format == nullptr) return step == 1 ? moved : step * std::floor(moved / step);
    if (std::fmax(std::abs(moved), static_cast<double>(position)) >= format->largest) return std::nullopt;
    if (rounds_before_offset) return format->round(static_cast<double>(position), truncates) + offsets[axis];
    return format->round(moved, truncates);
  }
};

struct ChannelPair {
  std::size_t first = 0;
  std::size_t second = 0;

  friend bool operator==(const ChannelPair&, const ChannelPair&) = default;
};

inline std::vector<ChannelPair> channel_pairs(Pairing pairing, std::size_t start, std::size_t width) {
  std::vector<ChannelPair> pairs;
  pairs.reserve(width / 2);
  for (std::size_t pair = 0; pair < width / 2; ++pair) {
    pairs.push_back(pairing == Pairing::half ? ChannelPair{start + pair, start + pair + width / 2}
                                             : ChannelPair{start + 2 * pair, start + 2 * pair + 1});
  }
  return pairs;
}

struct PairModel {
  ChannelPair channels{};
  std::size_t axis = 0;
  double magnitude = 1;
  double frequency = 0;
  double drift = 0;  // The error that its angle may have, in radians per token.
};

struct RotationModel {
  std::vector<PairModel> pairs{};
  PositionMap positions{};
  double unrotated_gain = 1;
  double value_error = 0;
};

inline RotationModel make_model(const std::vector<ChannelPair>& channels, const std::vector<ExpectedPair>& expected,
                                double magnitude, const DiagnoseOptions& options) {
  RotationModel model{.value_error = format_of(options.dtype).value_error()};
  for (std::size_t i = 0; i < channels.size(); ++i) {
    const double drift = expected[i].drift(options.exact_angles ? float64 : float32, expected[i].frequency);
    model.pairs.push_back({channels[i], expected[i].axis, magnitude, expected[i].frequency, drift});
  }
  return model;
}

struct WrongValue {
  std::size_t token = 0;
  std::size_t head = 0;
  std::size_t channel = 0;
  double found = 0;
  double expected = 0;
  double tolerance = 0;

  [[nodiscard]] double error() const { return std::abs(found - expected); }
};

// How many values of a probe are beyond the tolerance: in all, and in each token, head and channel.
struct Mismatch {
  std::size_t count = 0;
  std::vector<std::size_t> by_token{};
  std::vector<std::size_t> by_head{};
  std::vector<std::size_t> by_channel{};
  WrongValue worst{};
};

// Output channel c of a token is own * x[c] + cross * x[partner].
struct ChannelRule {
  std::size_t partner = 0;
  double own = 0;
  double cross = 0;
  double tolerance = 0;
};

inline void set_pair_rules(const RotationModel& model, const Coordinates& token, double leeway, ChannelRule* rules) {
  std::array<std::optional<double>, max_axes> mapped;
  for (std::size_t axis = 0; axis < mapped.size(); ++axis) mapped[axis] = model.positions(token[axis], axis);
  for (const PairModel& pair : model.pairs) {
    const std::optional<double>& known = mapped[pair.axis];
    const double position = known ? *known : 0;
    const double cos = pair.magnitude * std::cos(position * pair.frequency);
    const double sin = pair.magnitude * std::sin(position * pair.frequency);
    const double tolerance =
        known ? leeway * value_tolerance(pair.magnitude, model.value_error, std::abs(position) * pair.drift)
              : unbounded;
    rules[pair.channels.first] = {pair.channels.second, cos, -sin, tolerance};
    rules[pair.channels.second] = {pair.channels.first, cos, sin, tolerance};
  }
}

enum class HeadsToCompare : std::uint8_t { all, typical };

// Judges the probe as if the tokens were at `tokens`. `leeway` multiplies the tolerance.
inline Mismatch compare(const Prober& prober, const ProbeCall& probe, const std::vector<Coordinates>& tokens,
                        HeadsToCompare which, const RotationModel& model, double leeway) {
  const std::size_t first_head = which == HeadsToCompare::all ? 0 : prober.typical_head;
  const std::size_t end_head = which == HeadsToCompare::all ? prober.heads : first_head + 1;
  const std::size_t width = prober.head_dim;
  Mismatch mismatch;
  mismatch.by_token.resize(tokens.size());
  mismatch.by_head.resize(prober.heads);
  mismatch.by_channel.resize(width);
  const double unrotated_tolerance = leeway * value_tolerance(std::abs(model.unrotated_gain), model.value_error, 0);
  std::vector<ChannelRule> rules(width, {0, model.unrotated_gain, 0, unrotated_tolerance});

  // Plain pointers and no calls, since unit tests are often built without optimisation.
  std::size_t* const by_channel = mismatch.by_channel.data();
  double worst = 0;
  for (std::size_t token = 0; token < tokens.size(); ++token) {
    set_pair_rules(model, tokens[token], leeway, rules.data());
    for (std::size_t head = first_head; head < end_head; ++head) {
      const float* const x = prober.trial_input(token, head);
      const float* const y = &probe.output[(token * prober.heads + head) * width];
      const ChannelRule* rule = rules.data();
      std::size_t wrong = 0;
      for (std::size_t c = 0; c < width; ++c, ++rule) {
        const double expected = rule->own * x[c] + rule->cross * x[rule->partner];
        const double error = y[c] > expected ? y[c] - expected : expected - y[c];
        if (error <= rule->tolerance) continue;
        ++wrong;
        ++by_channel[c];
        if (error <= worst) continue;
        worst = error;
        mismatch.worst = {token, head, c, y[c], expected, rule->tolerance};
      }
      mismatch.count += wrong;
      mismatch.by_token[token] += wrong;
      mismatch.by_head[head] += wrong;
    }
  }
  return mismatch;
}

inline std::vector<Mismatch> compare_all(const Prober& prober, const std::vector<ProbeCall>& probes,
                                         const RotationModel& model, double leeway) {
  std::vector<Mismatch> mismatches;
  mismatches.reserve(probes.size());
  for (const ProbeCall& probe : probes)
    mismatches.push_back(compare(prober, probe, probe.tokens, HeadsToCompare::all, model, leeway));
  return mismatches;
}

inline std::size_t wrong_tokens(const std::vector<Mismatch>& mismatches) {
  std::size_t count = 0;
  for (const Mismatch& mismatch : mismatches) {
    for (const std::size_t wrong : mismatch.by_token) count += wrong > 0 ? 1 : 0;
  }
  return count;
}

}  // namespace posenc::detail::probing

// Measures the 2 x 2 matrix that a kernel applies to each pair, and from it the magnitude and the noise. Not public.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "posenc/testing/detail/probe.hpp"
#include "posenc/testing/detail/rotation_model.hpp"
#include "posenc/testing/detail/rounding.hpp"
#include "posenc/testing/detail/wording.hpp"

namespace posenc::detail::probing {

// (x, y) becomes (xx * x + xy * y, yx * x + yy * y). That is a rotation by `angle` times `radius`, plus a reflection
// times `skew`.
struct PairSample {
  float xx = 0, xy = 0, yx = 0, yy = 0;
  double angle = 0;
  double radius = 0;  // 0 if a value is not finite.
  double skew = 0;

  [[nodiscard]] bool is_rotation(double error) const { return radius > 0 && skew <= error * radius; }
};

inline constexpr std::size_t lowest_positions = 21;

struct PairResponse {
  std::vector<PairSample> samples{};  // One per position.
  double magnitude = 0;               // At the lowest positions, which a fault of the far ones has not touched.
  bool rotates = false;               // At most positions.

  // A radius that changes with the position is not a magnitude.
  [[nodiscard]] bool keeps_magnitude(double error) const {
    const auto lowest = static_cast<std::ptrdiff_t>((std::min)(lowest_positions, samples.size()));
    const auto is_near = [&](const PairSample& own) { return std::abs(own.radius - magnitude) <= error * magnitude; };
    return 2 * std::count_if(samples.begin(), samples.begin() + lowest, is_near) > lowest;
  }
};

struct Response {
  std::vector<std::int64_t> positions{};
  std::vector<PairResponse> pairs{};
  std::vector<float> unrotated{};  // What became of a 1 in each channel outside the pairs, at the lowest positions.
};

inline double median(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

inline PairSample make_sample(float xx, float xy, float yx, float yy) {
  if (xx == not_finite || xy == not_finite || yx == not_finite || yy == not_finite) return {};
  const double cos = (double{xx} + yy) / 2;
  const double sin = (double{yx} - xy) / 2;
  const double skew_cos = xx - cos;
  const double skew_sin = yx - sin;
  const double radius = std::sqrt(cos * cos + sin * sin);
  return {xx, xy, yx, yy, std::atan2(sin, cos), radius, std::sqrt(skew_cos * skew_cos + skew_sin * skew_sin)};
}

// Returns how many pairs rotate.
inline std::size_t mark_rotations(Response& response, double error) {
  std::size_t count = 0;
  for (PairResponse& pair : response.pairs) {
    std::size_t written = 0;
    std::size_t rotations = 0;
    for (const PairSample& sample : pair.samples) {
      written += sample.radius > 0 ? 1 : 0;
      rotations += sample.is_rotation(error) ? 1 : 0;
    }
    pair.rotates = pair.magnitude > 0 && 2 * rotations > written;
    count += pair.rotates ? 1 : 0;
  }
  return count;
}

// Every pair is (1, 0) in one call and (0, 1) in another. Products with those are exact, so the outputs are the
// kernel's own cosines and sines.
inline Response measure_response(Prober& prober, const std::vector<std::int64_t>& positions,
                                 const std::vector<ChannelPair>& pairs) {
  const std::size_t width = prober.head_dim;
  std::vector<Coordinates> tokens;
  tokens.reserve(positions.size());
  for (const std::int64_t position : positions) tokens.push_back(on_every_axis(position));
  const auto measure = [&](const std::vector<float>& head) {
    std::vector<float> rows;
    for (std::size_t token = 0; token < tokens.size(); ++token) rows.insert(rows.end(), head.begin(), head.end());
    return prober.measure(tokens, std::move(rows));
  };
  std::vector<float> firsts(width, 1);
  std::vector<float> seconds(width, 1);
  for (const ChannelPair& pair : pairs) firsts[pair.second] = seconds[pair.first] = 0;
  const std::vector<float> from_first = measure(firsts);
  const std::vector<float> from_second = measure(seconds);

  Response response{.positions = positions};
  const std::size_t lowest = (std::min)(lowest_positions, positions.size());
  for (const auto& [first, second] : pairs) {
    PairResponse& pair = response.pairs.emplace_back();
    pair.samples.resize(positions.size());
    const float* x = from_first.data();
    const float* y = from_second.data();
    for (std::size_t token = 0; token < positions.size(); ++token, x += width, y += width) {
      pair.samples[token] = make_sample(x[first], y[first], x[second], y[second]);
    }
    std::vector<double> radii(lowest);
    for (std::size_t token = 0; token < lowest; ++token) radii[token] = pair.samples[token].radius;
    pair.magnitude = median(std::move(radii));
  }
  for (std::size_t at = 0; at < lowest * width; ++at) {
    if (firsts[at % width] == seconds[at % width]) response.unrotated.push_back(from_first[at]);
  }
  return response;
}

// A lower position that rotates just as `position` does, as after rounding, clamping or wrapping around.
inline std::optional<std::int64_t> twin_position(const Response& response, std::int64_t position) {
  const auto place = std::lower_bound(response.positions.begin(), response.positions.end(), position);
  if (place == response.positions.end() || *place != position) return std::nullopt;
  const auto at = static_cast<std::size_t>(place - response.positions.begin());
  for (std::size_t lower = 0; lower < at && !response.pairs.empty(); ++lower) {
    const auto is_alike = [&](const PairResponse& pair) {
      return pair.samples[at].is_rotation(bfloat16.value_error()) &&
             pair.samples[lower].angle == pair.samples[at].angle;
    };
    if (std::all_of(response.pairs.begin(), response.pairs.end(), is_alike)) return response.positions[lower];
  }
  return std::nullopt;
}

// A radius that wanders in many pairs shows a coarser type than the declared one. Widens the model's error to it.
inline void find_noise(const Response& response, RotationModel& model, std::vector<Fault>& faults) {
  const double most_noise = 0.75 * bfloat16.value_error();
  double noise = 0;
  std::size_t noisy_pairs = 0;
  std::size_t wild_pairs = 0;
  for (const PairResponse& pair : response.pairs) {
    if (!pair.rotates) continue;
    double own = 0;
    std::size_t wild = 0;
    for (const PairSample& sample : pair.samples) {
      const double error = (std::abs(sample.radius - pair.magnitude) + sample.skew) / pair.magnitude;
      if (error <= most_noise) own = error > own ? error : own;
      if (error > most_noise && sample.radius > 0) ++wild;
    }
    noise = std::fmax(noise, own);
    noisy_pairs += own > 0.75 * model.value_error ? 1 : 0;
    wild_pairs += 10 * wild > pair.samples.size() ? 1 : 0;
  }
  if (noisy_pairs == 0 || 10 * noisy_pairs < response.pairs.size() || 10 * wild_pairs > noisy_pairs) return;
  const FloatFormat& format = noise > 0.75 * float16.value_error() ? bfloat16 : float16;
  const bool like_16_bits = noise > float16.unit() / 4;
  add_fault(faults, FaultKind::precision,
            words("cos and sin, or the results, are off by up to {}{}",
                  {number(noise, 2), like_16_bits ? words(", as if they pass through {}", {format.name}) : ""}));
  model.value_error = like_16_bits ? format.value_error() : 8 * noise;
}

// Rotating again and again by a rounded cosine and sine wears each pair by its own amount, some up and some down. A
// wrong setting gives one or two magnitudes.
inline bool has_worn_magnitudes(const Response& response, const RotationModel& model) {
  std::vector<double> ratios;
  for (std::size_t i = 0; i < response.pairs.size(); ++i) {
    if (response.pairs[i].rotates) ratios.push_back(response.pairs[i].magnitude / model.pairs[i].magnitude);
  }
  std::sort(ratios.begin(), ratios.end());
  const auto is_alike = [&](double a, double b) { return b - a <= model.value_error * a; };
  ratios.erase(std::unique(ratios.begin(), ratios.end(), is_alike), ratios.end());
  return ratios.size() > 2 && ratios.front() < 1 && ratios.back() > 1;
}

// `factor` is the most by which the scaling divides a frequency.
inline std::string magnitude_cause(double found, double expected, double factor, double error) {
  const auto is = [&](double value) { return std::abs(found - value) <= error * value; };
  if (is(1)) return words("the magnitude is {}: it is not applied", {contrast(1, expected)});
  if (is(expected * expected)) {
    return words("the magnitude is {}, which is {} applied twice", {expected * expected, expected});
  }
  if (is(1 / expected)) return words("the magnitude is {}: it divides by {}", {1 / expected, expected});
  if (is(std::sqrt(expected))) return words("the magnitude is {}, the square root of {}", {found, expected});
  if (const double usual = 0.1 * std::log(factor) + 1; is(usual)) {
    return words(
        "the magnitude is {}: that is YaRN's default for a factor of {}, so check attention_factor, mscale "
        "and mscale_all_dim",
        {contrast(usual, expected), factor});
  }
  // With a magnitude close to 1, any value is close to some power of it.
  for (int times = 3; times <= 16 && std::abs(expected - 1) > 8 * error; ++times) {
    if (is(std::pow(expected, times))) {
      return words("the magnitude is {}, which is {} applied {} times", {found, expected, times});
    }
  }
  return words("the magnitude is {}", {contrast(found, expected)});
}

// The mean radius of the rotations near `rough`, in which the roundings cancel.
inline double mean_radius(const Response& response, double rough, double error) {
  double sum = rough;
  double count = 1;
  for (const PairResponse& pair : response.pairs) {
    for (const PairSample& sample : pair.samples) {
      if (std::abs(sample.radius - rough) > error * rough) continue;
      sum += sample.radius;
      ++count;
    }
  }
  return sum / count;
}

inline void find_magnitude(const Response& response, double expected, double factor, RotationModel& model,
                           std::vector<Fault>& faults) {
  const double error = model.value_error;
  std::vector<double> magnitudes;
  std::vector<std::size_t> strays;
  for (std::size_t i = 0; i < response.pairs.size(); ++i) {
    if (!response.pairs[i].rotates) continue;
    magnitudes.push_back(response.pairs[i].magnitude);
    if (std::abs(magnitudes.back() - expected) > 0.75 * error * expected) strays.push_back(i);
  }
  if (magnitudes.empty()) return;
  const double typical = median(magnitudes);
  const auto is_typical = [&](double magnitude) { return std::abs(magnitude - typical) <= error * typical; };
  const auto is_steady = [&](std::size_t pair) { return response.pairs[pair].keeps_magnitude(error); };
  if (std::all_of(magnitudes.begin(), magnitudes.end(), is_typical)) {
    const double found = mean_radius(response, typical, error);
    if (std::abs(found - expected) <= error / 2 * expected) return;
    for (PairModel& pair : model.pairs) pair.magnitude = found;
    add_fault(faults, FaultKind::magnitude, magnitude_cause(found, expected, factor, error / 2));
  } else if (!strays.empty() && std::all_of(strays.begin(), strays.end(), is_steady)) {
    for (const std::size_t i : strays) model.pairs[i].magnitude = response.pairs[i].magnitude;
    add_fault(faults, FaultKind::magnitude,
              words("the magnitude differs from pair to pair, and is wrong in {}: in pair {} it is {}",
                    {listed("pair", strays), strays[0], contrast(response.pairs[strays[0]].magnitude, expected)}));
  }
}

inline void find_unrotated_gain(const Response& response, RotationModel& model, std::vector<Fault>& faults) {
  if (response.unrotated.empty()) return;
  const double gain = response.unrotated.front();
  const auto is_gain = [&](double value) { return std::abs(value - gain) <= model.value_error / 2 * gain; };
  if (gain <= 0 || gain == not_finite || is_gain(1)) return;
  if (!std::all_of(response.unrotated.begin(), response.unrotated.end(), is_gain)) return;
  model.unrotated_gain = gain;
  add_fault(faults, FaultKind::magnitude,
            words("the channels that do not rotate are multiplied by {}; they should be left alone", {gain}));
}

}  // namespace posenc::detail::probing

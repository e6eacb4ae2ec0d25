#include "kernels.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>

namespace posenc::testing {
namespace {

// The share of a pair's frequency that is divided by the factor.
double yarn_ramp(const Settings& settings, int pair, double turns) {
  if (settings.ramp_in_turns) return std::clamp((32 - turns) / 31, 0.0, 1.0);
  const auto pair_with = [&](double beta) {
    return settings.dim * std::log(static_cast<double>(settings.trained_length) / (2 * std::numbers::pi * beta)) /
           (2 * std::log(settings.base));
  };
  const double low = std::max(settings.truncate ? std::floor(pair_with(32)) : pair_with(32), 0.0);
  const double high = std::min(settings.truncate ? std::ceil(pair_with(1)) : pair_with(1), settings.dim - 1.0);
  return std::clamp((pair - low) / (high == low ? 0.001 : high - low), 0.0, 1.0);
}

double stretch(const Settings& settings, std::int64_t length) {
  return std::max(1.0, static_cast<double>(length) / static_cast<double>(settings.trained_length));
}

double multiplier(const Settings& settings, int pair, double trained, std::int64_t length) {
  const double turns = static_cast<double>(settings.trained_length) * trained / (2 * std::numbers::pi);
  const auto blend = [](double ramp, double factor) { return 1 - ramp + ramp / factor; };
  const auto ntk = [&](double factor) { return pair == 0 ? 1 : std::pow(factor, -2.0 * pair / (settings.dim - 2)); };
  switch (settings.method) {
    case Method::linear:
      return 1 / settings.factor;
    case Method::ntk:
      return ntk(settings.factor);
    case Method::dynamic_ntk:
      return ntk(settings.factor * stretch(settings, length) - (settings.factor - 1));
    case Method::yarn:
      return blend(yarn_ramp(settings, pair, turns), settings.factor);
    case Method::dynamic_yarn:
      return blend(yarn_ramp(settings, pair, turns), stretch(settings, length));
    case Method::llama3:
      return blend(std::clamp((4 - turns) / 3, 0.0, 1.0), settings.factor);
    case Method::long_rope:
      return 1 / settings.long_rope_divisor(pair, length > settings.trained_length);
    case Method::proportional:
      return pair < settings.dim / 4 ? 1 : 0;
    case Method::none:
      break;
  }
  return 1;
}

}  // namespace

double round_to(Type type, double value) {
  if (type == Type::f64) return value;
  if (type == Type::f16 && std::abs(value) >= 65520) return value * std::numeric_limits<double>::infinity();
  if (type == Type::f16 && std::abs(value) < 0x1p-14) return std::nearbyint(value * 0x1p24) * 0x1p-24;
  if (std::isnan(value)) return value;
  const int dropped = 53 - static_cast<int>(type);
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint64_t below_half = (std::uint64_t{1} << (dropped - 1)) - 1;
  return std::bit_cast<double>((bits + below_half + (bits >> dropped & 1)) >> dropped << dropped);
}

double Settings::long_rope_divisor(int pair, bool is_long) const {
  const double place = (pair + 1.0) / (dim / 2.0);
  return is_long ? 1.07 + factor * place * place : 1 + 0.3 * place;
}

std::vector<double> Settings::frequencies(std::int64_t length, Type type) const {
  std::vector<double> all;
  for (int pair = 0; pair < dim / 2; ++pair) {
    const double trained = round_to(type, 1 / round_to(type, std::pow(base, round_to(type, 2.0 * pair / dim))));
    all.push_back(round_to(type, trained * round_to(type, multiplier(*this, pair, trained, length))));
  }
  return all;
}

double Settings::magnitude(std::int64_t length) const {
  if (method == Method::yarn) return 0.1 * std::log(factor) + 1;
  if (method == Method::dynamic_yarn) return 0.1 * std::log(stretch(*this, length)) + 1;
  if (method == Method::long_rope) return std::sqrt(1 + std::log(factor) / std::log(trained_length));
  return 1;
}

void Kernel::rotate(std::span<const std::int64_t> coordinates, float* x, std::int64_t tokens,
                    std::int64_t heads) const {
  const std::int64_t at_length = length > 0 ? length : *std::max_element(coordinates.begin(), coordinates.end()) + 1;
  const std::vector<double> spectrum = settings.frequencies(at_length, arithmetic);
  const double magnitude = gain * settings.magnitude(at_length);
  const auto value = [&](double exact) { return round_to(values, exact); };
  for (std::int64_t token = 0; token < tokens; ++token) {
    for (std::size_t pair = 0; pair < spectrum.size(); ++pair) {
      const std::int64_t axis = settings.axis_of_pair.empty() ? 0 : settings.axis_of_pair[pair];
      const auto given = static_cast<double>(coordinates[static_cast<std::size_t>(axis * tokens + token)]);
      const double position = round_to(positions, given + offsets.at(static_cast<std::size_t>(axis)));
      const double angle = round_to(angles, position * round_to(frequencies, speed * spectrum[pair]));
      const double cos = round_to(tables, magnitude * std::cos(angle));
      const double sin = round_to(tables, magnitude * std::sin(angle)) * sign;
      for (std::int64_t head = 0; head < heads; ++head) {
        float* const first =
            x + (token * heads + head) * settings.head_dim + settings.start + pair * (settings.interleaved ? 2 : 1);
        float* const second = first + (settings.interleaved ? 1 : spectrum.size());
        const double a = value(*first);
        const double b = value(*second);
        *first = static_cast<float>(value(value(a * cos) - value(b * sin)));
        *second = static_cast<float>(value(value(b * cos) + value(a * sin)));
      }
    }
  }
}

}  // namespace posenc::testing

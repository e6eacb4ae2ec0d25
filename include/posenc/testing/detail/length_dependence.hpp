// Finds out where a kernel takes the length of a dynamic scaling from. Not public.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "posenc/testing/detail/probe.hpp"

namespace posenc::detail::probing {

enum class LengthSource : std::uint8_t {
  fixed,         // It was set up for one length.
  each_call,     // The highest position of the call, plus one.
  earlier_call,  // The longest call so far.
};

// Rotates the same short tokens alone, beside the last position, and alone again. `change` is the first length with
// another mapping, and is at most `length`.
inline LengthSource find_length_source(Prober& prober, std::int64_t change, std::int64_t length, double tolerance) {
  // Well below the change, so that a kernel which switches too soon is still seen to switch.
  const std::int64_t last = (std::min)((change - 2) / 2, std::int64_t{255});
  const auto beside = [&](std::int64_t position) {
    const std::vector<Coordinates> tokens{on_every_axis(last / 3), on_every_axis(last), on_every_axis(position)};
    std::vector<float> output = prober.measure(tokens, std::vector<float>(tokens.size() * prober.head_dim, 1));
    output.resize(2 * prober.head_dim);
    return output;
  };
  const auto alike = [&](const std::vector<float>& one, const std::vector<float>& other) {
    return std::equal(one.begin(), one.end(), other.begin(),
                      [&](double a, double b) { return std::abs(a - b) <= tolerance; });
  };
  const std::vector<float> before = beside(last);
  const std::vector<float> during = beside(length - 1);
  const std::vector<float> after = beside(last);
  if (alike(before, after)) return alike(before, during) ? LengthSource::fixed : LengthSource::each_call;
  return alike(during, after) ? LengthSource::earlier_call : LengthSource::fixed;
}

}  // namespace posenc::detail::probing

#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"

namespace posenc {

struct RelativeBucketsOptions {
  std::int64_t buckets = 32;        ///< In all, for both directions: at least 2 a direction, and at most 65,536.
  std::int64_t max_distance = 128;  ///< Where the logarithmic buckets end; keys beyond share the last.
  bool bidirectional = true;        ///< True in T5's encoder. In its decoder, every later key is in bucket 0.
};

namespace detail {

// The bucket of a distance from `exact` up, before it is clamped. Many boundaries fall on whole distances, where the
// last bit decides, so this rounds to float wherever Transformers does. The volatiles keep -ffast-math from merging
// or replacing a step.
inline std::int64_t logarithmic_bucket(std::int64_t distance, std::int64_t exact, std::int64_t buckets,
                                       std::int64_t max_distance) noexcept {
  const auto rounded = [](double value) -> double {
    const volatile auto narrow = static_cast<float>(value);
    return narrow;
  };
  const auto over_exact = [&](double value) { return value / rounded(static_cast<double>(exact)); };
  const double reach = rounded(std::log(over_exact(static_cast<double>(max_distance))));
  const double logarithm = rounded(std::log(rounded(over_exact(rounded(static_cast<double>(distance))))));
  return exact + static_cast<std::int64_t>(rounded(rounded(logarithm / reach) * static_cast<double>(buckets - exact)));
}

}  // namespace detail

/// T5's map from a distance to a row of its bias table. A direction has n buckets: all of them, or half if
/// bidirectional, the upper half for later keys. With e = n / 2, a distance d below e is in bucket d, and any other
/// in min(n - 1, e + floor((n - e) * ln(d / e) / ln(max_distance / e))). BucketBias adds the rows to scores.
class RelativeBuckets {
 public:
  static Result<RelativeBuckets> create(const RelativeBucketsOptions& options);

  // Moving copies, so that no RelativeBuckets is ever empty.
  RelativeBuckets(const RelativeBuckets&) = default;
  RelativeBuckets& operator=(const RelativeBuckets&) = default;

  /// The bucket of key position - query position, for any value.
  [[nodiscard]] std::int64_t bucket(std::int64_t distance) const noexcept {
    if (distance <= 0) return bucket_of_size(distance < -reach() ? reach() : -distance);
    return bidirectional_ ? std::ssize(starts_) + bucket_of_size(distance) : 0;
  }

 private:
  friend class BucketBias;

  RelativeBuckets() = default;

  // From this distance on, the bucket stays the same.
  [[nodiscard]] std::int64_t reach() const noexcept { return starts_.back(); }

  [[nodiscard]] std::int64_t bucket_of_size(std::int64_t size) const noexcept {
    std::size_t found = 0;
    for (std::size_t count = starts_.size(); count > 1; count -= count / 2) {
      found += starts_[found + count / 2] <= size ? count / 2 : 0;
    }
    return static_cast<std::int64_t>(found);
  }

  std::vector<std::int64_t> starts_;  // The least distance in each bucket of a direction or above: some are empty.
  bool bidirectional_ = false;
};

inline Result<RelativeBuckets> RelativeBuckets::create(const RelativeBucketsOptions& options) {
  POSENC_TRY(detail::check_between("buckets", options.buckets, options.bidirectional ? 4 : 2, 65536));
  const std::int64_t count = options.bidirectional ? options.buckets / 2 : options.buckets;
  const std::int64_t exact = count / 2;
  POSENC_TRY(detail::check_between("max_distance", options.max_distance, exact + 1, max_position));

  RelativeBuckets result;
  result.bidirectional_ = options.bidirectional;
  for (std::int64_t bucket = 0; bucket < count; ++bucket) {
    std::int64_t low = bucket <= exact ? bucket : result.starts_.back();
    for (std::int64_t high = bucket <= exact ? low : 2 * options.max_distance; low < high;) {
      const std::int64_t middle = (low + high) / 2;
      if (detail::logarithmic_bucket(middle, exact, count, options.max_distance) < bucket) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    result.starts_.push_back(low);
  }
  return result;
}

}  // namespace posenc

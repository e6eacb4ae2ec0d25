// Finds where positions count up by one, as they mostly do. Such a run needs no work for each token.
#pragma once

#include <cstddef>
#include <cstdint>

#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/status.hpp"

namespace posenc::detail {
POSENC_BEGIN_ISA

// For checked positions.
inline bool is_whole(double position) noexcept {
  return position == static_cast<double>(static_cast<std::int64_t>(position));
}
inline std::int64_t whole_at(const Positions& positions, std::int64_t token) noexcept {
  return static_cast<std::int64_t>(positions.at(token));
}

POSENC_END_ISA

// Scans checked positions in their own type: through Positions::at, that would take a good part of the time of an add.
struct PositionsAccess {
  // How many from token `first` on count up by one: at least 1, and at most `limit` and those that are left.
  POSENC_ISA_TAG static std::int64_t run_length(const Positions& positions, std::int64_t first,
                                                std::int64_t limit) noexcept {
    limit = lesser(limit, positions.size() - first);
    if (positions.kind_ == Positions::Kind::range) return limit;
    const double start = positions.at(first);
    const auto goes_on = [&](std::int64_t count) {
      return count < limit && positions.at(first + count) - static_cast<double>(count) == start;
    };
    if (!is_whole(start) || !goes_on(1)) return 1;

    std::int64_t count = 0;
    const std::int64_t unwrapped = lesser(limit, max_position - static_cast<std::int64_t>(start));
    if (positions.kind_ == Positions::Kind::int32) {
      count = whole_groups<std::uint32_t>(positions.address(first, 0), unwrapped);
    } else if (positions.kind_ == Positions::Kind::int64) {
      count = whole_groups<std::uint64_t>(positions.address(first, 0), unwrapped);
    }
    while (goes_on(count)) ++count;
    return count;
  }

  static bool may_be_fractional(const Positions& positions) noexcept {
    return positions.kind_ == Positions::Kind::real;
  }

 private:
  // The run, rounded down to groups of a fixed size, which compilers vectorise at -O2.
  template <class Bits>
  POSENC_ISA_TAG static std::int64_t whole_groups(const std::byte* list, std::int64_t limit) noexcept {
    constexpr Bits group = 64;
    Bits expected = read_as<Bits>(list);
    std::int64_t count = 0;
    for (; count + std::int64_t{group} <= limit; count += std::int64_t{group}, list += group * sizeof(Bits)) {
      Bits missteps = 0;
      for (std::size_t i = 0; i < group; ++i) missteps |= read_as<Bits>(list + i * sizeof(Bits)) ^ expected++;
      if (missteps != 0) break;
    }
    return count;
  }
};

POSENC_BEGIN_ISA

inline std::int64_t run_length(const Positions& positions, std::int64_t first, std::int64_t limit) noexcept {
  return PositionsAccess::run_length(positions, first, limit);
}

// `owner` says what has the positions: a token, a query or a key.
inline Status check_whole(const char* owner, const Positions& positions) noexcept {
  if (!PositionsAccess::may_be_fractional(positions)) return {};
  for (std::int64_t token = 0; token < positions.size(); ++token) {
    if (!is_whole(positions.at(token))) {
      return Status::error("position {} of {} {} must be a whole number, to pick a row of the table",
                           positions.at(token), owner, token);
    }
  }
  return {};
}

POSENC_END_ISA
}  // namespace posenc::detail

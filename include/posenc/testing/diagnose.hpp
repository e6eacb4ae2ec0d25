// Finds out what someone else's RoPE kernel does wrong. For unit tests; posenc.hpp does not include it.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/element.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/rope/rope.hpp"
#include "posenc/testing/detail/examination.hpp"
#include "posenc/testing/detail/length_dependence.hpp"
#include "posenc/testing/detail/probe.hpp"
#include "posenc/testing/diagnosis.hpp"
#include "posenc/testing/options.hpp"
#include "posenc/testing/tolerance.hpp"

namespace posenc {
namespace detail::probing {

inline Status check_options(const Rope& rope, const DiagnoseOptions& options) noexcept {
  constexpr std::int64_t most_channels = 16384;
  constexpr std::int64_t most_values = 262144;  // Of a token. A call has a few hundred tokens.
  POSENC_TRY(check_between("head_dim", options.head_dim, 1, most_channels));
  if (options.head_dim < rope.dim()) {
    return Status::error("head_dim is {}; it may not be below the Rope's dim, which is {}", options.head_dim,
                         rope.dim());
  }
  POSENC_TRY(check_between("length", options.length, 1, max_position));
  if (options.dtype != ElementType::f32 && options.dtype != ElementType::f16 && options.dtype != ElementType::bf16) {
    return Status::error("dtype is {}; it must be f32, f16 or bf16", static_cast<int>(options.dtype));
  }
  return check_between("heads", options.heads, 1, most_values / options.head_dim);
}

// For a kernel that takes the length from each call: both sides of the first change, and a length past it. They ascend
// and come before the longest, because Transformers keeps the frequencies of a longer call until a short one comes.
inline std::vector<Fault> faults_at_shorter_lengths(Prober& prober, const Rope& rope, const DiagnoseOptions& options,
                                                    std::int64_t change) {
  std::vector<Fault> faults;
  std::int64_t previous = 0;
  for (const std::int64_t length : {change - 1, change, (change + options.length) / 2}) {
    const Result<Rope> pinned = rope.for_length(length);
    if (length == previous || length == options.length || !pinned.ok()) continue;
    previous = length;
    for (const Fault& fault : Examination(prober, pinned.value(), options, length, 0).run()) {
      faults.push_back({fault.kind, words("at length {}, {}", {length, fault.message})});
    }
  }
  return faults;
}

inline Diagnosis diagnose_erased(const ErasedKernel& kernel, const Rope& rope, const DiagnoseOptions& options) {
  if (const Status status = check_options(rope, options); !status.ok()) return {.error = status.message()};
  const bool is_pinned = RopeAccess::plan(rope).check_positions(Range{options.length - 1, 1}).ok();
  const Result<Rope> pinned = is_pinned ? rope : rope.for_length(options.length);
  if (!pinned.ok()) return {.error = pinned.message()};

  Prober prober(kernel, options, rope.axes().count);
  std::vector<Fault> further;
  if (const std::optional<std::int64_t> change = rope.next_change(1);
      !is_pinned && change && *change <= options.length) {
    const double tolerance = rotation_tolerance(pinned.value(), options.dtype, 0) / 4;
    const LengthSource source = find_length_source(prober, *change, options.length, tolerance);
    if (source == LengthSource::each_call) further = faults_at_shorter_lengths(prober, rope, options, *change);
    if (source == LengthSource::earlier_call) {
      further.push_back(
          {FaultKind::frequencies, words("the scaling leaks from an earlier call: after one of length {}, "
                                         "a short sequence keeps its frequencies",
                                         {options.length})});
    }
  }

  // Enough tokens to cross a tile of 256, unless the heads are so wide that it would be slow.
  const std::int64_t spread = options.head_dim <= 1024 ? 240 : 60;
  std::vector<Fault> faults = Examination(prober, pinned.value(), options, options.length, spread).run();
  if (!prober.failure.ok()) return {{{FaultKind::other, words("the kernel failed: {}", {prober.failure.message()})}}};
  for (const Fault& fault : further) {
    const auto is_same_kind = [&](const Fault& own) { return own.kind == fault.kind; };
    if (std::none_of(faults.begin(), faults.end(), is_same_kind)) add_fault(faults, fault.kind, fault.message);
  }
  return {faults};
}

}  // namespace detail::probing

/// Probes `kernel`, and says how it differs from `rope` beyond rotation_tolerance.
///
/// `kernel(positions, x)` must rotate `x` in place. `x` is packed [tokens, heads, head_dim], with values in [-1, 1]
/// that options.dtype holds exactly. `positions` is [axes, tokens], in any order, from 0 to options.length - 1. The
/// kernel may return a Status; a failure is reported as a fault.
///
/// If `rope` depends on the length and is not pinned, the kernel may be set up for options.length, or take the length
/// from the highest position of each call; in that case shorter lengths are checked too.
///
/// Options out of range give a Diagnosis with an `error`, which is not ok().
template <std::invocable<std::span<const std::int64_t>, Heads<float>&> Kernel>
Diagnosis diagnose(Kernel&& kernel, const Rope& rope, const DiagnoseOptions& options) {
  const auto erased = [&kernel](std::span<const std::int64_t> positions, Heads<float> x) -> Status {
    if constexpr (std::is_same_v<decltype(kernel(positions, x)), Status>) {
      return kernel(positions, x);
    } else {
      static_cast<void>(kernel(positions, x));
      return {};
    }
  };
  return detail::probing::diagnose_erased(erased, rope, options);
}

}  // namespace posenc

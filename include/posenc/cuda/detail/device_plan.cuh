// The immutable state behind a cuda::Rope, and the steps of its calls.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "posenc/cache/cache.hpp"
#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/checks.hpp"
#include "posenc/cuda/detail/launch.cuh"
#include "posenc/cuda/detail/runtime.cuh"
#include "posenc/cuda/device_list.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc::detail::gpu {

struct DevicePlan {
  Rope rope;
  DeviceMemory rate_table{};
  Rates rates{};
  std::int64_t last_position = max_position;
  std::int64_t resident_threads = 0;

  [[nodiscard]] const RopePlan& host() const noexcept { return RopeAccess::plan(rope); }

  Status start() {
    POSENC_TRY(host().check_pinned());
    const AngleRule rule = host().forward();
    const std::size_t row_size = to_size(padded(greater(rule.rates.pairs, 1)));
    std::vector<std::uint32_t> table(Rates::rows * row_size);
    const auto set_row = [&](Rates::Row row, const void* entries) {
      if (rule.rates.pairs > 0) std::memcpy(&table[row * row_size], entries, row_size * sizeof(std::uint32_t));
    };
    set_row(Rates::coarse, rule.rates.coarse);
    set_row(Rates::fine, rule.rates.fine);
    set_row(Rates::axis, rule.rates.axis);
    set_row(Rates::tick_coarse, rule.rates.tick_coarse);
    set_row(Rates::tick_fine, rule.rates.tick_fine);
    POSENC_TRY(upload(table, rate_table));
    rates = {rate_table.bytes.get(), static_cast<int>(row_size), rule.cos_gain};
    // A sequence whose last position is p has length p + 1.
    if (host().change) last_position = lesser(max_position, *host().change - 2);
    return count_resident_threads(rate_table.device, resident_threads);
  }
};

enum class Motion : std::uint8_t {
  apply,
  shift_each,
  shift_all,  // The positions are a range of one, which serves every token.
};

// A public call's arguments, apart from its views.
struct Request {
  const DevicePlan& plan;
  const cuda::DevicePositions& positions;
  cudaStream_t stream;
  const DeviceMemory* error_flag;
  Motion motion = Motion::apply;

  [[nodiscard]] bool is_shift() const noexcept { return motion != Motion::apply; }
  [[nodiscard]] const char* counted() const noexcept { return is_shift() ? "deltas" : "positions"; }
};

POSENC_BEGIN_ISA

// Checks the positions, and sets `call`. `tokens` counts only for shift_all.
inline Status start_call(const Request& request, std::int64_t tokens, Call& call) noexcept {
  const DevicePlan& plan = request.plan;
  POSENC_TRY(check_positions(plan.host(), request.positions, request.is_shift()));
  POSENC_TRY(check_current_device("cuda::Rope", plan.rate_table));
  const std::span<const cuda::DeviceList> axes = ListAccess::axes_of(request.positions);
  call = {.tokens = {.rates = plan.rates, .axes = static_cast<int>(axes.size()), .is_shift = request.is_shift()},
          .count = request.motion == Motion::shift_all ? tokens : ListAccess::of(axes[0]).count,
          .layout = plan.host().layout,
          .pairs = plan.host().pairs(),
          .resident_threads = plan.resident_threads,
          .stream = request.stream};
  for (std::size_t axis = 0; axis < axes.size() && call.count > 0; ++axis) {
    call.tokens.coordinates[axis] = ListAccess::of(axes[axis]).indices;
    POSENC_TRY(check_on_device(request.counted(), call.tokens.coordinates[axis].list, call.stream));
  }
  if (request.motion == Motion::shift_all) call.tokens.coordinates[0].step = 0;
  if (request.is_shift()) {
    call.tokens.rates.gain = 1;
  } else {
    call.tokens.last_position = plan.last_position;
  }
  if (request.error_flag == nullptr) return {};
  call.tokens.error_flag = request.error_flag->bytes.get();
  return check_current_device("ErrorFlag", *request.error_flag);
}

// Checks the cache and the slots, adds them to `call`, and sets `view`.
inline Status add_cache(const Request& request, const Cache& cache, const List& slot_list, Call& call,
                        CacheView& view) noexcept {
  POSENC_TRY(check_device_cache(cache, slot_list, call.pairs, call.count, request.counted(), view));
  call.tokens.slot_list = slot_list.indices;
  call.tokens.slot_count = view.slot_count;
  if (call.count == 0 || view.extent_bytes == 0) return {};
  POSENC_TRY(check_on_device("slots", slot_list.indices.list, call.stream));
  POSENC_TRY(check_on_device("cache.head_scales", view.head_scales, call.stream));
  return check_on_device("cache.data", view.data, call.stream);
}

// `k` may be null.
template <class Q, class K>
Status rotate_in_place(const Request& request, const View& q, const View* k) noexcept {
  Call call;
  POSENC_TRY(start_call(request, q.tokens, call));
  POSENC_TRY(check_in_place(q, k, call.pairs, call.count, request.counted()));
  if (!q.empty()) POSENC_TRY(check_on_device(k == nullptr ? "view" : "q", q.data, call.stream));
  if (k != nullptr && !k->empty()) POSENC_TRY(check_on_device("k", k->data, call.stream));
  return launch_in_place<format_of<Q>, format_of<K>>(call, q, k == nullptr ? View() : *k);
}

template <class In>
Status rotate_into_cache(const Request& request, const View& source, const Cache& cache,
                         const List& slot_list) noexcept {
  Call call;
  CacheView view{};
  POSENC_TRY(start_call(request, source.tokens, call));
  POSENC_TRY(add_cache(request, cache, slot_list, call, view));
  POSENC_TRY(check_source(source, view, call.count));
  if (!source.empty()) POSENC_TRY(check_on_device("source", source.data, call.stream));
  return launch_into<format_of<In>>(call, source, view);
}

template <class Second>
Status rotate_in_cache(const Request& request, const Cache& cache, const List& slot_list) noexcept {
  Call call;
  CacheView view{};
  POSENC_TRY(start_call(request, slot_list.count, call));
  POSENC_TRY(add_cache(request, cache, slot_list, call, view));
  return launch_in_cache<Second>(call, view);
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu

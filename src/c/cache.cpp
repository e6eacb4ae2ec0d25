// Storing and loading, and changes to keys that are already rotated.
#include "arguments.hpp"
#include "errors.hpp"
#include "handles.hpp"
#include "posenc/cache/store.hpp"
#include "posenc/rope/rescale.hpp"

using namespace posenc;
using namespace posenc::c;

namespace {

// {.first = -5, .count = n} looks like a shift by -5, and would be one by -5, -4, -3 and so on.
Status check_deltas(const posenc_positions* deltas) noexcept {
  POSENC_CHECK(deltas);
  if (deltas->type != POSENC_RANGE) return {};
  return Status::error("deltas must be a list; for one delta, use posenc_rope_shift_all or its _cache form");
}

}  // namespace

posenc_status posenc_cache_bytes(const posenc_cache* cache, int64_t* bytes, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(cache);
    POSENC_CHECK(bytes);
    detail::CacheView view{};  // cache_bytes would allocate its message.
    POSENC_TRY(detail::measure_cache("cache", to_cache(cache), view));
    *bytes = view.extent_bytes;
    return Status();
  });
}

posenc_status posenc_store(const posenc_heads* source, const posenc_cache* cache, const posenc_slots* slots,
                           const posenc_norm_and_scale* options, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(source);
    POSENC_CHECK(cache);
    POSENC_CHECK(slots);
    POSENC_CHECK(options);
    const Cache into = to_cache(cache);
    const NormAndScale extra = to_options(options, source);
    return with_heads(source, [&](const auto& view) { return store(view, into, to_slots(slots), extra); });
  });
}

posenc_status posenc_load(const posenc_cache* cache, const posenc_slots* slots, const posenc_heads* destination,
                          posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(cache);
    POSENC_CHECK(slots);
    POSENC_CHECK(destination);
    const Cache from = to_cache(cache);
    return with_heads(destination, [&](const auto& view) { return load(from, to_slots(slots), view); });
  });
}

posenc_status posenc_rope_shift(const posenc_rope* rope, const posenc_positions* deltas, const posenc_heads* keys,
                                posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_TRY(check_deltas(deltas));
    POSENC_CHECK(keys);
    return with_heads(keys, [&](const auto& view) { return rope->rope.shift(to_positions(deltas), view); });
  });
}

posenc_status posenc_rope_shift_all(const posenc_rope* rope, double delta, const posenc_heads* keys,
                                    posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(keys);
    return with_heads(keys, [&](const auto& view) { return rope->rope.shift(delta, view); });
  });
}

posenc_status posenc_rope_shift_cache(const posenc_rope* rope, const posenc_positions* deltas,
                                      const posenc_cache* cache, const posenc_slots* slots, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_TRY(check_deltas(deltas));
    POSENC_CHECK(cache);
    POSENC_CHECK(slots);
    return rope->rope.shift(to_positions(deltas), to_cache(cache), to_slots(slots));
  });
}

posenc_status posenc_rope_shift_all_cache(const posenc_rope* rope, double delta, const posenc_cache* cache,
                                          const posenc_slots* slots, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(cache);
    POSENC_CHECK(slots);
    return rope->rope.shift(delta, to_cache(cache), to_slots(slots));
  });
}

posenc_status posenc_rope_invert(const posenc_rope* rope, const posenc_positions* positions, const posenc_heads* heads,
                                 posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(positions);
    POSENC_CHECK(heads);
    return with_heads(heads, [&](const auto& view) { return rope->rope.invert(to_positions(positions), view); });
  });
}

posenc_status posenc_rescale(const posenc_rope* from, const posenc_rope* to, const posenc_positions* positions,
                             const posenc_heads* keys, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(from);
    POSENC_CHECK(to);
    POSENC_CHECK(positions);
    POSENC_CHECK(keys);
    return with_heads(keys,
                      [&](const auto& view) { return rescale(from->rope, to->rope, to_positions(positions), view); });
  });
}

posenc_status posenc_rescale_cache(const posenc_rope* from, const posenc_rope* to, const posenc_positions* positions,
                                   const posenc_cache* cache, const posenc_slots* slots, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(from);
    POSENC_CHECK(to);
    POSENC_CHECK(positions);
    POSENC_CHECK(cache);
    POSENC_CHECK(slots);
    return rescale(from->rope, to->rope, to_positions(positions), to_cache(cache), to_slots(slots));
  });
}

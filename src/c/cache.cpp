// Storing and loading, and changes to keys that are already rotated.
#include "calls.hpp"
#include "errors.hpp"
#include "handles.hpp"
#include "layer_arguments.hpp"

using namespace posenc;
using namespace posenc::c;

namespace {

// {.first = -5, .count = n} looks like a shift by -5, and would be one by -5, -4, -3 and so on.
Status check_deltas(const posenc_positions* deltas) noexcept {
  POSENC_CHECK(deltas);
  if (deltas->type != POSENC_RANGE) return {};
  return Status::error("deltas must be a list; for one delta, use posenc_rope_shift_all or its _cache form");
}

// In the rest, Pool is a posenc_cache or a posenc_pool, and `name` is its argument's.

template <class Pool>
posenc_status measure(const char* name, const Pool* pool, int64_t* bytes, posenc_error* error) noexcept {
  return run(error, [&] {
    POSENC_TRY(check(name, pool));
    POSENC_CHECK(bytes);
    detail::CacheView view{};  // cache_bytes would allocate its message.
    POSENC_TRY(detail::measure_cache(name, to_cache(pool), view));
    *bytes = view.extent_bytes;
    return Status();
  });
}

template <class Pool>
posenc_status load_from(const char* name, const Pool* pool, const posenc_slots* slots, const posenc_heads* destination,
                        posenc_error* error) noexcept {
  return run(error, [&] {
    POSENC_TRY(check(name, pool));
    POSENC_CHECK(slots);
    POSENC_CHECK(destination);
    return detail::run_one<Anything, Cache>({}, operand("the cache", to_cache(pool), to_slots(slots)),
                                            operand("destination", to_view(destination)));
  });
}

// These two return use(keys, norm).
template <class Pool, class Use>
Status with_keys(const char* name, const Pool* pool, const posenc_slots* slots, const posenc_norm* norm,
                 const Use& use) noexcept {
  POSENC_TRY(check(name, pool));
  POSENC_CHECK(slots);
  if (norm != nullptr) POSENC_TRY(check_norm("", *norm));
  return use(operand("the cache", to_cache(pool), to_slots(slots)), norm == nullptr ? Norm() : to_norm(*norm));
}

template <class Use>
Status with_keys(const posenc_heads* keys, const Use& use) noexcept {
  POSENC_CHECK(keys);
  return use(operand("view", to_view(keys)), Norm());
}

// `keys` are the arguments of with_keys.
template <class... Keys>
posenc_status shift_each(const posenc_rope* rope, const posenc_positions* deltas, posenc_error* error,
                         Keys... keys) noexcept {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_TRY(check_deltas(deltas));
    return with_keys(keys..., [&](const detail::Operand& moved, const Norm& norm) {
      return move_heads(rope, Motion::shift_each, to_positions(deltas), moved, {}, norm);
    });
  });
}

template <class... Keys>
posenc_status shift_all(const posenc_rope* rope, const double& delta, posenc_error* error, Keys... keys) noexcept {
  return run(error, [&] {
    POSENC_CHECK(rope);
    return with_keys(keys..., [&](const detail::Operand& moved, const Norm& norm) {
      return move_heads(rope, Motion::shift_all, std::span(&delta, 1), moved, {}, norm);
    });
  });
}

template <class... Keys>
posenc_status rescale_keys(const posenc_rope* from, const posenc_rope* to, const posenc_positions* positions,
                           posenc_error* error, Keys... keys) noexcept {
  return run(error, [&] {
    POSENC_CHECK(from);
    POSENC_CHECK(to);
    POSENC_CHECK(positions);
    return with_keys(keys..., [&](const detail::Operand& moved, const Norm& norm) {
      return detail::run_rescale<Anything, Cache>(from->rope, to->rope, to_positions(positions), moved, norm);
    });
  });
}

}  // namespace

posenc_status posenc_cache_bytes(const posenc_cache* cache, int64_t* bytes, posenc_error* error) {
  return measure("cache", cache, bytes, error);
}

posenc_status posenc_pool_bytes(const posenc_pool* pool, int64_t* bytes, posenc_error* error) {
  return measure("pool", pool, bytes, error);
}

posenc_status posenc_store(const posenc_heads* source, const posenc_cache* cache, const posenc_slots* slots,
                           const posenc_norm_and_scale* options, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(source);
    POSENC_CHECK(cache);
    POSENC_CHECK(slots);
    POSENC_CHECK(options);
    return detail::run_one<Anything, Cache>({}, operand("source", to_view(source)),
                                            operand("the cache", to_cache(cache), to_slots(slots)),
                                            to_options(options, source));
  });
}

posenc_status posenc_load(const posenc_cache* cache, const posenc_slots* slots, const posenc_heads* destination,
                          posenc_error* error) {
  return load_from("cache", cache, slots, destination, error);
}

posenc_status posenc_load_pool(const posenc_pool* pool, const posenc_slots* slots, const posenc_heads* destination,
                               posenc_error* error) {
  return load_from("pool", pool, slots, destination, error);
}

posenc_status posenc_rope_shift(const posenc_rope* rope, const posenc_positions* deltas, const posenc_heads* keys,
                                posenc_error* error) {
  return shift_each(rope, deltas, error, keys);
}

posenc_status posenc_rope_shift_cache(const posenc_rope* rope, const posenc_positions* deltas,
                                      const posenc_cache* cache, const posenc_slots* slots, posenc_error* error) {
  return shift_each(rope, deltas, error, "cache", cache, slots, nullptr);
}

posenc_status posenc_rope_shift_pool(const posenc_rope* rope, const posenc_positions* deltas, const posenc_pool* pool,
                                     const posenc_slots* slots, const posenc_norm* norm, posenc_error* error) {
  return shift_each(rope, deltas, error, "pool", pool, slots, norm);
}

posenc_status posenc_rope_shift_all(const posenc_rope* rope, double delta, const posenc_heads* keys,
                                    posenc_error* error) {
  return shift_all(rope, delta, error, keys);
}

posenc_status posenc_rope_shift_all_cache(const posenc_rope* rope, double delta, const posenc_cache* cache,
                                          const posenc_slots* slots, posenc_error* error) {
  return shift_all(rope, delta, error, "cache", cache, slots, nullptr);
}

posenc_status posenc_rope_shift_all_pool(const posenc_rope* rope, double delta, const posenc_pool* pool,
                                         const posenc_slots* slots, const posenc_norm* norm, posenc_error* error) {
  return shift_all(rope, delta, error, "pool", pool, slots, norm);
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
  return rescale_keys(from, to, positions, error, keys);
}

posenc_status posenc_rescale_cache(const posenc_rope* from, const posenc_rope* to, const posenc_positions* positions,
                                   const posenc_cache* cache, const posenc_slots* slots, posenc_error* error) {
  return rescale_keys(from, to, positions, error, "cache", cache, slots, nullptr);
}

posenc_status posenc_rescale_pool(const posenc_rope* from, const posenc_rope* to, const posenc_positions* positions,
                                  const posenc_pool* pool, const posenc_slots* slots, const posenc_norm* norm,
                                  posenc_error* error) {
  return rescale_keys(from, to, positions, error, "pool", pool, slots, norm);
}

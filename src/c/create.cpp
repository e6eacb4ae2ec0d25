// Making ropes and ALiBi's slopes.
#include <algorithm>
#include <vector>

#include "arguments.hpp"
#include "errors.hpp"
#include "handles.hpp"
#include "posenc/models/config/rope_from_block.hpp"
#include "posenc/relative/alibi.hpp"
#include "posenc/version.hpp"

using namespace posenc;
using namespace posenc::c;

namespace {

// Empty if `data` is null.
template <class T>
std::vector<T> copy_of(const T* data, std::int64_t count) {
  const std::span<const T> values = span_of(data, count);
  return {values.begin(), values.end()};
}

}  // namespace

int32_t posenc_version(void) { return POSENC_VERSION; }

posenc_rope* posenc_rope_create(int64_t dim, double base, posenc_pairing pairing, const char* scaling,
                                posenc_error* error) {
  return create<posenc_rope>(error, [&]() -> Result<Rope> {
    POSENC_TRY(check_pairing("pairing", "", pairing));
    const RopeOptions options{.dim = dim, .base = base, .layout = {static_cast<Pairing>(pairing)}};
    return scaling == nullptr ? Rope::create(options) : detail::rope_from_block(options, scaling);
  });
}

posenc_rope* posenc_rope_from_frequencies(const double* frequencies, int64_t pairs, double magnitude,
                                          posenc_pairing pairing, const posenc_axes* axes, posenc_error* error) {
  return create<posenc_rope>(error, [&]() -> Result<Rope> {
    POSENC_CHECK(frequencies);
    POSENC_TRY(detail::check_between("pairs", pairs, 1, max_rotary_dim / 2));  // Before that many are read.
    POSENC_TRY(check_pairing("pairing", "", pairing));
    const posenc_axes given = axes == nullptr ? posenc_axes{} : *axes;
    return Rope::from_frequencies(
        {copy_of(frequencies, pairs), magnitude}, {static_cast<Pairing>(pairing)},
        {or_default(given.count, 1), copy_of(given.axis_of_pair, pairs), copy_of(given.frequency_of_pair, pairs)});
  });
}

posenc_rope* posenc_rope_with_layout(const posenc_rope* rope, const posenc_layout* layout, posenc_error* error) {
  return create<posenc_rope>(error, [&]() -> Result<Rope> {
    POSENC_CHECK(rope);
    POSENC_CHECK(layout);
    return rope->rope.with_layout(to_layout(layout));
  });
}

posenc_rope* posenc_rope_for_length(const posenc_rope* rope, int64_t length, posenc_error* error) {
  return create<posenc_rope>(error, [&]() -> Result<Rope> {
    POSENC_CHECK(rope);
    return rope->rope.for_length(length);
  });
}

void posenc_rope_free(posenc_rope* rope) { delete rope; }

posenc_status posenc_rope_describe(const posenc_rope* rope, posenc_rope_info* info, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(info);
    const Rope& own = rope->rope;
    *info = {.dim = own.dim(),
             .axes = own.axes().count,
             .axis_of_pair = own.axes().count > 1 ? own.axes().axis_of_pair.data() : nullptr,
             .frequencies = own.frequencies().values.data(),
             .magnitude = own.frequencies().magnitude,
             .layout = from_layout(own.layout()),
             .depends_on_length = own.depends_on_length()};
    return Status();
  });
}

posenc_status posenc_rope_next_change(const posenc_rope* rope, int64_t length, int64_t* change, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(change);
    *change = rope->rope.next_change(length).value_or(INT64_MAX);
    return Status();
  });
}

posenc_status posenc_alibi_slopes(const posenc_alibi_options* options, float* slopes, int64_t capacity,
                                  posenc_error* error) {
  const auto make = [&]() -> Result<Alibi> {
    POSENC_CHECK(options);
    POSENC_CHECK(slopes);
    const AlibiOptions usual;
    return Alibi::create({.heads = options->heads,
                          .max_bias = or_default(options->max_bias, usual.max_bias),
                          .scale = or_default(options->scale, usual.scale),
                          .factor = or_default(options->factor, usual.factor),
                          .shard = options->shard,
                          .shards = or_default(options->shards, usual.shards)});
  };
  return run_guarded(error, POSENC_INVALID_ARGUMENT, make, [&](const Alibi& alibi) {
    if (std::ssize(alibi.slopes()) > capacity)
      return Status::error("there are {} slopes, but the capacity is {}", alibi.slopes().size(), capacity);
    std::ranges::copy(alibi.slopes(), slopes);
    return Status();
  });
}

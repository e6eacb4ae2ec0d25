// Rotation by a rope at given positions.
#include "arguments.hpp"
#include "errors.hpp"
#include "handles.hpp"
#include "posenc/instruction_set.hpp"
#include "posenc/rope/table.hpp"

using namespace posenc;
using namespace posenc::c;

const char* posenc_instruction_set(void) { return instruction_set(); }

posenc_status posenc_rope_apply(const posenc_rope* rope, const posenc_positions* positions, const posenc_heads* q,
                                const posenc_heads* k, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(positions);
    POSENC_CHECK(q);
    const Positions at = to_positions(positions);
    if (k == nullptr) return with_heads(q, [&](const auto& view) { return rope->rope.apply(at, view); });
    POSENC_CHECK(k);
    return with_heads(q, k, [&](const auto&... views) { return rope->rope.apply(at, views...); });
  });
}

posenc_status posenc_rope_apply_with_norm(const posenc_rope* rope, const posenc_positions* positions,
                                          const posenc_heads* heads, const posenc_norm_and_scale* options,
                                          posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(positions);
    POSENC_CHECK(heads);
    POSENC_CHECK(options);
    const Positions at = to_positions(positions);
    const NormAndScale extra = to_options(options, heads);
    return with_heads(heads, [&](const auto& view) { return rope->rope.apply(at, view, extra); });
  });
}

posenc_status posenc_rope_apply_into(const posenc_rope* rope, const posenc_positions* positions,
                                     const posenc_heads* source, const posenc_heads* destination,
                                     const posenc_norm_and_scale* options, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(positions);
    POSENC_CHECK(source);
    POSENC_CHECK(destination);
    POSENC_CHECK(options);
    const Positions at = to_positions(positions);
    const NormAndScale extra = to_options(options, source);
    return with_heads(source, destination, [&](const auto&... views) {
      return options == nullptr ? rope->rope.apply_into(at, views...) : rope->rope.apply_into(at, views..., extra);
    });
  });
}

posenc_status posenc_rope_apply_into_cache(const posenc_rope* rope, const posenc_positions* positions,
                                           const posenc_heads* source, const posenc_cache* cache,
                                           const posenc_slots* slots, const posenc_norm_and_scale* options,
                                           posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(positions);
    POSENC_CHECK(source);
    POSENC_CHECK(cache);
    POSENC_CHECK(slots);
    POSENC_CHECK(options);
    const Positions at = to_positions(positions);
    const Cache into = to_cache(cache);
    const NormAndScale extra = to_options(options, source);
    return with_heads(source,
                      [&](const auto& view) { return rope->rope.apply_into(at, view, into, to_slots(slots), extra); });
  });
}

posenc_status posenc_export_table(const posenc_rope* rope, const posenc_positions* positions,
                                  const posenc_heads* cosines, const posenc_heads* sines, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(positions);
    POSENC_CHECK(cosines);
    POSENC_CHECK(sines);
    if (cosines->type != sines->type) return Status::error("cosines and sines must have the same type");
    return with_heads(cosines, [&]<class T>(const Heads<T>& view) {
      return export_table(rope->rope, to_positions(positions), CosSinTable<T>{view, to_heads<T>(*sines)});
    });
  });
}

// Rotation by a rope at given positions.
#include "calls.hpp"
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
    return move_heads(rope, Motion::apply, to_positions(positions), operand("view", to_view(heads)), {},
                      to_options(options, heads));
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
    return move_heads(rope, Motion::apply, to_positions(positions), operand("source", to_view(source)),
                      operand("destination", to_view(destination)), to_options(options, source));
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
    return move_heads(rope, Motion::apply, to_positions(positions), operand("source", to_view(source)),
                      operand("the cache", to_cache(cache), to_slots(slots)), to_options(options, source));
  });
}

posenc_status posenc_export_table(const posenc_rope* rope, const posenc_positions* positions,
                                  const posenc_heads* cosines, const posenc_heads* sines, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(positions);
    POSENC_TRY(check_table(cosines, sines));
    return with_heads(cosines, [&]<class T>(const Heads<T>& view) {
      return export_table(rope->rope, to_positions(positions), CosSinTable<T>{view, to_heads<T>(*sines)});
    });
  });
}

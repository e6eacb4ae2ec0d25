// Angles that are computed once a step, and rotation by them.
#include "calls.hpp"
#include "errors.hpp"
#include "handles.hpp"
#include "posenc/rope/rotate.hpp"

using namespace posenc;
using namespace posenc::c;

posenc_angles* posenc_angles_create(int64_t tokens, int64_t dim, posenc_error* error) {
  Angles angles;
  if (run(error, [&] { return angles.reserve(tokens, dim); }) != POSENC_OK) return nullptr;
  return create<posenc_angles>(error, [&] { return Result<Angles>(std::move(angles)); });
}

void posenc_angles_free(posenc_angles* angles) { delete angles; }

posenc_status posenc_rope_angles(const posenc_rope* rope, const posenc_positions* positions, posenc_angles* angles,
                                 posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(positions);
    POSENC_CHECK(angles);
    return rope->rope.angles(to_positions(positions), angles->angles);
  });
}

posenc_status posenc_angles_clear(posenc_angles* angles, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(angles);
    angles->angles.clear();
    return Status();
  });
}

posenc_status posenc_rope_append_angles(const posenc_rope* rope, const posenc_positions* positions, int64_t length,
                                        posenc_angles* angles, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(rope);
    POSENC_CHECK(positions);
    POSENC_CHECK(angles);
    return rope->rope.append_angles(to_positions(positions), length, angles->angles);
  });
}

posenc_status posenc_rotate(const posenc_angles* angles, const posenc_range* tokens, const posenc_layout* layout,
                            const posenc_heads* q, const posenc_heads* k, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(angles);
    POSENC_CHECK(layout);
    POSENC_CHECK(q);
    const auto call = [&](const auto&... views) {
      return rotate(part_of(angles, tokens), to_layout(layout), views...);
    };
    if (k == nullptr) return with_heads(q, call);
    POSENC_CHECK(k);
    return with_heads(q, k, call);
  });
}

posenc_status posenc_rotate_with_norm(const posenc_angles* angles, const posenc_range* tokens,
                                      const posenc_layout* layout, const posenc_heads* heads,
                                      const posenc_norm_and_scale* options, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(angles);
    POSENC_CHECK(layout);
    POSENC_CHECK(heads);
    POSENC_CHECK(options);
    return detail::run_by_angles<Anything, Cache>(part_of(angles, tokens), to_layout(layout),
                                                  operand("view", to_view(heads)), {}, to_options(options, heads));
  });
}

posenc_status posenc_rotate_into(const posenc_angles* angles, const posenc_range* tokens, const posenc_layout* layout,
                                 const posenc_heads* source, const posenc_heads* destination,
                                 const posenc_norm_and_scale* options, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(angles);
    POSENC_CHECK(layout);
    POSENC_CHECK(source);
    POSENC_CHECK(destination);
    POSENC_CHECK(options);
    return detail::run_by_angles<Anything, Cache>(
        part_of(angles, tokens), to_layout(layout), operand("source", to_view(source)),
        operand("destination", to_view(destination)), to_options(options, source));
  });
}

posenc_status posenc_rotate_into_cache(const posenc_angles* angles, const posenc_range* tokens,
                                       const posenc_layout* layout, const posenc_heads* source,
                                       const posenc_cache* cache, const posenc_slots* slots,
                                       const posenc_norm_and_scale* options, posenc_error* error) {
  return run(error, [&] {
    POSENC_CHECK(angles);
    POSENC_CHECK(layout);
    POSENC_CHECK(source);
    POSENC_CHECK(cache);
    POSENC_CHECK(slots);
    POSENC_CHECK(options);
    return detail::run_by_angles<Anything, Cache>(
        part_of(angles, tokens), to_layout(layout), operand("source", to_view(source)),
        operand("the cache", to_cache(cache), to_slots(slots)), to_options(options, source));
  });
}

// Compiled twice, with different flags. POSENC_CALLS names the result.
#include "mixed_flags.hpp"

#ifndef POSENC_CALLS
#define POSENC_CALLS baseline_calls
#endif

namespace {

template <class T>
bool calls_on(const Encodings& with) {
  using namespace posenc;
  T data[128];
  T rows[256];
  float floats[128];
  for (int i = 0; i < 256; ++i) rows[i] = data[i / 2] = T(floats[i / 2] = 0.5F);
  const Heads<T> heads(data, {.tokens = 2, .dim = 64});
  const Heads<T> scores(data, {.tokens = 2, .dim = 2});
  const Heads<float> source(floats, {.tokens = 2, .dim = 64});
  const auto table = CosSinTable<T>::concatenated(rows, 2, 64);
  const int list[] = {1, 0};
  const double fractions[] = {0.5, 1.25};
  const Cache cache{.data = rows, .format = Format::q8_0, .page_size = 2, .dim = 64, .hadamard = 32};
  const Qkv<T> qkv{.k = {.heads = heads, .norm = LayerNorm{.across_heads = true}, .cache = cache}, .cache_slots = list};
  const Rope& rope = with.rope;
  Angles angles;
  return rope.apply(fractions, heads, source).ok() && rope.apply_into(list, source, heads, list).ok() &&
         rope.shift(3, heads).ok() && rope.shift(list, heads).ok() && rope.invert(list, heads).ok() &&
         rope.apply(list, qkv).ok() && rope.shift(1, cache, list).ok() && load(cache, list, source).ok() &&
         rope.apply(list, Qkv<T>{.q = {.heads = heads, .norm = RmsNorm{}}}).ok() &&
         rescale(rope, rope, list, heads).ok() && with.dynamic.append_angles(list, 100, angles).ok() &&
         rotate(angles.slice_tokens(1, 1), rope.layout(), heads.slice_tokens(1, 1)).ok() &&
         rotate_into(angles, rope.layout(), source, heads).ok() && export_table(rope, list, table).ok() &&
         look_up(table, list, angles).ok() && rotate(table, list, rope.layout(), heads).ok() &&
         with.sinusoidal.add(list, heads).ok() && with.learned.add(list, heads).ok() &&
         with.alibi.add(list, list, scores).ok() && with.buckets.add(list, list, scores).ok() &&
         with.shaw.add_key_term(list, list, source, scores).ok() && !rope.apply(Range{0, 3}, heads).ok();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): the macro stands for a lower-case name.
void POSENC_CALLS(const Encodings& encodings, Outcome& outcome) {
  for (int i = 0; i < 64; ++i) outcome.applied[i] = outcome.rotated_head[i] = static_cast<float>(i + 1) / 10;
  const posenc::Rope& rope = encodings.rope;
  const posenc::Range position{.first = 1000, .count = 1};
  posenc::Angles angles;
  outcome.instruction_set = posenc::instruction_set();
  outcome.ok = rope.apply(position, posenc::Heads<float>(outcome.applied, {.tokens = 1, .dim = 64})).ok() &&
               rope.angles(position, angles).ok() &&
               posenc::rotate_head(angles, 0, rope.layout(), std::span(outcome.rotated_head)).ok() &&
               calls_on<posenc::BFloat16>(encodings);
}

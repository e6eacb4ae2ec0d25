#include "cpu_calls.hpp"

#include <posenc/instruction_set.hpp>
#include <string_view>

#include "typed_heads.hpp"

namespace posenc::testing {

bool cpu_fuses_multiply_and_add() {
  const std::string_view name = instruction_set();
  return name == "avx2" || name == "avx512" || name == "neon";
}

Status cpu_apply(const Rope& rope, const Positions& positions, const detail::View& heads) {
  return with_heads(heads, [&](auto typed) { return rope.apply(positions, typed); });
}

Status cpu_apply_into(const Rope& rope, const Positions& positions, const detail::View& source, const Cache& cache,
                      const Slots& slot_list) {
  return with_heads(source, [&](auto typed) { return rope.apply_into(positions, typed, cache, slot_list); });
}

Status cpu_shift(const Rope& rope, const Positions& deltas, const detail::View& keys) {
  return with_heads(keys, [&](auto typed) { return rope.shift(deltas, typed); });
}

Status cpu_shift(const Rope& rope, const Positions& deltas, const Cache& keys, const Slots& slot_list) {
  return rope.shift(deltas, keys, slot_list);
}

}  // namespace posenc::testing

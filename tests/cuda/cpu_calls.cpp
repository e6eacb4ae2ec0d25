#include "cpu_calls.hpp"

#include <posenc/instruction_set.hpp>
#include <posenc/rope/rescale.hpp>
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

Status cpu_shift(const Rope& rope, const Positions& deltas, const detail::View& keys, const Norm& norm) {
  return with_heads(keys, [&](auto typed) { return rope.shift(deltas, typed, norm); });
}

Status cpu_shift(const Rope& rope, const Positions& deltas, const Cache& keys, const Slots& slot_list) {
  return rope.shift(deltas, keys, slot_list);
}

Status cpu_transpose(const Rope& rope, const Positions& positions, const detail::View& heads) {
  return with_heads(heads, [&](auto typed) { return rope.transpose(positions, typed); });
}

Status cpu_rescale(const Rope& from, const Rope& to, const Positions& positions, const detail::View& keys) {
  return with_heads(keys, [&](auto typed) { return rescale(from, to, positions, typed); });
}

Status cpu_rescale(const Rope& from, const Rope& to, const Positions& positions, const Cache& keys,
                   const Slots& slot_list) {
  return rescale(from, to, positions, keys, slot_list);
}

Status cpu_apply(const Rope& rope, const Positions& positions, const AnyQkv& qkv, const Slots& slot_list) {
  return with_qkv<Qkv>(qkv, slot_list, [&](const auto& typed) { return rope.apply(positions, typed); });
}

Status cpu_export_table(const Rope& rope, const Positions& positions, const detail::View& table) {
  return with_table(table, [&](const auto& typed) { return export_table(rope, positions, typed); });
}

Status cpu_rotate(const detail::View& table, const Positions& positions, const Rope& like, const AnyQkv& qkv,
                  const Slots& slot_list) {
  return with_table(table, [&](const auto& rows) {
    return with_qkv<Qkv>(qkv, slot_list,
                         [&](const auto& typed) { return rotate(rows, positions, like.layout(), typed, like.axes()); });
  });
}

}  // namespace posenc::testing

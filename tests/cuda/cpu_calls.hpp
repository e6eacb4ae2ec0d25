// The CPU's calls with the element type as a value. A host compiler builds them, with the CPU's best instructions.
#pragma once

#include <posenc/rope/rope.hpp>

#include "typed_heads.hpp"

namespace posenc::testing {

// Without fused multiply-adds, the CPU's last bit may differ from the GPU's.
bool cpu_fuses_multiply_and_add();

Status cpu_apply(const Rope& rope, const Positions& positions, const detail::View& heads);
Status cpu_apply_into(const Rope& rope, const Positions& positions, const detail::View& source, const Cache& cache,
                      const Slots& slot_list);
Status cpu_shift(const Rope& rope, const Positions& deltas, const detail::View& keys, const Norm& norm = {});
Status cpu_shift(const Rope& rope, const Positions& deltas, const Cache& keys, const Slots& slot_list);
Status cpu_transpose(const Rope& rope, const Positions& positions, const detail::View& heads);
Status cpu_rescale(const Rope& from, const Rope& to, const Positions& positions, const detail::View& keys);
Status cpu_rescale(const Rope& from, const Rope& to, const Positions& positions, const Cache& keys,
                   const Slots& slot_list);
Status cpu_apply(const Rope& rope, const Positions& positions, const AnyQkv& qkv, const Slots& slot_list);
Status cpu_export_table(const Rope& rope, const Positions& positions, const detail::View& table);
Status cpu_rotate(const detail::View& table, const Positions& positions, const Rope& like, const AnyQkv& qkv,
                  const Slots& slot_list);

}  // namespace posenc::testing

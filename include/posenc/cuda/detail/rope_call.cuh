// The state behind a cuda::Rope, and the steps of its calls.
#pragma once

#include "posenc/core/status.hpp"
#include "posenc/cuda/detail/checks.hpp"
#include "posenc/cuda/detail/inputs.hpp"
#include "posenc/cuda/detail/launch.cuh"
#include "posenc/cuda/detail/runtime.cuh"
#include "posenc/cuda/device_list.hpp"
#include "posenc/rope/detail/motion.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc::detail::gpu {

struct DeviceCopy {
  Rope rope;
  DeviceMemory rates{};

  [[nodiscard]] const RopePlan& plan() const noexcept { return detail::RopeAccess::plan(rope); }
};

POSENC_BEGIN_ISA

// It borrows its arguments.
struct RopeCall {
  RopeCall(const DeviceCopy& of, Motion motion, const cuda::DevicePositions& positions, const Queue& on) noexcept
      : copy(of),
        queue(on),
        inputs{ListAccess::axes_of(positions), of.rates.bytes.get()},
        rotation(of.plan(), motion, inputs.positions[0].size) {
    if (motion == Motion::shift_all && inputs.positions[0].first == 0) rotation.model.key_norm = KeyNorm::none;
  }

  // Makes the call lead from the keys of `old`.
  Status rescale(const DeviceCopy& old, const Norm& norm) noexcept {
    POSENC_TRY(rotation.rescale(old.plan(), copy.plan(), norm));
    POSENC_TRY(take_rope(old.plan(), rotation, inputs));
    inputs.old_rates = old.rates.bytes.get();
    return check_current_device("cuda::Rope", old.rates);
  }

  template <class AddParts>
  Status run(const AddParts& add_parts) noexcept {
    POSENC_TRY(take_rope(copy.plan(), rotation, inputs));
    POSENC_TRY(check_current_device("cuda::Rope", copy.rates));
    return launch_plan(rotation, inputs, queue, add_parts);
  }

  // On one array: in place if there is no `to`.
  template <class Array = Operand>
  Status run_one(const Array& from, const Operand& to = {}, const Norm& norm = {}) noexcept {
    return run([&](Plan& plan) { return add_part(plan, {.norm = &NormAccess::of(norm)}, from, to); });
  }

  template <class Array = Operand>
  Status run_two(const Array& q, const Operand& k) noexcept {
    return run([&](Plan& plan) {
      POSENC_TRY(add_part(plan, {}, q));
      return add_part(plan, {}, k);
    });
  }

  const DeviceCopy& copy;
  Queue queue;
  Inputs inputs;
  RuledRotation rotation;
};

inline Operand cache_operand(const Cache& cache, const cuda::DeviceList& slot_list) noexcept {
  return {"the cache", nullptr, &cache, &ListAccess::of(slot_list)};
}

POSENC_END_ISA
}  // namespace posenc::detail::gpu

// The views of a rotation, and their checks.
#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include "posenc/core/detail/view_checks.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/slots.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/kernels/select.hpp"

namespace posenc::detail {

// A view to rotate, in place or into another, with the kernels for its element types.
struct Operand {
  const char* name;
  const View* source;
  const View* destination;
  KernelPointer<RotateJob> rotate;
  KernelPointer<CopyJob> copy = nullptr;  // For the channels that do not rotate; null in place.
  const Slots* slot_list = nullptr;
};

POSENC_BEGIN_ISA

template <Element T>
Operand in_place(const char* name, const Heads<T>& heads) noexcept {
  return {name, &view_of(heads), &view_of(heads), kernel<RotateKernel<T, T>>()};
}

template <class Source, Element Out>
Operand out_of_place(const Heads<Source>& source, const Heads<Out>& destination, const Slots* slot_list) noexcept {
  using In = std::remove_const_t<Source>;
  return {
      "source", &view_of(source), &view_of(destination), kernel<RotateKernel<In, Out>>(), kernel<CopyKernel<In, Out>>(),
      slot_list};
}

inline Status check_destination(const Operand& operand) noexcept {
  const View& source = *operand.source;
  const View& destination = *operand.destination;
  POSENC_TRY(check_writable("destination", destination));
  if (source.heads != destination.heads || source.dim != destination.dim) {
    return Status::error("source has {} heads of dim {}, but destination has {} of dim {}", source.heads, source.dim,
                         destination.heads, destination.dim);
  }
  if (operand.slot_list == nullptr && source.tokens != destination.tokens) {
    return Status::error("source has {} tokens, but destination has {}", source.tokens, destination.tokens);
  }
  if (operand.slot_list != nullptr && operand.slot_list->size() != source.tokens) {
    return Status::error("source has {} tokens, but there are {} slots", source.tokens, operand.slot_list->size());
  }
  for (std::int64_t token = 0; operand.slot_list != nullptr && token < source.tokens; ++token) {
    if (operand.slot_list->at(token) >= destination.tokens) {
      return Status::error("slot {} of token {} is past the end of a destination of {} tokens",
                           operand.slot_list->at(token), token, destination.tokens);
    }
  }
  return check_apart("source", source, "destination", destination);
}

POSENC_OUTLINE inline Status check_any_operands(std::span<const Operand> operands, std::int64_t pairs,
                                                std::int64_t tokens, const char* counted) noexcept {
  for (const Operand& operand : operands) {
    const View& source = *operand.source;
    if (operand.copy == nullptr) {
      POSENC_TRY(check_writable(operand.name, source));
    } else {
      POSENC_TRY(check_readable(operand.name, source));
      POSENC_TRY(check_destination(operand));
    }
    if (source.tokens != tokens) {
      return Status::error("{} has {} tokens, but there are {} {}", operand.name, source.tokens, tokens, counted);
    }
    if (source.dim < 2 * pairs && tokens > 0) {
      return Status::error("{} has heads of dim {}, narrower than the rotated width {}", operand.name, source.dim,
                           2 * pairs);
    }
  }
  if (operands.size() < 2) return {};
  return check_apart(operands[0].name, *operands[0].source, operands[1].name, *operands[1].source);
}

// `counted` names what there are `tokens` of.
POSENC_INLINE Status check_operands(std::span<const Operand> operands, std::int64_t pairs, std::int64_t tokens,
                                    const char* counted) noexcept {
  bool ordinary = true;
  for (const Operand& operand : operands) {
    const View& view = *operand.source;
    ordinary =
        ordinary && operand.copy == nullptr && is_ordinary(view) && view.tokens == tokens && view.dim >= 2 * pairs;
  }
  if (ordinary && (operands.size() < 2 || !overlap(*operands[0].source, *operands[1].source))) [[likely]]
    return {};
  return check_any_operands(operands, pairs, tokens, counted);
}

POSENC_END_ISA
}  // namespace posenc::detail

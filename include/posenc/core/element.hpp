#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "posenc/core/detail/isa.hpp"
#include "posenc/core/float16.hpp"

namespace posenc {

/// An Element as a run-time value: float, Float16 or BFloat16.
enum class ElementType : std::uint8_t { f32, f16, bf16 };

namespace detail {

template <ReadableElement T>
inline constexpr ElementType element_type_of = std::same_as<const T, const float>     ? ElementType::f32
                                               : std::same_as<const T, const Float16> ? ElementType::f16
                                                                                      : ElementType::bf16;

template <class T>
inline constexpr std::int64_t size_of = sizeof(T);

POSENC_BEGIN_ISA

// Returns function(std::type_identity<T>()) for the Element that a checked `type` names.
template <class Function>
decltype(auto) with_element_type(ElementType type, const Function& function) {
  if (type == ElementType::f32) return function(std::type_identity<float>());
  if (type == ElementType::f16) return function(std::type_identity<Float16>());
  return function(std::type_identity<BFloat16>());
}

POSENC_END_ISA
}  // namespace detail
}  // namespace posenc

#pragma once

#include <cstdint>

#include "posenc/core/element.hpp"

namespace posenc {

struct DiagnoseOptions {
  std::int64_t head_dim = 0;             ///< Channels of a head: at least the Rope's dim, and at most 16,384.
  std::int64_t length = 0;               ///< The longest sequence, from 1 to 2^31. Every position is below it.
  ElementType dtype = ElementType::f32;  ///< What the kernel computes in. It sets the tolerance.
  bool exact_angles = false;             ///< Makes a fault of float32 angles, whose error grows with the position.
  std::int64_t heads = 9;                ///< Of a token, in every call. heads * head_dim is at most 262,144.
};

}  // namespace posenc

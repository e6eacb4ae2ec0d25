#pragma once

#include <cstdint>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/status.hpp"

namespace posenc {

/// Which channels form a pair. The checkpoint decides; the wrong choice gives no error, only a worse model.
enum class Pairing : std::uint8_t {
  half,         ///< x0 x1 x2 y0 y1 y2: Llama, Qwen, GPT-NeoX.
  interleaved,  ///< x0 y0 x1 y1 x2 y2: GPT-J, Cohere, DeepSeek, Llama in GGUF.
};

/// Where the rotated channels lie in a head that is wider than they are.
enum class Placement : std::uint8_t {
  front,
  back,  ///< MLA.
};

struct Layout {
  Pairing pairing = Pairing::half;
  Placement placement = Placement::front;

  friend bool operator==(const Layout&, const Layout&) = default;
};

namespace detail {
POSENC_BEGIN_ISA

inline Status check_layout(const Layout& layout) noexcept {
  POSENC_TRY(check_enum("layout.pairing", layout.pairing, Pairing::interleaved));
  return check_enum("layout.placement", layout.placement, Placement::back);
}

constexpr std::int64_t first_rotated_channel(const Layout& layout, std::int64_t dim, std::int64_t pairs) noexcept {
  return layout.placement == Placement::back ? dim - 2 * pairs : 0;
}

POSENC_END_ISA
}  // namespace detail
}  // namespace posenc

#pragma once

#include <cstdint>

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

}  // namespace posenc

// Turns rows of floats into a quantised format, and back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "posenc/core/format.hpp"

namespace posenc::detail {

// A job holds at most this many rows, and this many channels in all of them, so kernels keep their scales on the stack.
inline constexpr std::int64_t max_tile_rows = 64;
inline constexpr std::int64_t max_tile_channels = 4096;

// The formats that have a codec: all rows of format_table after the three element types.
using QuantisedFormats = std::make_index_sequence<format_count - 3>;
constexpr Format quantised_format(std::size_t index) noexcept { return static_cast<Format>(index + 3); }

struct CodecJob {
  std::byte* values = nullptr;  // rows * channels floats without gaps, at any alignment.
  std::byte* codes = nullptr;
  std::int64_t code_stride = 0;  // Bytes from row to row.
  std::int64_t rows = 1;
  std::int64_t channels = 0;
  std::byte* scales = nullptr;    // A float for each row. fp8 reads them, and i8 also writes them.
  std::int64_t scale_stride = 0;  // In bytes.
};

template <Format format>
struct EncodeKernel {
  using Job = CodecJob;
};

template <Format format>
struct DecodeKernel {
  using Job = CodecJob;
};

}  // namespace posenc::detail

#pragma once

#include <cstdint>
#include <cstring>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/matrix.hpp"

namespace posenc {

/// Where row r of m new rows lies among n old ones.
enum class ResizeAlignment : std::uint8_t {
  edges,    ///< At (r + 1/2) * n / m - 1/2, kept inside the table: PyTorch's default, align_corners=False.
  corners,  ///< At r * (n - 1) / (m - 1), so that the first and last rows stay: align_corners=True.
};

struct ResizeOptions {
  ResizeAlignment alignment = ResizeAlignment::edges;
  std::int64_t offset = 0;  ///< Rows before this are not positions, and are copied as they are.
};

/// Stretches or shrinks a learned table to the rows of `destination`, as torch.nn.functional.interpolate does with
/// mode="linear". Both are viewed as {.tokens = rows, .dim = width}. It allocates nothing, and writes nothing if it
/// fails: on a bad view, unequal widths, more than 2^31 rows or none from the offset on, or views that overlap.
template <class In, Element Out>
POSENC_ISA_TAG Status resize_table(const Heads<In>& source, const Heads<Out>& destination,
                                   const ResizeOptions& options = {}) noexcept {
  const detail::View& out = detail::view_of(destination);
  POSENC_TRY(detail::check_enum("alignment", options.alignment, ResizeAlignment::corners));
  POSENC_TRY(detail::check_matrix("source", detail::view_of(source)));
  POSENC_TRY(detail::check_matrix("destination", out));
  POSENC_TRY(detail::check_writable("destination", out));
  if (source.dim() != out.dim) {
    return Status::error("source has dim {}, but destination has dim {}", source.dim(), out.dim);
  }
  POSENC_TRY(
      detail::check_between("the number of rows", detail::greater(source.tokens(), out.tokens), 1, max_position));
  POSENC_TRY(detail::check_between("offset", options.offset, 0, detail::lesser(source.tokens(), out.tokens) - 1));
  POSENC_TRY(detail::check_apart("source", detail::view_of(source), "destination", out));

  // A row's place is a fraction of integers, so it does not blur in a long table.
  const bool corners = options.alignment == ResizeAlignment::corners;
  const std::int64_t old_rows = source.tokens() - options.offset;
  const std::int64_t new_rows = out.tokens - options.offset;
  const std::int64_t denominator = corners ? detail::greater(new_rows - 1, 1) : 2 * new_rows;
  for (std::int64_t row = 0; row < out.tokens; ++row) {
    const std::int64_t r = row - options.offset;
    const std::int64_t place =
        r < 0 ? 0 : detail::greater(corners ? r * (old_rows - 1) : (2 * r + 1) * old_rows - new_rows, 0);
    const std::int64_t below = r < 0 ? row : options.offset + place / denominator;
    const std::int64_t remainder = below + 1 < source.tokens() ? place % denominator : 0;
    const double share = static_cast<double>(remainder) / static_cast<double>(denominator);
    for (std::int64_t channel = 0; channel < out.dim; ++channel) {
      double value = detail::element_at(source, below, channel);
      if (remainder != 0) value += share * (detail::element_at(source, below + 1, channel) - value);
      const Out element(static_cast<float>(value));
      std::memcpy(out.at(row, 0, channel), &element, sizeof element);
    }
  }
  return {};
}

}  // namespace posenc

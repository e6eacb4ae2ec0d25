#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/angle_rows.hpp"
#include "posenc/detail/kernels/select.hpp"
#include "posenc/detail/matrix.hpp"
#include "posenc/scaling/detail/frequency_plan.hpp"
#include "posenc/scaling/frequencies.hpp"
#include "posenc/scaling/scaling.hpp"

namespace posenc {

enum class SinusoidalLayout : std::uint8_t {
  interleaved,    ///< sin0 cos0 sin1 cos1: the paper, DistilBERT.
  sines_first,    ///< sin0 sin1 cos0 cos1: Whisper, Marian, M2M100, XGLM.
  cosines_first,  ///< cos0 cos1 sin0 sin1: MusicGen.
};

/// The frequency of pair i, and what the spare channel of an odd width holds.
enum class SinusoidalExponent : std::uint8_t {
  paper,    ///< base^(-2i/dim), and one more sine: DistilBERT, Marian.
  fairseq,  ///< base^(-i/(floor(dim/2) - 1)), and a zero at the end: Whisper, M2M100, XGLM, MusicGen.
};

struct SinusoidalOptions {
  std::int64_t dim = 0;  ///< The width of an embedding: at most 65,536, odd or even.
  double base = 10000;
  Scaling scaling{};  ///< Its magnitude, if it has one, multiplies the sinusoid.
  SinusoidalLayout layout = SinusoidalLayout::interleaved;
  SinusoidalExponent exponent = SinusoidalExponent::paper;
  std::int64_t offset = 0;                    ///< The row of position 0: 2 in M2M100 and XGLM.
  std::optional<std::int64_t> padding_row{};  ///< A row that is all zeros: 1 in M2M100, where it is position -1.
};

/// Sinusoidal position embeddings, without a table. A token at position p gets row r = p + offset, which holds the
/// sine and cosine of r * frequency[i] for each pair i. A Sinusoidal is immutable, cheap to copy and safe to share
/// between threads.
///
/// Calls that return a Status allocate nothing, and write nothing if they fail: on a bad view, a position or row
/// beyond ±2^31, or sizes that do not agree. If a view has several heads, such as the sequences of a batch, each gets
/// the token's row.
class Sinusoidal {
 public:
  static Result<Sinusoidal> create(const SinusoidalOptions& options);

  /// For a model without them: it has dim 0, checks the view and positions, and writes nothing.
  static Sinusoidal none() { return Sinusoidal(Plan{}); }

  // Moving copies, so that no Sinusoidal is ever empty.
  Sinusoidal(const Sinusoidal&) = default;
  Sinusoidal& operator=(const Sinusoidal&) = default;

  [[nodiscard]] std::int64_t dim() const noexcept { return plan_->options.dim; }

  /// One per sine, at the pinned length; if none has been given, at the shortest.
  [[nodiscard]] const Frequencies& frequencies() const& noexcept { return plan_->frequencies; }
  [[nodiscard]] Frequencies frequencies() const&& { return plan_->frequencies; }

  [[nodiscard]] bool depends_on_length() const noexcept { return plan_->options.scaling.depends_on_length(); }

  /// This Sinusoidal, pinned to a sequence of `length` tokens, as Rope::for_length is. The offset does not count.
  [[nodiscard]] Result<Sinusoidal> for_length(std::int64_t length) const;

  /// Adds each token's row in place.
  template <Element T>
  POSENC_ISA_TAG Status add(const Positions& positions, const Heads<T>& embeddings) const noexcept {
    return write(positions, "embeddings", detail::view_of(embeddings),
                 {detail::kernel<detail::AddKernel<float, T>>(), detail::kernel<detail::InterleaveKernel<T>>(), true});
  }

  /// Overwrites each token of `table` with its row. A checkpoint's table starts at position -offset.
  template <Element T>
  POSENC_ISA_TAG Status fill(const Positions& positions, const Heads<T>& table) const noexcept {
    return write(
        positions, "table", detail::view_of(table),
        {detail::kernel<detail::CopyKernel<float, T>>(), detail::kernel<detail::InterleaveKernel<T>>(), false});
  }

 private:
  static constexpr std::int64_t max_dim = 65536;
  static constexpr std::int64_t chunk_pairs = 512;  // Their angles live on the stack.

  struct Plan : detail::FrequencyPlan {
    SinusoidalOptions options{};
  };

  // The kernels that add to a view, or those that overwrite it.
  struct Writer {
    detail::KernelPointer<detail::CopyJob> plain;
    detail::KernelPointer<detail::InterleaveJob> interleave;
    bool add;
  };

  explicit Sinusoidal(Plan plan) : plan_(new Plan(std::move(plan))) {}

  POSENC_ISA_TAG [[nodiscard]] double row_of(const Positions& positions, std::int64_t token) const noexcept {
    return positions.at(token) + static_cast<double>(plan_->options.offset);
  }

  POSENC_ISA_TAG Status write(const Positions& positions, const char* name, const detail::View& view,
                              const Writer& writer) const noexcept;
  POSENC_ISA_TAG void write_row(double row, const detail::View& view, std::int64_t token,
                                const Writer& writer) const noexcept;

  std::shared_ptr<const Plan> plan_;
};

inline Result<Sinusoidal> Sinusoidal::create(const SinusoidalOptions& options) {
  POSENC_TRY(detail::check_enum("layout", options.layout, SinusoidalLayout::cosines_first));
  POSENC_TRY(detail::check_enum("exponent", options.exponent, SinusoidalExponent::fairseq));
  const bool paper = options.exponent == SinusoidalExponent::paper;
  POSENC_TRY(detail::check_between("dim", options.dim, paper ? 1 : 2, max_dim));
  POSENC_TRY(detail::check_base(options.base));
  POSENC_TRY(detail::check_between("offset", options.offset, -max_position, max_position));
  POSENC_TRY(detail::check_between("padding_row", options.padding_row.value_or(0), 0, max_position));

  const std::int64_t sines = paper ? (options.dim + 1) / 2 : options.dim / 2;
  const double steps =
      paper ? static_cast<double>(options.dim) / 2 : static_cast<double>(detail::greater(sines - 1, 1));
  const double stretch = static_cast<double>(sines) / steps;  // At most 2, so the power below is finite.
  Plan plan;
  plan.scaling = Scaling(options.scaling);
  plan.trained = detail::geometric_frequencies(options.base, sines, steps);
  plan.base = options.base < 1e150 ? std::pow(options.base, stretch) : options.base;
  plan.options = options;
  POSENC_TRY(plan.start());
  return Sinusoidal(std::move(plan));
}

inline Result<Sinusoidal> Sinusoidal::for_length(std::int64_t length) const {
  POSENC_TRY(detail::check_length("length", length, 0));
  if (!depends_on_length()) return *this;
  Plan plan = *plan_;
  POSENC_TRY(plan.pin(length));
  return Sinusoidal(std::move(plan));
}

inline Status Sinusoidal::write(const Positions& positions, const char* name, const detail::View& view,
                                const Writer& writer) const noexcept {
  POSENC_TRY(plan_->check_pinned("Sinusoidal"));
  POSENC_TRY(detail::check_embeddings(name, view, positions, dim()));
  POSENC_TRY(detail::check_before_change(positions, plan_->length, plan_->change));
  for (std::int64_t token = 0; token < positions.size() && plan_->options.offset != 0; ++token) {
    if (std::fabs(row_of(positions, token)) > max_position) {
      return Status::error("position {} of token {} goes beyond ±2^31 with the offset {}", positions.at(token), token,
                           plan_->options.offset);
    }
  }
  if (dim() == 0 || view.empty()) return {};

  const std::optional<std::int64_t>& padding_row = plan_->options.padding_row;
  const std::int64_t waves = std::ssize(plan_->trained) + dim() / 2;
  for (std::int64_t token = 0; token < view.tokens; ++token) {
    const double row = row_of(positions, token);
    const bool is_padding = padding_row && row == static_cast<double>(*padding_row);
    if (!is_padding) write_row(row, view, token, writer);
    const std::int64_t zeros = is_padding ? dim() : dim() - waves;
    for (std::int64_t head = 0; head < view.heads && zeros > 0 && !writer.add; ++head) {
      std::memset(view.at(token, head, dim() - zeros), 0, detail::to_size(zeros * view.element_size()));
    }
  }
  return {};
}

inline void Sinusoidal::write_row(double row, const detail::View& view, std::int64_t token,
                                  const Writer& writer) const noexcept {
  alignas(64) float sin[chunk_pairs];
  alignas(64) float cos[chunk_pairs];
  detail::Point point{};
  const bool fractions = detail::set_coordinate(point, 0, row);
  const detail::PhaseRates all = plan_->rates();
  const auto gain = static_cast<float>(plan_->frequencies.magnitude);
  const auto put = [&](const float* values, std::int64_t count, std::int64_t channel) {
    writer.plain({detail::bytes_of(values), view.at(token, 0, channel), count, view.heads, 0, view.head_bytes()});
  };

  const std::int64_t all_cosines = dim() / 2;
  for (std::int64_t first = 0; first < all.pairs; first += chunk_pairs) {
    const std::int64_t sines = detail::lesser(all.pairs - first, chunk_pairs);
    const std::int64_t cosines = detail::lesser(all_cosines - first, chunk_pairs);
    const detail::PhaseRates rates = detail::slice_pairs(all, first, sines);
    detail::kernel<detail::AngleKernel>()({.rates = &rates,
                                           .points = &point,
                                           .fractions = fractions,
                                           .cos_gain = gain,
                                           .sin_gain = gain,
                                           .cos = cos,
                                           .sin = sin});

    if (plan_->options.layout == SinusoidalLayout::interleaved) {
      for (std::int64_t head = 0; head < view.heads; ++head) {
        writer.interleave({sin, cos, view.at(token, head, 2 * first), cosines, writer.add});
      }
      if (sines > cosines) put(sin + cosines, 1, dim() - 1);
    } else {
      const bool sines_first = plan_->options.layout == SinusoidalLayout::sines_first;
      put(sin, sines, sines_first ? first : all_cosines + first);
      put(cos, cosines, sines_first ? all.pairs + first : first);
    }
  }
}

}  // namespace posenc

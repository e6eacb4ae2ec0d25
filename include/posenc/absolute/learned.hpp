#pragma once

#include <cstdint>
#include <type_traits>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/detail/position_runs.hpp"
#include "posenc/core/float16.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/detail/kernels/select.hpp"
#include "posenc/detail/matrix.hpp"

namespace posenc {

struct LearnedOptions {
  std::int64_t offset = 0;  ///< The row of position 0: 2 in OPT and BART, the padding token's id + 1 in RoBERTa.
  std::int64_t rows = 0;    ///< The rows that the table must have, those before `offset` included; 0 for any.
};

/// Learned position embeddings: a token at position p gets row p + offset of the checkpoint's table. OPT and RoBERTa
/// give padding the row before the offset, which is position -1. A Learned is immutable, cheap to copy and safe to
/// share between threads.
class Learned {
 public:
  /// Borrows `table`, viewed as {.tokens = rows, .dim = width}; its memory must outlive the result.
  template <class T>
  static Result<Learned> create(const Heads<T>& table, const LearnedOptions& options = {}) {
    POSENC_TRY(detail::check_matrix("table", detail::view_of(table)));
    if (options.rows != 0 && options.rows != table.tokens()) {
      return Status::error("table has {} rows, but rows is {}", table.tokens(), options.rows);
    }
    POSENC_TRY(detail::check_between("offset", options.offset, 0, table.tokens() - 1));
    Learned learned;
    learned.table_ = detail::view_of(table);
    learned.offset_ = options.offset;
    return learned;
  }

  /// For a model without them: it has dim 0, checks the view and positions, and adds nothing.
  static Learned none() noexcept { return {}; }

  [[nodiscard]] std::int64_t dim() const noexcept { return table_.dim; }

  /// The longest sequence that the table serves: its rows less the offset.
  [[nodiscard]] std::int64_t length() const noexcept { return table_.tokens - offset_; }

  /// Adds each token's row in place, to every head if there are several, such as the sequences of a batch.
  ///
  /// It allocates nothing, and writes nothing if it fails: on a position that is not whole or has no row, a bad view,
  /// sizes that do not agree, or embeddings that overlap the table.
  template <Element T>
  POSENC_ISA_TAG Status add(const Positions& positions, const Heads<T>& embeddings) const noexcept {
    const Add add_rows = detail::with_element_type(table_.type, []<Element Stored>(std::type_identity<Stored>) {
      return detail::kernel<detail::AddKernel<Stored, T>>();
    });
    return add(positions, detail::view_of(embeddings), add_rows);
  }

 private:
  using Add = detail::KernelPointer<detail::CopyJob>;

  Learned() = default;

  POSENC_ISA_TAG Status add(const Positions& positions, const detail::View& embeddings, Add add_rows) const noexcept {
    POSENC_TRY(detail::check_embeddings("embeddings", embeddings, positions, dim()));
    if (dim() == 0) return {};
    POSENC_TRY(detail::check_whole("token", positions));
    for (std::int64_t token = 0, run = 0; token < positions.size(); token += run) {
      const std::int64_t position = detail::whole_at(positions, token);
      if (position < -offset_ || position >= length()) {
        return Status::error("position {} of token {} is outside the table, which has {} rows, for positions {} to {}",
                             position, token, table_.tokens, -offset_, length() - 1);
      }
      run = detail::run_length(positions, token, length() - position);
    }
    POSENC_TRY(detail::check_apart("table", table_, "embeddings", embeddings));
    if (embeddings.empty()) return {};

    for (std::int64_t token = 0, run = 0; token < positions.size(); token += run) {
      run = detail::run_length(positions, token, positions.size());
      for (std::int64_t head = 0; head < embeddings.heads; ++head) {
        add_rows({.source = table_.at(detail::whole_at(positions, token) + offset_, 0),
                  .destination = embeddings.at(token, head),
                  .channels = dim(),
                  .rows = run,
                  .source_stride = table_.token_bytes(),
                  .destination_stride = embeddings.token_bytes()});
      }
    }
    return {};
  }

  detail::View table_{};
  std::int64_t offset_ = 0;
};

}  // namespace posenc

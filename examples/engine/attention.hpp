#pragma once

#include "matrix.hpp"

namespace engine {

/// Causal grouped-query attention: softmax(scale * Q K^T) V, one tile of scores at a time.
///
/// A row holds all heads of a token side by side. The queries belong to the last tokens of `keys` and `values`.
Matrix attend(const MatrixView& queries, const MatrixView& keys, const MatrixView& values, Index head_dim, float scale);

}  // namespace engine

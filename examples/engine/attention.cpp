#include "attention.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace engine {
namespace {

// A tile of scores stays in the L2 cache, however long the sequence is.
constexpr Index query_tile = 64;
constexpr Index key_tile = 512;

/// Attention over one key head. Each of the last tokens has `group` consecutive rows of `queries`.
/// The softmax is taken online: when a later tile raises a row's maximum, its sums so far are scaled down.
Matrix attend_one_head(const Matrix& queries, Index group, const MatrixView& keys, const MatrixView& values) {
  const Index rows = queries.rows();
  const Index past = keys.rows() - (rows / group);
  Matrix mixed = Matrix::Zero(rows, values.cols());
  Eigen::ArrayXf maximum = Eigen::ArrayXf::Constant(rows, std::numeric_limits<float>::lowest());
  Eigen::ArrayXf total = Eigen::ArrayXf::Zero(rows);
  Matrix scores;
  for (Index first = 0; first < keys.rows(); first += key_tile) {
    const Index count = std::min(key_tile, keys.rows() - first);
    scores.noalias() = queries * keys.middleRows(first, count).transpose();
    for (Index row = 0; row < rows; ++row) {
      const Index visible = std::clamp<Index>(past + (row / group) + 1 - first, 0, count);
      scores.row(row).tail(count - visible).setZero();
      if (visible == 0) continue;
      auto weights = scores.row(row).head(visible).array();
      const float raised = std::max(maximum[row], weights.maxCoeff());
      const float decay = std::exp(maximum[row] - raised);
      weights = (weights - raised).exp();
      maximum[row] = raised;
      total[row] = (total[row] * decay) + weights.sum();
      mixed.row(row) *= decay;
    }
    mixed.noalias() += scores * values.middleRows(first, count);
  }
  mixed.array().colwise() /= total;
  return mixed;
}

}  // namespace

Matrix attend(const MatrixView& queries, const MatrixView& keys, const MatrixView& values, Index head_dim,
              float scale) {
  const Index group = queries.cols() / keys.cols();
  const Index past = keys.rows() - queries.rows();
  Matrix result(queries.rows(), queries.cols());
  for (Index channel = 0; channel < keys.cols(); channel += head_dim) {
    for (Index first = 0; first < queries.rows(); first += query_tile) {
      const Index count = std::min(query_tile, queries.rows() - first);
      const Index seen = past + first + count;
      // The query heads that share a key head become extra rows, so that one product serves them all.
      Matrix stacked = scale * queries.block(first, channel * group, count, head_dim * group);
      stacked.resize(count * group, head_dim);  // Same size, so Eigen keeps the elements.
      Matrix mixed = attend_one_head(stacked, group, keys.block(0, channel, seen, head_dim),
                                     values.block(0, channel, seen, head_dim));
      mixed.resize(count, head_dim * group);
      result.block(first, channel * group, count, head_dim * group) = mixed;
    }
  }
  return result;
}

}  // namespace engine

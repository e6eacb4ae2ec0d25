#pragma once

#include <Eigen/Core>

namespace engine {

using Index = Eigen::Index;

/// Activations and caches hold one token a row; weights hold one output channel a row, as checkpoints do.
using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using MatrixView = Eigen::Ref<const Matrix>;

}  // namespace engine

#include "posenc/adapters/eigen.hpp"

#include <cmath>
#include <utility>

#include "common.hpp"

namespace posenc::testing {
namespace {

using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Matrix>
concept Viewable = requires { token_rows(std::declval<Matrix>(), 2); };
static_assert(Viewable<RowMajor&> && Viewable<Eigen::Map<RowMajor>>);
static_assert(!Viewable<RowMajor>, "a temporary would dangle");
static_assert(!Viewable<decltype(RowMajor() + RowMajor())>);
static_assert(std::is_same_v<decltype(token_rows(std::declval<const RowMajor&>(), 2)), Heads<const float>>);
static_assert(!std::is_constructible_v<Heads<BFloat16>, Eigen::half*, Shape>);
static_assert(!std::is_constructible_v<Heads<Float16>, Eigen::bfloat16*, Shape>);

Eigen::MatrixXf random_matrix(Eigen::Index rows, Eigen::Index columns) {
  return Eigen::Map<const Eigen::MatrixXf>(random_floats(rows * columns, 1).data(), rows, columns);
}

// The block-diagonal matrix of the RoFormer paper.
Eigen::MatrixXd rotation_matrix(Eigen::Index dim, double position, Pairing pairing) {
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(dim, dim);
  for (Eigen::Index i = 0; i < dim / 2; ++i) {
    const double angle = position * std::pow(1e4, -2.0 * static_cast<double>(i) / static_cast<double>(dim));
    const Eigen::Index x = pairing == Pairing::half ? i : 2 * i;
    const Eigen::Index y = pairing == Pairing::half ? i + dim / 2 : 2 * i + 1;
    matrix(x, x) = matrix(y, y) = std::cos(angle);
    matrix(y, x) = std::sin(angle);
    matrix(x, y) = -std::sin(angle);
  }
  return matrix;
}

TEST(Eigen, MatchesTheDenseRotationMatrix) {
  for (const Pairing pairing : {Pairing::half, Pairing::interleaved}) {
    const Eigen::MatrixXf before = random_matrix(40, 3);
    Eigen::MatrixXf after = before;
    ASSERT_TRUE(succeeds(make({.dim = 20, .layout = {pairing}}).apply(Range{1000, 3}, token_columns(after, 20))));
    for (Eigen::Index token = 0; token < 3; ++token) {
      const Eigen::MatrixXd turn = rotation_matrix(20, 1000 + static_cast<double>(token), pairing);
      const Eigen::VectorXd second_head = before.col(token).tail(20).cast<double>();
      EXPECT_LE((turn.lazyProduct(second_head) - after.col(token).tail(20).cast<double>()).cwiseAbs().maxCoeff(), 1e-6);
    }
  }
}

TEST(Eigen, ViewsBlocksMapsAndTransposesInEitherOrder) {
  const Rope rope = make({.dim = 4});
  const RowMajor before = random_matrix(5, 20);
  RowMajor plain = before;
  RowMajor rows = before;
  Eigen::MatrixXf columns = before.transpose();
  ASSERT_TRUE(succeeds(rope.apply(Range{1, 3}, Heads<float>(&plain(1, 2), {3, 3, 4, 20}))));
  ASSERT_TRUE(succeeds(rope.apply(
      Range{1, 3}, token_rows(rows.block(1, 2, 3, 8), 4),
      token_rows(Eigen::Map<RowMajor, 0, Eigen::OuterStride<>>(&rows(1, 10), 3, 4, Eigen::OuterStride<>(20)), 4))));
  ASSERT_TRUE(succeeds(rope.apply(Range{1, 2}, token_rows(columns.block(2, 1, 12, 2).transpose(), 4))));
  ASSERT_TRUE(succeeds(rope.apply(Range{3, 1}, token_columns(columns.col(3).segment(2, 12), 4))));
  EXPECT_NE(plain, before);
  EXPECT_EQ(rows, plain);
  EXPECT_EQ(RowMajor(columns.transpose()), plain);
}

TEST(Eigen, ViewsHalfAndBfloat16) {
  Eigen::Matrix<Eigen::half, 2, 1> half(Eigen::half(1.0F), Eigen::half(0.0F));
  Eigen::Matrix<Eigen::bfloat16, 1, 2> brain(Eigen::bfloat16(1.0F), Eigen::bfloat16(0.0F));
  ASSERT_TRUE(succeeds(make({.dim = 2}).apply(Range{1, 1}, token_columns(half, 2), token_rows(brain, 2))));
  EXPECT_NEAR(static_cast<float>(half[1]), 0.841470985, 0x1p-12);
  EXPECT_NEAR(static_cast<float>(brain[1]), 0.841470985, 0x1p-9);
}

TEST(Eigen, RefusesChannelsThatAreNotContiguous) {
  Eigen::MatrixXf matrix = random_matrix(4, 4);
  const Rope rope = make({.dim = 2});
  EXPECT_TRUE(refused(rope.apply(Range{0, 4}, token_rows(matrix, 2)), {"not contiguous"}));
  EXPECT_TRUE(refused(rope.apply(Range{0, 1}, token_rows(matrix.row(1), 2)), {"not contiguous"}));
  EXPECT_TRUE(refused(rope.apply(Range{0, 1}, token_columns(matrix.diagonal(), 2)), {"not contiguous"}));
  EXPECT_TRUE(refused(rope.apply(Range{0, 4}, token_columns(matrix, 3)), {"head_dim"}));
  EXPECT_TRUE(refused(rope.apply(Range{0, 4}, token_columns(matrix, 0)), {"head_dim"}));
  EXPECT_EQ(matrix, random_matrix(4, 4));
}

}  // namespace
}  // namespace posenc::testing

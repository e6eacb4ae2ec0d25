#include <Eigen/Core>
#include <posenc/adapters/eigen.hpp>

#include "check.hpp"

namespace v0_1 {

TEST(Names, Eigen) {
  Eigen::MatrixXf columns(8, 3);
  const posenc::Heads<float> q = posenc::token_columns(columns, 4);
  expect_ok(q.check());
  expect(q.data() == columns.data() && q.tokens() == 3 && q.heads() == 2 && q.dim() == 4);

  const std::vector<Eigen::half> halves(24);
  const Eigen::Map<const Eigen::Matrix<Eigen::half, 3, 8, Eigen::RowMajor>> rows(halves.data());
  const posenc::Heads<const posenc::Float16> k = posenc::token_rows(rows.rightCols(4), 4);
  expect_ok(k.check());
  expect(k.tokens() == 3 && k.heads() == 1 && k.token_stride() == 8);
}

}  // namespace v0_1

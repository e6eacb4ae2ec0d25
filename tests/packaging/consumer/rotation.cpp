#include <array>
#include <posenc/posenc.hpp>

float rotated_by_one_radian(const posenc::Rope& rope) {
  std::array<float, 2> head{1, 0};
  return rope.apply(posenc::Range{1, 1}, posenc::Heads<float>(head.data(), {1, 1, 2})).ok() ? head[0] : 0;
}

// diagnose, on a kernel of the user's own.
#include <algorithm>
#include <cstdint>
#include <posenc/testing/diagnose.hpp>
#include <posenc/testing/diagnosis.hpp>
#include <posenc/testing/options.hpp>
#include <posenc/testing/tolerance.hpp>
#include <span>
#include <sstream>
#include <string>

#include "check.hpp"

namespace v0_2 {

auto kernel_with_base(double base) {
  return [base](std::span<const std::int64_t> positions, const posenc::Heads<float>& x) {
    float* head = x.data();
    for (const std::int64_t position : positions) {
      for (std::int64_t index = 0; index < x.heads(); ++index, head += x.dim()) {
        std::ranges::copy(rotated({head, head + x.dim()}, base, static_cast<double>(position)), head);
      }
    }
  };
}

TEST(Names, Diagnose) {
  const posenc::Rope rope = posenc::Rope::create({.dim = 16, .base = 500000}).value();
  const posenc::DiagnoseOptions options{
      .head_dim = 16, .length = 4096, .dtype = posenc::ElementType::f32, .exact_angles = true, .heads = 2};
  EXPECT_TRUE(posenc::diagnose(kernel_with_base(500000), rope, options));

  const posenc::Diagnosis wrong = posenc::diagnose(kernel_with_base(10000), rope, options);
  const posenc::Fault& fault = wrong.faults.at(0);
  expect(!wrong.ok() && !static_cast<bool>(wrong) && wrong.error.empty());
  expect(fault.kind == posenc::FaultKind::frequencies && wrong.message() == "frequencies: " + fault.message);
  std::ostringstream printed;
  printed << wrong;
  expect(printed.str() == wrong.message());
  expect(!posenc::diagnose(kernel_with_base(500000), rope, {.head_dim = 8, .length = 1}).error.empty());

  using enum posenc::FaultKind;
  std::string names;
  for (const auto kind : {layout, direction, magnitude, frequencies, offset, precision, other}) {
    names.append(posenc::to_string(kind)).append(" ");
  }
  expect(names == "layout direction magnitude frequencies offset precision other ");
  expect(posenc::rotation_tolerance(rope, posenc::ElementType::f32, 100000, true) < 1e-5);
  expect(posenc::rotation_tolerance(rope, posenc::ElementType::bf16, 0) > 0x1p-8);
}

}  // namespace v0_2

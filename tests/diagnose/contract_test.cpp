// What diagnose promises the kernel and its caller.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "reports.hpp"
#include "ropes.hpp"

namespace posenc::testing {
namespace {

TEST(Contract, PosencPassesWithExactAnglesAtAnyWidthAndLength) {
  const Axes image = image_axes(16, ImageFrequencies::alternating).value();
  const std::vector<Rope> ropes{
      Rope::none(), Rope::create({.dim = 2}).value(), Rope::create({.dim = 16, .base = 100, .axes = image}).value(),
      Rope::from_frequencies({{0, -0.5, 7, 1e-9, 1000}, 1e-3}, {Pairing::interleaved, Placement::back}).value()};
  for (const Rope& rope : ropes) {
    const auto kernel = [&](PositionSpan p, const Heads<float>& x) {
      return rope.axes().count == 1 ? rope.apply(p, x) : rope.apply({p.first(p.size() / 2), p.last(p.size() / 2)}, x);
    };
    for (const std::int64_t length : {std::int64_t{1}, std::int64_t{2}, std::int64_t{77}, max_position}) {
      EXPECT_TRUE(diagnose(kernel, rope, {.head_dim = 17, .length = length, .exact_angles = true}));
    }
  }
}

TEST(Contract, FindsFaultsAtTheShortestLengthsAndTheWidestHead) {
  const Kernel scaled{.settings = {.dim = 8}, .gain = 2};
  for (const std::int64_t length : {1, 2, 5, 40}) {
    EXPECT_TRUE(reports(diagnose_as(scaled.settings, scaled, length), {FaultKind::magnitude}));
    EXPECT_TRUE(reports(diagnose_as(scaled.settings, Kernel{.settings = scaled.settings, .offsets = {1}}, length),
                        {FaultKind::offset}, {"1 too high"}));
  }
  const Kernel wide{.settings = {.dim = 4096, .base = 5e5, .interleaved = true}};
  EXPECT_TRUE(reports(diagnose_as({.dim = 4096}, wide), {FaultKind::layout, FaultKind::frequencies}, {"500,000"}));
  EXPECT_TRUE(reports(diagnose(Kernel{}, Rope::none(), {128, 4096}), {FaultKind::layout}, {"should be none"}));
}

TEST(Contract, TheKernelGetsWhatWasPromised) {
  int calls = 0;
  const Kernel faulty{.settings = {.dim = 8}, .sign = -1};
  auto kernel = [&, move_only = std::make_unique<int>()](PositionSpan positions, const Heads<float>& x) {
    ++calls;
    EXPECT_EQ(std::ssize(positions), x.tokens());
    EXPECT_EQ(x.heads(), 5);
    EXPECT_EQ(x.token_stride(), 5 * 8);
    EXPECT_GE(*std::min_element(positions.begin(), positions.end()), 0);
    EXPECT_LE(*std::max_element(positions.begin(), positions.end()), 999);
    EXPECT_TRUE(std::all_of(x.data(), x.data() + x.tokens() * x.token_stride(),
                            [](float value) { return std::abs(value) <= 1 && round_to(Type::bf16, value) == value; }));
    faulty(positions, x);
  };
  const DiagnoseOptions options{.head_dim = 8, .length = 1000, .dtype = ElementType::bf16, .heads = 5};
  EXPECT_TRUE(reports(diagnose(kernel, rope_for(faulty.settings), options), {FaultKind::direction}));
  EXPECT_EQ(calls, 12);
}

TEST(Contract, APinnedRopeKeepsItsLength) {
  const Kernel kernel{.settings = {.dim = 16, .method = Method::long_rope}, .length = 8192};
  const Rope rope = rope_for(kernel.settings);
  EXPECT_TRUE(diagnose(kernel, rope.for_length(8192).value(), {16, 4096}));
  EXPECT_TRUE(diagnose(kernel, rope.for_length(10).value(), {16, 8192})) << "a pin that is too short is replaced";
  EXPECT_FALSE(diagnose(kernel, rope, {16, 4096}));
}

TEST(Contract, BadOptionsAreRefusedBeforeAnyCall) {
  const auto refusal = [](const DiagnoseOptions& options) {
    const auto kernel = [](PositionSpan, const Heads<float>&) { ADD_FAILURE(); };
    const Diagnosis diagnosis = diagnose(kernel, Rope::create({.dim = 8}).value(), options);
    EXPECT_FALSE(diagnosis.ok());
    return diagnosis.message().substr(0, diagnosis.error.find(';'));
  };
  EXPECT_EQ(refusal({.length = 10}), "head_dim is 0");
  EXPECT_EQ(refusal({6, 10}), "head_dim is 6");
  EXPECT_EQ(refusal({16385, 10}), "head_dim is 16385");
  EXPECT_EQ(refusal({8, 0}), "length is 0");
  EXPECT_EQ(refusal({8, max_position + 1}), "length is 2147483649");
  EXPECT_EQ(refusal({.head_dim = 8, .length = 10, .dtype = static_cast<ElementType>(3)}), "dtype is 3");
  EXPECT_EQ(refusal({.head_dim = 8, .length = 10, .heads = 0}), "heads is 0");
  EXPECT_EQ(refusal({.head_dim = 8, .length = 10, .heads = 32769}), "heads is 32769");
}

TEST(Contract, AFailedStatusIsAFault) {
  const auto kernel = [](PositionSpan, const Heads<float>&) { return Status::error("no device"); };
  EXPECT_TRUE(reports(diagnose(kernel, Rope::none(), {8, 10}), {FaultKind::other}, {"the kernel failed: no device"}));
}

TEST(Contract, GoogleTestPrintsTheFaults) {
  const Diagnosis diagnosis{{{FaultKind::layout, "one"}, {FaultKind::offset, "two"}}};
  const ::testing::AssertionResult result(diagnosis);
  EXPECT_FALSE(result);
  EXPECT_STREQ(result.message(), "layout: one\noffset: two");
}

TEST(Contract, TheManualsLineForGoogleTest) {
  const Kernel kernel{.settings = {.base = 500000}, .values = Type::bf16};
  const Rope rope = rope_for(kernel.settings);
  EXPECT_TRUE(posenc::diagnose(kernel, rope, {.head_dim = 128, .length = 8192, .dtype = posenc::ElementType::bf16}));
}

TEST(Tolerance, IsThePublishedFormulaAndTheOneThatIsEnforced) {
  const Kernel exact{.settings = {.dim = 2}, .arithmetic = Type::f64};
  const Rope rope = rope_for(exact.settings);
  EXPECT_NEAR(rotation_tolerance(rope, ElementType::f32, 0), 2.6974e-6, 1e-10);
  EXPECT_NEAR(rotation_tolerance(rope, ElementType::f16, -4096), 5.5270e-3, 1e-7);  // sqrt(2) (2^-19 + 2^-9 + 2^-9)
  EXPECT_NEAR(rotation_tolerance(rope, ElementType::bf16, 4096, true), 2.2100e-2, 1e-6);
  EXPECT_NEAR(rotation_tolerance(rope, ElementType::f32, max_position), 2.8284, 1e-4);
  EXPECT_NEAR(rotation_tolerance(rope_for({}), ElementType::f32, 131072), 0.099, 5e-4);  // The manual's table.

  for (const double share : {0.95, 1.05}) {
    const auto kernel = [&](PositionSpan positions, const Heads<float>& x) {
      exact(positions, x);
      x.data()[0] += static_cast<float>(share * rotation_tolerance(rope, ElementType::f16, positions[0]));
    };
    EXPECT_EQ(diagnose(kernel, rope, {2, 10000, ElementType::f16}).ok(), share < 1);
  }
}

}  // namespace
}  // namespace posenc::testing

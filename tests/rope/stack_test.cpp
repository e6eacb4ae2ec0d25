// The stack that per-step calls take. Engines run them on fibres and on threads with small stacks.
#include <functional>

#include "common.hpp"
#include "support/stack.hpp"

namespace posenc::testing {
namespace {

TEST(Stack, NoPerStepCallTakes32KiB) {
#if !defined(__OPTIMIZE__)
  GTEST_SKIP() << "the bound is for optimised builds";
#endif
  const Rope dynamic = make({.dim = 512, .scaling = DynamicNtk{.factor = 2, .trained_length = 16}});
  const Rope rope = dynamic.for_length(100).value();
  const Range at{0, 40};
  Tensor<float> q({.tokens = 40, .dim = 512});
  Tensor<Float16> k({.tokens = 40, .dim = 512});
  Tensor<float> scores({.tokens = 40, .dim = 40});
  Tensor<float> weights({.tokens = 40, .dim = 512});
  const auto table = CosSinTable<float>::concatenated(weights.view().data(), 40, 512);
  const Sinusoidal sinusoidal = Sinusoidal::create({.dim = 512}).value();
  const Alibi alibi = Alibi::create({.heads = 1}).value();
  const BucketBias buckets = BucketBias::create(weights.view().slice_channels(0, 1), {.buckets = 40}).value();
  const Shaw shaw = Shaw::create(weights.view(), {.left = 30, .right = 9}).value();
  Angles angles;
  const std::vector<std::function<Status()>> calls{
      [&] { return rope.apply(at, q.view(), k.view()); },
      [&] { return rope.apply_into(at, q.view(), k.view()); },
      [&] { return rope.angles(at, angles); },
      [&] { return rotate(angles, {}, q.view(), k.view()); },
      [&] { return dynamic.append_angles(at, 77, angles); },
      [&] { return rope.shift(at, k.view()); },
      [&] { return rope.shift(5, k.view()); },
      [&] { return rescale(rope, rope, at, k.view()); },
      [&] { return export_table(rope, at, table); },
      [&] { return rotate(table, at, {}, k.view()); },
      [&] { return sinusoidal.add(at, q.view()); },
      [&] { return alibi.add(at, at, scores.view()); },
      [&] { return buckets.add(at, at, scores.view()); },
      [&] { return shaw.add_key_term(at, at, q.view(), scores.view()); },
      [&] { return shaw.add_value_term(at, at, scores.view(), q.view()); }};
  for (std::size_t index = 0; index < calls.size(); ++index) {
    EXPECT_LT(stack_taken_by([&] { return calls[index]().ok(); }), 32 * 1024) << "call " << index;
  }
  EXPECT_GT(stack_taken_by([&] { return calls[0]().ok(); }), 16 * 1024) << "the measure misses the tile of angles";
}

}  // namespace
}  // namespace posenc::testing

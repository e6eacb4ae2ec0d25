// One Rope and one Angles, shared by threads that each take a part of the same buffer. Also run under TSan.
#include <array>
#include <thread>

#include "common.hpp"

namespace posenc::testing {
namespace {

TEST(Threads, ShareARopeAndGetTheBitsOfOneThread) {
  const Rope rope = make({.dim = 64, .scaling = DynamicNtk{.factor = 2, .trained_length = 16}});
  const Rope pinned = rope.for_length(64).value();
  Angles shared;
  ASSERT_TRUE(succeeds(pinned.angles(Range{0, 64}, shared)));

  const auto work = [&](const Heads<float>& all, std::int64_t first) {
    const Range range{first, 16};
    const Heads<float> part = all.slice_tokens(first, 16);
    Angles own;
    EXPECT_TRUE(succeeds(pinned.apply(range, part)));
    EXPECT_TRUE(succeeds(rotate(shared.slice_tokens(first, 16), rope.layout(), part)));
    EXPECT_TRUE(succeeds(rope.append_angles(range, 100 + first, own)));
    EXPECT_TRUE(succeeds(rotate(own, rope.layout(), part)));
    EXPECT_TRUE(succeeds(rescale(pinned, rope.for_length(200 + first).value(), range, part)));
    EXPECT_TRUE(succeeds(pinned.shift(-3, part)));
  };

  Tensor<float> alone({.tokens = 64, .heads = 3, .dim = 64});
  Tensor<float> together = alone;
  std::array<std::thread, 4> threads;
  for (std::size_t i = 0; i < threads.size(); ++i)
    threads[i] = std::thread(work, together.view(), 16 * static_cast<std::int64_t>(i));
  for (std::thread& thread : threads) thread.join();
  for (std::int64_t first = 0; first < 64; first += 16) work(alone.view(), first);
  EXPECT_TRUE(together == alone);
}

}  // namespace
}  // namespace posenc::testing

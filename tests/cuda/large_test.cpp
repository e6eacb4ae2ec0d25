// Offsets and thread numbers that do not fit 32 bits. Only the tokens at each end are given values, and compared.
#include <cstddef>
#include <cstdint>
#include <memory>

#include "fixture.hpp"

namespace posenc::testing {
namespace {

class Large : public BothWays {
 protected:
  // One head of 128 bf16 channels per token.
  void check_ends(std::int64_t tokens, std::size_t misalignment) {
    constexpr std::int64_t token_bytes = 256;
    const auto memory = allocate_on_device(static_cast<std::size_t>(tokens * token_bytes) + misalignment);
    if (memory == nullptr) GTEST_SKIP() << "the GPU has too little memory";
    std::byte* const data = memory.get() + misalignment;
    const Ropes ropes(128);
    const Bytes original = random_values(Format::bf16, 128, 1);
    const std::int64_t ends[] = {0, tokens - 2, tokens - 1};
    for (const std::int64_t token : ends) {
      copy_now(data + token * token_bytes, original.data(), original.size(), cudaMemcpyHostToDevice);
    }

    const detail::View heads = view_over(data, Format::bf16, {tokens, 1, 128});
    ASSERT_TRUE(succeeds(run([&](const Queue& on) { return gpu_apply(ropes.gpu, Range{1000, tokens}, heads, on); })));
    for (const std::int64_t token : ends) {
      Bytes expected = original;
      ASSERT_TRUE(succeeds(
          cpu_apply(ropes.cpu, Range{1000 + token, 1}, view_over(expected.data(), Format::bf16, {1, 1, 128}))));
      Bytes found(original.size());
      copy_now(found.data(), data + token * token_bytes, found.size(), cudaMemcpyDeviceToHost);
      EXPECT_TRUE(found == expected) << "token " << token;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(On, Large, ::testing::Bool(), name_of_way);

TEST_P(Large, MoreThan2To31Elements) { check_ends((1 << 24) + 2, 0); }

TEST_P(Large, MoreThan2To32Threads) {
  most_launches = 3;
  check_ends((1 << 27) + 2, 2);
}

TEST_P(Large, ASlotBeyond2To32) {
  constexpr std::int64_t pages = (1 << 28) + 1;
  const auto memory = allocate_on_device(std::size_t{pages} * 32);
  if (memory == nullptr) GTEST_SKIP() << "the GPU has too little memory";
  const Cache cache{.data = memory.get(), .format = Format::f8_e4m3, .pages = pages, .page_size = 16, .dim = 2};
  const Ropes ropes(2);
  const MirroredHeads source(Format::f32, {1, 1, 2});
  const Lists last_slot({Numbers{pages * 16 - 1}});
  ASSERT_TRUE(succeeds(run([&](const Queue& on) {
    return gpu_apply_into(ropes.gpu, Range{9, 1}, source.gpu, cache, last_slot.list(), on);
  })));

  Bytes expected(2);
  const Cache one_slot{.data = expected.data(), .format = Format::f8_e4m3, .page_size = 1, .dim = 2};
  ASSERT_TRUE(succeeds(cpu_apply_into(ropes.cpu, Range{9, 1}, source.cpu, one_slot, Range{0, 1})));
  Bytes found(2);
  copy_now(found.data(), memory.get() + pages * 32 - 2, 2, cudaMemcpyDeviceToHost);
  EXPECT_TRUE(found == expected);
}

}  // namespace
}  // namespace posenc::testing

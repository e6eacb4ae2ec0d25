// q8_0 and q4_0 against the ggml that is installed.
#include <ggml-cpu.h>
#include <ggml.h>

#include <cmath>

#include "cache/common.hpp"

namespace posenc::testing {
namespace {

TEST(GgmlBlocks, AreTheBytesThatSetRowsWritesTiesApart) {
  ggml_cpu_init();
  std::vector<float> values = random_floats(1 << 18, 1);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= std::ldexp(1.F, static_cast<int>(i / 32 % 30) - 15);
  for (const Format format : {Format::q8_0, Format::q4_0}) {
    const ggml_type type = format == Format::q8_0 ? GGML_TYPE_Q8_0 : GGML_TYPE_Q4_0;
    const std::vector<std::uint8_t> ours = stored_bytes(values, format, 128);
    std::vector<std::uint8_t> theirs(ggml_row_size(type, std::ssize(values)));
    ggml_get_type_traits_cpu(type)->from_float(values.data(), theirs.data(), std::ssize(values));
    ASSERT_EQ(ours.size(), theirs.size());

    std::vector<float> their_values(values.size());
    ggml_get_type_traits(type)->to_float(theirs.data(), their_values.data(), std::ssize(values));
    EXPECT_EQ(loaded_values(theirs, format, std::ssize(values), 128), their_values);

    // ggml's own builds round a value within an ulp of a tie in different ways: a few in a million.
    int different = 0;
    for (std::size_t i = 0; i < ours.size(); ++i) {
      if (ours[i] == theirs[i]) continue;
      ++different;
      const int step = std::abs(ours[i] - theirs[i]);
      EXPECT_TRUE(i % ggml_type_size(type) >= 2 && (step == 1 || step == (format == Format::q8_0 ? 255 : 16))) << i;
    }
    EXPECT_LT(different, 8);
  }
}

}  // namespace
}  // namespace posenc::testing

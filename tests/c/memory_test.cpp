// A failed allocation is an error, wherever it happens. LeakSanitizer sees that nothing is lost.
#include <functional>

#include "common.hpp"
#include "files.hpp"
#include "support/allocations.hpp"

namespace posenc::testing {
namespace {

// Lets `call` have no allocation, then one, and so on until it has enough.
void starve(const std::function<void(posenc_error*)>& call) {
  posenc_error error;
  call(&error);
  const posenc_status unhindered = error.code;
  for (std::int64_t allowed = 0;; ++allowed) {
    const std::int64_t limit = allocations() + allowed;
    limit_allocations(limit);
    call(&error);
    limit_allocations(INT64_MAX);
    if (allocations() <= limit) {
      EXPECT_GT(allowed, 0);
      EXPECT_EQ(error.code, unhindered) << error.message;
      return;
    }
    ASSERT_TRUE(says(error, POSENC_OUT_OF_MEMORY, "no memory")) << "after " << allowed << " allocations";
  }
}

TEST(NoMemory, ForRopesAnglesPromptsAndSlopes) {
  const auto rope = own(posenc_rope_create(4, 1e4, POSENC_PAIRING_HALF, nullptr, nullptr));
  ASSERT_NE(rope, nullptr);
  const double frequencies[] = {1, 0.5};
  const posenc_layout layout{};
  const posenc_positions at{.count = 100};
  const posenc_prompt_rule rule{};
  const posenc_segment text{.tokens = 2};
  const posenc_alibi_options alibi{.heads = 4};
  float slopes[4];
  starve([&](posenc_error* error) { own(posenc_rope_create(4, 1e4, POSENC_PAIRING_HALF, nullptr, error)); });
  starve([&](posenc_error* error) { own(posenc_rope_create(3, 1e4, POSENC_PAIRING_HALF, nullptr, error)); });
  starve([&](posenc_error* error) { own(posenc_rope_from_frequencies(frequencies, 2, 1, 0, nullptr, error)); });
  starve([&](posenc_error* error) { own(posenc_rope_with_layout(rope.get(), &layout, error)); });
  starve([&](posenc_error* error) { own(posenc_prompt_create(&rule, &text, 1, error)); });
  starve([&](posenc_error* error) { posenc_alibi_slopes(&alibi, slopes, 4, error); });
  starve([&](posenc_error* error) {
    const auto angles = own(posenc_angles_create(1, 4, error));
    if (angles) posenc_rope_append_angles(rope.get(), &at, 100, angles.get(), error);
  });
}

// Not for JSON: that library allocates as it frees a document, and so ends the program if it cannot.
TEST(NoMemory, ForModelFiles) {
  const GemmaFile gemma;
  starve([&](posenc_error* error) { own(posenc_read(gemma.path.c_str(), nullptr, error)); });
  starve([&](posenc_error* error) { own(posenc_read(POSENC_TEST_DATA "/missing", nullptr, error)); });
}

}  // namespace
}  // namespace posenc::testing

// Keys of small models, and how their rotation is compared with libllama's.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "ggml_error.hpp"
#include "llama_run.hpp"
#include "support/expect.hpp"
#include "support/reference.hpp"

namespace posenc::testing {

inline const GgufKeys linear{{"rope.scaling.type", "linear"}, {"rope.scaling.factor", 8.0}};
inline const GgufKeys experts{{"expert_count", 2}, {"expert_used_count", 1}, {"expert_feed_forward_length", 16}};
inline const GgufKeys interleaved_axes{{"rope.dimension_sections", std::vector{8, 4, 4, 0}}};
inline const GgufKeys latent =
    experts + GgufKeys{{"leading_dense_block_count", 2}, {"expert_shared_count", 1},   {"attention.q_lora_rank", 16},
                       {"attention.kv_lora_rank", 64},   {"rope.dimension_count", 16}, {"attention.key_length", 48},
                       {"attention.value_length", 32}};
inline const GgufKeys absorbed = latent + GgufKeys{{"attention.head_count_kv", 1},
                                                   {"attention.key_length", 80},
                                                   {"attention.value_length", 64},
                                                   {"attention.key_length_mla", 48},
                                                   {"attention.value_length_mla", 32}};

struct Case {
  std::string name;
  TinyGguf model;
  std::uint32_t context_size = 4096;
  std::vector<std::string> ignored_keys{};
};

inline void PrintTo(const Case& test, std::ostream* out) { *out << test.name; }

// Four tokens from `first`. The fourth list repeats the first; see Departure.LeftoverPairsFollowTime.
inline LlamaRun run_from(std::int32_t first, std::uint32_t context_size = 4096) {
  const std::vector time{first, first + 1, first + 2, first + 3};
  return {{time, {first / 2, 2, first, 0}, {1, first / 3, 3, first}, time}, context_size};
}

// The largest difference between the rotations, as a share of what ggml's float32 angles explain.
inline double disagreement(const LayerPositions& layer, const SeenLayer& seen, const LlamaRun& run,
                           std::int64_t length) {
  const Rope rope = layer.rope.for_length(length).value();
  const auto& [time, height, width, extra] = run.positions;
  double worst = 0;
  for (const SeenNode& node : seen.rotations) {
    std::vector<float> ours = node.input;
    const Heads<float> heads(ours.data(), {.tokens = node.size[2], .heads = node.size[1], .dim = node.size[0]});
    EXPECT_TRUE(succeeds(rope.apply(rope.axes().count == 1 ? Positions(time) : Positions(time, height, width), heads)));
    const double largest = std::max(std::ranges::max(node.input), -std::ranges::min(node.input));
    EXPECT_GT(largest, 0.1);
    const double error = max_error({ours.begin(), ours.end()}, {node.output.begin(), node.output.end()});
    worst = std::max(worst, error / largest / ggml_error(time.back(), rope.frequencies().magnitude));
  }
  return worst;
}

}  // namespace posenc::testing

// The GGUF architectures that posenc knows, each as a family of the config.json reader. Not public.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "posenc/adapters/detail/families/family.hpp"

namespace posenc::detail {

// What rope.scaling.yarn_log_multiplier holds.
enum class LogMultiplier : std::uint8_t {
  unused,
  mscale_all_dim,         // mscale is 1.
  tenth_of_both_mscales,  // mscale and mscale_all_dim are equal.
};

// A row says only what the family's own row does not.
struct GgufArchitecture {
  std::string_view name{};  // general.architecture
  std::string_view family{};
  bool permuted = false;            // The converter reorders the weights of Q and K, so that pairs are interleaved.
  std::int64_t sliding_period = 0;  // Each run of this many layers ends in a full one; 0 for the family's pattern.
  bool truncates_ramp = true;       // GGUF has no key for YaRN's truncate.
  LogMultiplier log_multiplier = LogMultiplier::unused;
};

inline constexpr auto gguf_architectures = std::to_array<GgufArchitecture>({
    {.name = "bloom", .family = "bloom"},
    {.name = "cohere2", .family = "cohere2"},
    {.name = "command-r", .family = "cohere"},
    {.name = "deepseek2", .family = "deepseek_v2", .log_multiplier = LogMultiplier::tenth_of_both_mscales},
    {.name = "gemma", .family = "gemma"},
    {.name = "gemma2", .family = "gemma2", .sliding_period = 2},
    {.name = "gemma3", .family = "gemma3_text"},
    {.name = "gpt-oss", .family = "gpt_oss", .sliding_period = 2, .truncates_ramp = false},
    {.name = "gptneox", .family = "gpt_neox"},
    {.name = "llama", .family = "llama", .permuted = true},
    {.name = "mistral3", .family = "ministral3", .permuted = true, .log_multiplier = LogMultiplier::mscale_all_dim},
    {.name = "mpt", .family = "mpt"},
    {.name = "phi2", .family = "phi"},
    {.name = "phi3", .family = "phi3"},
    {.name = "qwen2", .family = "qwen2"},
    {.name = "qwen2moe", .family = "qwen2_moe"},
    {.name = "qwen2vl", .family = "qwen2_vl_text"},
    {.name = "qwen3", .family = "qwen3"},
    {.name = "qwen3moe", .family = "qwen3_moe"},
    {.name = "qwen3vl", .family = "qwen3_vl_text"},
    {.name = "qwen3vlmoe", .family = "qwen3_vl_moe_text"},
    {.name = "smollm3", .family = "smollm3", .permuted = true},
});

}  // namespace posenc::detail

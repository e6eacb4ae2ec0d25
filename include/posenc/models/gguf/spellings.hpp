// Other names of GGUF keys: those of Ollama's converter, and old ones. Not public.
#pragma once

#include <array>
#include <string_view>

namespace posenc::detail::gguf {

struct Spelling {
  std::string_view key{};  // As llama.cpp writes it today. It wins if a file has both.
  std::string_view other{};
};

inline constexpr auto spellings = std::to_array<Spelling>({
    {"attention.temperature_scale", "rope.scaling_beta"},
    {"rope.dimension_count_swa", "rope.swa.dimension_count"},
    {"rope.dimension_sections", "rope.mrope_section"},
    {"rope.dimension_sections", "mrope_sections"},
    {"rope.freq_base", "rope.global.freq_base"},
    {"rope.freq_base_swa", "rope.local.freq_base"},
    {"rope.freq_base_swa", "rope.freq_base_local"},
    {"rope.freq_base_swa", "rope.swa.freq_base"},
    {"rope.partial_rotary_factor_swa", "rope.swa.partial_rotary_factor"},
    {"rope.scaling.factor", "rope.scale_linear"},
    {"rope.scaling.yarn_beta_fast", "rope.scaling.beta_fast"},
    {"rope.scaling.yarn_beta_slow", "rope.scaling.beta_slow"},
    {"rope.scaling.yarn_ext_factor", "rope.scaling.extrapolation_factor"},
});

inline std::string_view usual_spelling(std::string_view key) {
  for (const Spelling& spelling : spellings) {
    if (spelling.other == key) return spelling.key;
  }
  return key;
}

}  // namespace posenc::detail::gguf

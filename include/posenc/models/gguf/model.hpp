// What an architecture's name implies, and a GGUF model while it is being read. Not public.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/models/families/from_family.hpp"
#include "posenc/models/finish.hpp"
#include "posenc/models/gguf/file.hpp"

namespace posenc::detail::gguf {

inline constexpr std::int64_t most_layers = 10'000;
inline constexpr std::int64_t most_channels = std::int64_t{1} << 24;

// The keys that several files read.
namespace key {
inline constexpr std::string_view base = "rope.freq_base";
inline constexpr std::string_view factor = "rope.scaling.factor";
inline constexpr std::string_view magnitude = "rope.scaling.attn_factor";
inline constexpr std::string_view scaling_type = "rope.scaling.type";
inline constexpr std::string_view sections = "rope.dimension_sections";
inline constexpr std::string_view trained_length = "rope.scaling.original_context_length";
inline constexpr std::string_view width = "rope.dimension_count";
inline constexpr std::string_view window = "attention.sliding_window";
}  // namespace key

// The pairing of a file's Q and K, and whether the converter has changed it by reordering their rows.
struct Weights {
  Pairing pairing = Pairing::half;
  bool are_permuted = false;
};

struct SlidingLayers {
  // Holds unless the file has attention.sliding_window_pattern. With a period of 0, the file must have it.
  Pattern pattern{};
  bool is_optional = false;   // Without attention.sliding_window, no layer slides.
  std::int64_t window = 0;    // Where the file has none.
  double base = 0;            // Where the file has none for these layers; 0 for that of the others.
  bool is_scaled = true;      // The file's scaling is for these layers too.
  bool is_symmetric = false;  // The file's window is the whole span, before and after the query.
};

// Which attention layers rotate, unless the file has attention.rope_pattern.
enum class Rotary : std::uint8_t { all, sliding, three_of_four };

// What rope.scaling.yarn_log_multiplier holds.
enum class LogMultiplier : std::uint8_t {
  unused,
  mscale_all_dim,         // mscale is 1, and the softmax scale stays.
  tenth_of_both_mscales,  // mscale and mscale_all_dim are equal, and the softmax scale grows.
};

// What attn_factor and yarn_attn_factor do to YaRN's magnitude.
enum class YarnMagnitude : std::uint8_t {
  usual,       // The first multiplies it. The second may have been either kind of setting in config.json.
  multiplied,  // By both.
  replaced,    // By either.
};

struct LayerPlan {
  std::string_view type{};
  bool attends = true;
  bool slides = false;
  bool rotates = false;
  bool is_scaled = true;
  bool has_indexer = false;
  std::int64_t head_dim = 0;
  std::int64_t width = 0;  // Rotated channels.
  double base = 0;
  std::int64_t window = 0;
  std::int64_t chunk = 0;
  QueryTemperature temperature = QueryTemperature::none();
};

struct Model;

// The rules of one architecture that no field states.
struct OwnRules {
  void (*prepare)(Model&) = nullptr;  // Before the layers are read. It may assume keys, and change the model's row.
  void (*adjust)(Model&, std::vector<LayerPlan>&) = nullptr;
};

// Its defaults are llama.cpp's and not the model's own, since a converter leaves a key out only where those hold.
struct Architecture {
  std::string_view name{};  // general.architecture
  Weights weights{};
  Encoding encoding = Encoding::rotary;
  bool is_latent = false;  // MLA: the back of the head rotates.
  SlidingLayers sliding{};
  Rotary rotary = Rotary::all;
  // Which layers attend, unless the file lists those that do not. With a period of 0, the file must give one.
  Pattern attending{.full = Full::all, .other = linear_attention};
  std::string_view multimodal{};  // The model_type whose M-RoPE it has.
  std::string_view indexer{};     // The model_type whose sparse indexer it has.
  LogMultiplier log_multiplier = LogMultiplier::unused;
  YarnMagnitude yarn_magnitude = YarnMagnitude::usual;
  bool has_ntk_alpha = false;
  bool stretches_by_long_rope = false;  // Its converter names no type, so a longer window is the only sign of it.
  double turning_share = 1;             // Of the pairs in the full layers, where rope_freqs.weight does not tell.
  OwnRules rules{};
};

struct Model {
  File& file;
  Architecture architecture;
  ModelPositions positions{};
  std::vector<std::string> ignored_keys{};
  std::int64_t layers = 0;

  std::int64_t required(std::string_view key, std::int64_t most) const {  // NOLINT(modernize-use-nodiscard)
    if (!file.has(key)) file.fail(key, "the model cannot be read without it");
    return file.integer(key, 1, most).value_or(1);
  }

  // As in llama.cpp, 0 stands for the default.
  [[nodiscard]] double nonzero(std::string_view key, double fallback) const {
    const double value = file.number(key).value_or(0);
    return value > 0 ? value : fallback;
  }

  void warn(const std::string& warning) {
    if (std::ranges::count(positions.warnings, warning) == 0) positions.warnings.push_back(warning);
  }
  void warn(std::string_view key, const std::string& remark) { warn(file.described(key) + "; " + remark); }

  void doubt(const std::string& cause) {
    const auto says_it = [&cause](const std::string& doubt) { return doubt.starts_with(cause); };
    if (std::ranges::none_of(positions.doubts, says_it)) add_doubt(positions, cause);
  }
  void doubt(std::string_view key, const std::string& remark) {
    if (!is_ignored(file.full_name(key), ignored_keys)) doubt(file.described(key) + "; " + remark);
  }

  [[nodiscard]] QueryTemperature temperature(std::string_view key, const QueryTemperatureOptions& options) const {
    const Result<QueryTemperature> created = QueryTemperature::create(options);
    if (created.ok()) return created.value();
    file.fail(key, created.message());
    return QueryTemperature::none();
  }
};

}  // namespace posenc::detail::gguf

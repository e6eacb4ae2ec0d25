// Numbers, lists and settings in words, for reports. Not public.
#pragma once

#include <array>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/core/detail/grouped_number.hpp"

namespace posenc::detail::words {

inline constexpr const char* how_to_ignore = "name that key in ignored_keys, or with --ignore-key in the command";

inline std::string number(double value) { return grouped_number(value, 6); }

inline std::string count(std::int64_t value) { return number(static_cast<double>(value)); }

inline std::string quantity(std::int64_t value, const std::string& noun) {
  return count(value) + " " + noun + (value == 1 ? "" : "s");
}

// Rising indices, such as "0-4, 6, 8-9" or "3, 7, 11, ... 47". The dots stand only for equal steps.
inline std::string ranges(const std::vector<std::int64_t>& indices) {
  const auto name = [&indices](std::size_t at) { return std::to_string(indices[at]); };
  std::string text;
  for (std::size_t first = 0, last = 0; first < indices.size(); first = ++last) {
    const std::int64_t step = first + 1 < indices.size() ? indices[first + 1] - indices[first] : 0;
    while (last + 1 < indices.size() && indices[last + 1] - indices[last] == step) ++last;
    text += (text.empty() ? "" : ", ") + name(first);
    if (step == 1) {
      text += "-" + name(last);
    } else if (last - first >= 4) {
      text += ", " + name(first + 1) + ", " + name(first + 2) + ", ... " + name(last);
    } else {
      last = first;
    }
  }
  return text;
}

// Such as "pair 3" or "pairs 0-4".
inline std::string listed(const std::string& noun, const std::vector<std::int64_t>& indices) {
  return noun + (indices.size() == 1 ? " " : "s ") + ranges(indices);
}

inline const char* name(Pairing pairing) { return pairing == Pairing::half ? "half" : "interleaved"; }

inline const char* name(SinusoidalLayout layout) {
  return std::array{"interleaved", "sines_first", "cosines_first"}.at(static_cast<std::size_t>(layout));
}

inline const char* name(SinusoidalExponent exponent) {
  return exponent == SinusoidalExponent::paper ? "paper" : "fairseq";
}

inline const char* name(PatchNumbering numbering) {
  return std::array{"from_0", "from_1", "centred"}.at(static_cast<std::size_t>(numbering));
}

inline const char* name(Interpolation interpolation) {
  return interpolation == Interpolation::bilinear ? "bilinear" : "bicubic";
}

// Such as "yarn x4".
inline std::string scaling(const LayerPositions& layer) {
  if (layer.scaling.empty()) return "no scaling";
  return layer.scaling + (layer.factor == 1 ? "" : " x" + number(layer.factor));
}

inline std::int64_t first_channel(const Rope& rope, std::int64_t head_dim) {
  return LayerPositions{.rope = rope, .head_dim = head_dim}.rotary_offset();
}

inline std::string channels(const Rope& rope, std::int64_t head_dim) {
  const std::int64_t first = first_channel(rope, head_dim);
  return "channels " + std::to_string(first) + "-" + std::to_string(first + rope.dim() - 1) + " of a head of " +
         std::to_string(head_dim);
}

// Such as "time 0-15; height 16-39; width 40-63".
inline std::string axes(const Axes& axes) {
  if (axes.count == 1) return "one axis";
  constexpr std::array names{"time", "height", "width", "depth"};
  std::string text;
  for (std::int64_t axis = 0; axis < axes.count; ++axis) {
    std::vector<std::int64_t> pairs;
    for (std::int64_t pair = 0; pair < std::ssize(axes.axis_of_pair); ++pair) {
      if (axes.axis_of_pair[to_size(pair)] == axis) pairs.push_back(pair);
    }
    text += std::string(axis == 0 ? "" : "; ") + names.at(to_size(axis + (axes.count == 2 ? 1 : 0))) + " " +
            (pairs.empty() ? "none" : ranges(pairs));
  }
  return text;
}

inline std::string temperature(const QueryTemperature& temperature) {
  const QueryTemperatureOptions options = temperature.options();
  if (options.beta == 0) return "none";
  if (options.logarithmic) {
    return "1 + " + number(options.beta) + " max(0, ln(position + " + std::to_string(options.offset) + ") / ln " +
           std::to_string(options.trained_length) + " - 1)";
  }
  return "1 + " + number(options.beta) + " ln(1 + floor((position + " + std::to_string(options.offset) + ") / " +
         std::to_string(options.trained_length) + "))";
}

// How far back a query sees.
inline std::string reach(const LayerPositions& layer) {
  if (layer.attention_chunk > 0) return "chunks of " + quantity(layer.attention_chunk, "token");
  return layer.sliding_window > 0 ? "a sliding window of " + quantity(layer.sliding_window, "token") : "no window";
}

inline std::string prompts(const PromptRule& rule) {
  const bool has_seconds = rule.style == PromptStyle::qwen2_5_vl || rule.style == PromptStyle::qwen2_5_omni ||
                           rule.style == PromptStyle::qwen3_omni;
  return std::string(to_string(rule.style)) + " style" +
         (has_seconds ? ", " + number(rule.positions_per_second) + " positions a second" : "") +
         (rule.style == PromptStyle::qwen2_5_omni ? ", chunks of " + number(rule.seconds_per_chunk) + " seconds" : "");
}

inline std::string describe(const LearnedOptions& learned) {
  return "a table of " + quantity(learned.rows, "row") + "; position 0 is row " + std::to_string(learned.offset);
}

inline std::string describe(const SinusoidalOptions& sinusoidal) {
  return "width " + std::to_string(sinusoidal.dim) + ", base " + number(sinusoidal.base) + ", " +
         name(sinusoidal.layout) + " layout, " + name(sinusoidal.exponent) + " exponent; position 0 is row " +
         std::to_string(sinusoidal.offset) +
         (sinusoidal.padding_row ? ", and row " + std::to_string(*sinusoidal.padding_row) + " is zero" : "");
}

inline std::string describe(const AlibiOptions& alibi) {
  return quantity(alibi.heads, "head") + ", maximum bias " + number(alibi.max_bias) + ", scale " +
         number(alibi.scale / alibi.factor);
}

inline std::string describe(const RelativeBucketsOptions& buckets) {
  return std::to_string(buckets.buckets) + ", up to a distance of " + std::to_string(buckets.max_distance) +
         (buckets.bidirectional ? ", in both directions" : ", for earlier keys");
}

inline std::string describe(const GridTable& table) {
  return std::to_string(table.grid.rows) + " x " + std::to_string(table.grid.columns) + ", resized " +
         name(table.resize.interpolation) +
         (table.resize.alignment == ResizeAlignment::corners ? " with aligned corners" : "") +
         (table.resize.antialias ? ", antialiased" : "");
}

inline std::string patches(const VisionTower& tower) {
  const PatchLayout& layout = tower.patches;
  const auto square = [](std::int64_t side) { return std::to_string(side) + " x " + std::to_string(side); };
  std::string text = quantity(tower.patch_size, "pixel") + " a side, numbered " + name(layout.numbering);
  if (layout.merge > 1) text += ", in " + square(layout.merge) + " merge windows";
  if (layout.attention_window > 0) text += ", in " + square(layout.attention_window) + " attention windows";
  if (layout.leading_tokens > 0) text += ", after " + quantity(layout.leading_tokens, "other token");
  if (layout.trailing_tokens > 0) text += ", before " + quantity(layout.trailing_tokens, "other token");
  return text;
}

}  // namespace posenc::detail::words

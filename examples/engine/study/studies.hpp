// Measurements of a byte-level model. Each prints its table as the figures come.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include <posenc/scaling/long_rope.hpp>
#include <posenc/scaling/long_rope_search.hpp>

#include "model.hpp"

namespace engine {

/// The model that comes with the source. Beside it lie search.txt, evaluation.txt and long_rope.json.
std::filesystem::path embedded_folder();

/// The embedded model under its stored LongRoPE factors.
posenc::Rope stored_long_rope();

/// The embedded model's perplexity at 1, 2, 4 and 8 times its trained length, with each policy set to `factor`.
void print_length_study(double factor);

/// The embedded model's perplexity while decoding to twice its trained length, under each cache strategy.
void print_cache_study();

/// The embedded model's perplexity with each cache format, as a window of the trained length slides over `bytes` of
/// text.
void print_format_study(Index bytes);

/// Searches at each multiple of the trained length in turn, each time on top of the last result, and returns that.
/// `options` gives the effort; the model gives the rest.
posenc::LongRope search_factors(const Model& model, std::span<const Token> text, const std::vector<Index>& multiples,
                                posenc::LongRopeSearchOptions options);

}  // namespace engine

// What a session is used for: scoring a text and continuing one.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "session.hpp"

namespace engine {

std::string read_file(const std::filesystem::path& file);

/// The tokens of a byte-level model.
std::vector<Token> byte_tokens(std::string_view text);

/// -ln p(next[i]) under row i of `states`, in nats. `states` may have more rows than `next` has tokens.
Eigen::ArrayXd losses(const Model& model, const MatrixView& states, std::span<const Token> next);

/// exp(mean loss) over `text`, cut into windows of `window` tokens that each start from an empty cache.
/// A remainder shorter than a window is left out.
double perplexity(const Model& model, const posenc::Rope& rope, std::span<const Token> text, Index window);

/// exp(mean loss) over `text`, in a sliding window: whenever the cache is full, its oldest `step` tokens are shifted
/// out.
double sliding_perplexity(Session session, std::span<const Token> text, Index step);

/// The token that the last row of `states` makes likeliest.
Token likeliest(const Model& model, const MatrixView& states);

/// Feeds a prompt and decodes `count` tokens greedily. When the cache is full, its older half is shifted out, all
/// but the first `kept` tokens.
std::vector<Token> generate(Session& session, std::span<const Token> prompt, Index count, Index kept = 0);

}  // namespace engine

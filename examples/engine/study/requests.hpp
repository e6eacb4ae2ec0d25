#pragma once

#include <iosfwd>

#include "model.hpp"

namespace engine {

/// Lets a script that has the tokeniser drive the engine: one JSON object a line in, one a line out.
///
/// First it writes {"trained_length": n}. A request has "policy" and "factor" (see rope_for_policy), the "length" to
/// pin, the "tokens", and one of these, which is also the key of the answer:
///
///     "losses": true       the loss of every token but the first
///     "logits": n          the logits of the last n tokens
///     "continuation": n    n tokens, decoded greedily
///
/// A continuation reuses the cache for the tokens that it shares with the last request, if the settings agree.
void answer_requests(const Model& model, std::istream& in, std::ostream& out);

}  // namespace engine

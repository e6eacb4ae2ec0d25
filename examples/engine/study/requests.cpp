#include "study/requests.hpp"

#include <algorithm>
#include <stdexcept>
#include <vector>

#include <nlohmann/json.hpp>

#include "inference.hpp"

namespace engine {

nlohmann::json answer(const Model& model, const nlohmann::json& request) {
  const auto tokens = request.at("tokens").get<std::vector<Token>>();
  if (tokens.empty()) throw std::runtime_error("a request needs at least one token");
  const Index more = std::clamp<Index>(request.value("continuation", Index{0}), 0, 1 << 24);
  Session session(model, model.rope, {.capacity = std::ssize(tokens) + more});
  if (more > 0) return generate(session, tokens, more);

  const Matrix states = session.feed(tokens);
  const Index count = std::clamp<Index>(request.at("logits").get<Index>(), 0, states.rows());
  const Matrix scores = logits(model, states.bottomRows(count));
  return std::vector(scores.data(), scores.data() + scores.size());
}

}  // namespace engine

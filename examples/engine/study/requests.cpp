#include "study/requests.hpp"

#include <algorithm>
#include <istream>
#include <ostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>

#include "inference.hpp"
#include "study/policies.hpp"

namespace engine {
namespace {

class Responder {
 public:
  explicit Responder(const Model& model) : session_(model, model.rope, {.capacity = 1}) {}

  nlohmann::json answer(const nlohmann::json& request) {
    const Model& model = session_.model();
    const auto tokens = request.at("tokens").get<std::vector<Token>>();
    if (tokens.empty()) throw std::runtime_error("a request needs at least one token");
    use_settings(request);

    if (request.contains("continuation")) {
      const auto count = request.at("continuation").get<Index>();
      if (count < 1 || count > session_.capacity() - std::ssize(tokens)) {
        throw std::runtime_error("\"continuation\" must be at least 1, and fit the length along with the tokens");
      }
      // The last token is always fed, because its state gives the first new one.
      const auto shared_end = std::mismatch(tokens.begin(), tokens.end() - 1, cached_.begin(), cached_.end()).first;
      start_over_at(shared_end - tokens.begin(), tokens);
      return {{"continuation", generate(session_, {shared_end, tokens.end()}, count)}};
    }

    start_over_at(0, tokens);
    const Matrix states = session_.feed(tokens);
    if (request.contains("losses")) {
      const Eigen::ArrayXd each = losses(model, states, std::span(tokens).subspan(1));
      return {{"losses", std::vector(each.data(), each.data() + each.size())}};
    }
    const Index count = std::clamp<Index>(request.at("logits").get<Index>(), 0, states.rows());
    const Matrix scores = logits(model, states.bottomRows(count));
    return {{"logits", std::vector(scores.data(), scores.data() + scores.size())}};
  }

 private:
  void use_settings(const nlohmann::json& request) {
    const nlohmann::json settings = {request.at("policy"), request.at("factor"), request.at("length")};
    if (settings == settings_) return;
    const posenc::Rope rope = rope_for_policy(session_.model(), request.at("policy"), request.at("factor"));
    session_ = Session(session_.model(), rope, {.capacity = request.at("length")});
    settings_ = settings;
    cached_.clear();
  }

  void start_over_at(Index shared, const std::vector<Token>& tokens) {
    session_.forget(shared, session_.size() - shared);
    cached_ = tokens;
  }

  Session session_;
  nlohmann::json settings_;
  std::vector<Token> cached_;
};

}  // namespace

void answer_requests(const Model& model, std::istream& in, std::ostream& out) {
  Responder responder(model);
  out << nlohmann::json{{"trained_length", model.trained_length}} << '\n' << std::flush;
  for (std::string line; std::getline(in, line);) {
    out << responder.answer(nlohmann::json::parse(line)) << '\n' << std::flush;
  }
}

}  // namespace engine

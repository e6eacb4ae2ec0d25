#include "inference.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>

namespace engine {

std::vector<Token> byte_tokens(std::string_view text) {
  std::vector<Token> tokens;
  for (const char byte : text) tokens.push_back(static_cast<unsigned char>(byte));
  return tokens;
}

std::string read_file(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream || std::filesystem::is_directory(file)) throw std::runtime_error(file.string() + ": cannot be read");
  return {std::istreambuf_iterator<char>(stream), {}};
}

Eigen::ArrayXd losses(const Model& model, const MatrixView& states, std::span<const Token> next) {
  constexpr Index tile = 256;  // The logits of a long text over a large vocabulary would take gigabytes.
  Eigen::ArrayXd result(std::ssize(next));
  Matrix scores;
  for (Index row = 0; const Token token : next) {
    if (row % tile == 0) scores = logits(model, states.middleRows(row, std::min(tile, result.size() - row)));
    const auto own = scores.row(row % tile).array();
    const float maximum = own.maxCoeff();
    result[row++] = std::log((own - maximum).exp().sum()) + maximum - own[token];
  }
  return result;
}

double perplexity(const Model& model, const posenc::Rope& rope, std::span<const Token> text, Index window) {
  if (window < 2 || window > std::ssize(text)) {
    throw std::runtime_error("the window is " + std::to_string(window) + "; it must be from 2 to the text's " +
                             std::to_string(text.size()) + " tokens");
  }
  const auto step = static_cast<std::size_t>(window);
  const std::size_t windows = text.size() / step;
  double sum = 0;
  for (std::size_t index = 0; index < windows; ++index) {
    const std::span<const Token> tokens = text.subspan(index * step, step);
    sum += losses(model, Session(model, rope, {.capacity = window}).feed(tokens), tokens.subspan(1)).mean();
  }
  return std::exp(sum / static_cast<double>(windows));
}

double sliding_perplexity(Session session, std::span<const Token> text, Index step) {
  if (step < 1 || text.size() < 2) throw std::runtime_error("a sliding window needs a step, and two tokens of text");
  double sum = 0;
  for (std::span<const Token> rest = text; rest.size() > 1;) {
    if (session.size() == session.capacity()) session.forget(0, step);
    const auto count = static_cast<std::size_t>(std::min(session.capacity() - session.size(), std::ssize(rest) - 1));
    sum += losses(session.model(), session.feed(rest.first(count)), rest.subspan(1, count)).sum();
    rest = rest.subspan(count);
  }
  return std::exp(sum / static_cast<double>(text.size() - 1));
}

Token likeliest(const Model& model, const MatrixView& states) {
  Index best = 0;
  logits(model, states.bottomRows(1)).row(0).maxCoeff(&best);
  return static_cast<Token>(best);
}

std::vector<Token> generate(Session& session, std::span<const Token> prompt, Index count, Index kept) {
  if (prompt.empty()) throw std::runtime_error("the prompt is empty");
  if (kept < 0 || kept >= session.capacity()) throw std::runtime_error("the kept tokens must leave room in the cache");
  std::vector<Token> output;
  for (std::span<const Token> input = prompt; std::ssize(output) < count; input = {&output.back(), 1}) {
    if (session.size() == session.capacity()) session.forget(kept, (session.size() - kept + 1) / 2);
    output.push_back(likeliest(session.model(), session.feed(input)));
  }
  return output;
}

}  // namespace engine

#include "study/studies.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <future>
#include <utility>

#include "errors.hpp"
#include "inference.hpp"
#include "study/policies.hpp"

namespace engine {
namespace {

std::vector<Token> evaluation_text() { return byte_tokens(read_file(embedded_folder() / "evaluation.txt")); }

void print_figure(double perplexity) {
  std::printf("%10.3f", perplexity);
  std::fflush(stdout);
}

enum class OnChange : std::uint8_t { keep_cache, recompute };

/// The loss of every token but the first, with the trained length prefilled and the rest decoded one by one.
Eigen::ArrayXd decode_losses(const Model& model, const posenc::Rope& rope, std::span<const Token> tokens,
                             CacheStrategy strategy, OnChange on_change) {
  Session session(model, rope, {.capacity = std::ssize(tokens), .strategy = strategy});
  Matrix states(session.capacity() - 1, model.embedding.cols());
  states.topRows(model.trained_length) = session.feed({tokens.begin(), tokens.begin() + model.trained_length});
  for (Index position = model.trained_length; position < states.rows(); ++position) {
    if (on_change == OnChange::recompute && !rope.same_mapping(position, position + 1)) session.forget(0, position);
    states.row(position) = session.feed({tokens.begin() + session.size(), tokens.begin() + position + 1}).bottomRows(1);
  }
  return losses(model, states, tokens.subspan(1));
}

}  // namespace

std::filesystem::path embedded_folder() { return POSENC_EMBEDDED_MODEL; }

posenc::Rope stored_long_rope() {
  return load_model(embedded_folder(), read_file(embedded_folder() / "long_rope.json")).rope;
}

void print_length_study(double factor) {
  constexpr std::array<Index, 4> multiples{1, 2, 4, 8};
  const Model model = load_model(embedded_folder());
  const std::vector<Token> text = evaluation_text();
  std::vector<std::pair<const char*, posenc::Rope>> policies;
  for (const char* name : {"none", "linear", "NTK", "dynamic NTK", "YaRN"}) {
    policies.emplace_back(name, rope_for_policy(model, name, factor));
  }
  if (factor == 8) policies.emplace_back("LongRoPE", stored_long_rope());  // The only factor that is stored.

  std::printf("Perplexity of a byte-level Llama trained at %td tokens, on %zu held-out bytes (lower is better).\n",
              model.trained_length, text.size());
  std::printf("Each scaling is set to a factor of %g.\n\n%-12s", factor, "length");
  for (const Index multiple : multiples) std::printf("%9tdx", multiple);
  for (const auto& [name, rope] : policies) {
    std::printf("\n%-12s", name);
    std::fflush(stdout);
    std::vector<std::future<double>> row;
    row.reserve(multiples.size());
    for (const Index multiple : multiples) {
      row.push_back(std::async(std::launch::async, perplexity, std::cref(model), rope, std::span(text),
                               multiple * model.trained_length));
    }
    for (std::future<double>& figure : row) print_figure(figure.get());
  }
  std::printf("\n");
}

void print_cache_study() {
  const Model model = load_model(embedded_folder());
  const std::vector<Token> text = evaluation_text();
  const Index trained = model.trained_length;
  const std::array ropes{rope_for_policy(model, "dynamic NTK", 8), rope_for_policy(model, "dynamic YaRN", 1),
                         stored_long_rope()};
  const auto print_row = [&](const char* name, CacheStrategy strategy, OnChange on_change = OnChange::keep_cache) {
    std::printf("\n%-16s", name);
    for (const posenc::Rope& rope : ropes) {
      Eigen::ArrayXd mean = Eigen::ArrayXd::Zero(2 * trained - 1);
      const Index passages = std::ssize(text) / (8 * trained);
      for (Index passage = 0; passage < passages; ++passage) {
        const auto start = text.begin() + passage * 8 * trained;
        mean += decode_losses(model, rope, {start, start + 2 * trained}, strategy, on_change) / passages;
      }
      print_figure(std::exp(mean.head(trained).mean()));
      print_figure(std::exp(mean.tail(trained - 1).mean()));
    }
  };

  std::printf("Perplexity within the trained %td tokens, and past them while decoding to %td.\n\n", trained,
              2 * trained);
  std::printf("%16s%20s%20s%20s\n%16s", "", "dynamic NTK, 8", "dynamic YaRN", "LongRoPE", "");
  for (std::size_t column = 0; column < ropes.size(); ++column) std::printf("%10s%10s", "within", "past");
  print_row("pin", CacheStrategy::pin);
  print_row("rescale", CacheStrategy::rescale);
  print_row("rotate on read", CacheStrategy::rotate_on_read);
  print_row("leave stale", CacheStrategy::leave_stale);
  print_row("recompute", CacheStrategy::rescale, OnChange::recompute);
  std::printf("\n");
}

void print_format_study(Index bytes) {
  const Model model = load_model(embedded_folder());
  std::vector<Token> text = evaluation_text();
  text.resize(std::min(text.size(), static_cast<std::size_t>(bytes)));
  const Index window = model.trained_length;

  std::printf("Perplexity on %zu held-out bytes, in a window of %td tokens.\n\n", text.size(), window);
  std::printf("%-10s%10s%10s%10s%10s\n", "", "never", "shift", "shift", "by 1,");
  std::printf("%-10s%10s%10s%10s%10s\n", "format", "shifted", "by half", "by 1", "on read");
  for (const auto& named : cache_formats) {
    const auto print = [&](Index step, CacheStrategy strategy) {
      print_figure(sliding_perplexity(Session(model, model.rope, {window, strategy, named.second}), text, step));
    };
    std::printf("%-10s", named.first);
    for (const Index step : {window, window / 2, Index{1}}) print(step, CacheStrategy::pin);
    print(1, CacheStrategy::rotate_on_read);
    std::printf("\n");
  }
}

posenc::LongRope search_factors(const Model& model, std::span<const Token> text, const std::vector<Index>& multiples,
                                posenc::LongRopeSearchOptions options) {
  options.dim = model.rope.dim();
  options.base = model.base;
  options.trained_length = model.trained_length;
  const auto loss = [&](const posenc::LongRope& candidate) {
    return perplexity(model, rope_with(model, candidate), text, options.length);
  };
  const auto progress = [&](const posenc::LongRopeFit& fit) {
    std::fprintf(stderr, "length %td, round %td: perplexity %.4f after %td candidates\n", Index{options.length},
                 Index{fit.rounds}, fit.loss, Index{fit.evaluations});
    return true;  // false would end the search here.
  };
  for (const Index multiple : multiples) {
    options.length = multiple * model.trained_length;
    options.previous = checked(posenc::search_long_rope(options, loss, progress)).policy;
  }
  return options.previous.value();
}

}  // namespace engine

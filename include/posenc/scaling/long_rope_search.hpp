#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "posenc/core/detail/checks.hpp"
#include "posenc/core/limits.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/scaling/detail/divisor_population.hpp"
#include "posenc/scaling/frequencies.hpp"
#include "posenc/scaling/linear.hpp"
#include "posenc/scaling/long_rope.hpp"
#include "posenc/scaling/ntk.hpp"
#include "posenc/scaling/policy.hpp"
#include "posenc/scaling/yarn.hpp"

namespace posenc {

/// The defaults are those of the LongRoPE paper, and call the loss at most 64 + 40 * 32 = 1,344 times. Each count
/// of candidates is at most 4,096, each of rounds 100,000, and the headroom 1,000.
struct LongRopeSearchOptions {
  std::int64_t dim = 0;  ///< Rotated channels of a head.
  double base = 10000;
  std::int64_t trained_length = 0;

  /// Where the loss is measured. Above trained_length, the search finds the long factors; at it, the short ones.
  std::int64_t length = 0;

  /// An earlier result to build on. What is found multiplies its long (or short) factors, and the others are kept.
  std::optional<LongRope> previous{};

  /// For both regimes. By default that of `previous` if it has one, else LongRope's usual one, which grows with the
  /// longest length searched: so search the short factors last.
  std::optional<double> magnitude{};

  std::uint64_t seed = 0;
  std::int64_t population = 64;  ///< The linear, NTK and YaRN divisors and mutants of them, to start from.
  std::int64_t rounds = 40;
  std::int64_t survivors = 32;   ///< Kept from round to round.
  std::int64_t mutants = 16;     ///< Added in each round.
  std::int64_t crossovers = 16;  ///< Added in each round.
  double mutation_probability = 0.3;
  double headroom = 1.25;     ///< A divisor may be this many times the extension of the length.
  std::int64_t patience = 0;  ///< Stop after this many rounds in a row without a gain; 0 never does.
};

/// The best candidate so far, or at the end.
struct LongRopeFit {
  LongRope policy{};
  double loss = 0;
  std::int64_t rounds = 0;  ///< Completed; the starting population is round 0.
  std::int64_t evaluations = 0;
};

namespace detail {

inline Status check_search_sizes(const LongRopeSearchOptions& options) noexcept {
  constexpr std::int64_t most = 4096;  // Candidates are all held at once.
  constexpr std::int64_t most_rounds = 100'000;
  POSENC_TRY(check_between("population", options.population, 3, most));
  POSENC_TRY(check_between("rounds", options.rounds, 0, most_rounds));
  POSENC_TRY(check_between("survivors", options.survivors, 1, most));
  POSENC_TRY(check_between("mutants", options.mutants, 0, most));
  POSENC_TRY(check_between("crossovers", options.crossovers, 0, most));
  POSENC_TRY(check_between("patience", options.patience, 0, most_rounds));
  if (!is_within(options.mutation_probability, 1) || options.mutation_probability <= 0) {
    return Status::error("mutation_probability is {}; it must be above 0 and at most 1", options.mutation_probability);
  }
  if (is_within(options.headroom, 1000) && options.headroom >= 1) return {};
  return Status::error("headroom is {}; it must be from 1 to 1000", options.headroom);
}

inline Status check_search_model(const LongRopeSearchOptions& options) noexcept {
  POSENC_TRY(check_between("dim", options.dim, 2, max_rotary_dim));
  if (options.dim % 2 != 0) return Status::error("dim is {}; it must be even", options.dim);
  POSENC_TRY(check_base(options.base));
  POSENC_TRY(check_length("trained_length", options.trained_length, 2));
  POSENC_TRY(check_length("length", options.length, options.trained_length));
  return options.magnitude ? check_positive("magnitude", *options.magnitude) : Status();
}

inline Status check_previous(const LongRope& previous, const LongRopeSearchOptions& options, const Spectrum& trained) {
  POSENC_TRY(check_positive("previous.factor", previous.factor));
  POSENC_TRY(previous.check(trained));
  if (previous.trained_length != options.trained_length) {
    return Status::error("previous.trained_length is {}, but trained_length is {}", previous.trained_length,
                         options.trained_length);
  }
  const double reached = std::round(previous.factor * static_cast<double>(previous.trained_length));
  if (options.length == options.trained_length || static_cast<double>(options.length) >= reached) return {};
  return Status::error("length is {}; it must be trained_length, or at least the {} that `previous` reaches",
                       options.length, reached);
}

// Sorted and clamped, because rounding can leave a divisor a last bit out of order or out of range.
template <class Policy>
std::vector<double> divisors_of(const Policy& policy, const Spectrum& trained) {
  std::vector<double> divisors(to_size(trained.pairs()));
  for (std::int64_t pair = 0; pair < trained.pairs(); ++pair) {
    divisors[to_size(pair)] = std::clamp(1 / policy.multiplier(trained, pair), 1.0, policy.factor);
  }
  std::sort(divisors.begin(), divisors.end());
  return divisors;
}

// One search: the policy that it starts from, and the candidates that multiply one of that policy's two lists.
struct LongRopeStage {
  LongRope start;
  std::vector<double> LongRope::* searched;
  DivisorPopulation population;

  static Result<LongRopeStage> create(const LongRopeSearchOptions& options) {
    POSENC_TRY(check_search_model(options));
    POSENC_TRY(check_search_sizes(options));
    const std::int64_t pairs = options.dim / 2;
    const std::vector<double> frequencies = geometric_frequencies(options.base, pairs, static_cast<double>(pairs));
    const Spectrum trained{.frequencies = frequencies, .base = options.base, .dim = options.dim};
    const std::vector<double> ones(frequencies.size(), 1);
    LongRope start = options.previous.value_or(
        LongRope{.factor = 1, .trained_length = options.trained_length, .short_factors = ones, .long_factors = ones});
    POSENC_TRY(check_previous(start, options, trained));
    if (options.magnitude) start.short_magnitude = start.long_magnitude = options.magnitude;

    const bool is_short = options.length == options.trained_length;
    const double factor = static_cast<double>(options.length) / static_cast<double>(options.trained_length);
    const double stretch = is_short ? 1 : (std::max)(1.0, factor / start.factor);
    // A model that was tuned on its long factors may want short ones anywhere up to those.
    const double ceiling = options.headroom * (is_short ? (std::max)(1.0, start.factor) : stretch);
    if (!is_short) start.factor = factor;
    // Without a stretch all three would be flat, and a divisor between equal neighbours cannot mutate.
    const double rise = stretch > 1 ? stretch : ceiling;
    std::vector founders{divisors_of(Linear{.factor = stretch}, trained), divisors_of(Ntk{.factor = rise}, trained),
                         divisors_of(Yarn{.factor = rise, .trained_length = options.trained_length}, trained)};
    return LongRopeStage{std::move(start), is_short ? &LongRope::short_factors : &LongRope::long_factors,
                         DivisorPopulation(std::move(founders), ceiling, options.seed)};
  }

  [[nodiscard]] LongRope policy_for(const std::vector<double>& divisors) const {
    LongRope policy = start;
    for (std::size_t pair = 0; pair < divisors.size(); ++pair) (policy.*searched)[pair] *= divisors[pair];
    return policy;
  }

  // The candidates of a round. Round 0 is the starting population.
  std::vector<std::vector<double>> breed(const LongRopeSearchOptions& options, std::int64_t round) {
    std::vector<std::vector<double>> young;
    if (round == 0) young = population.founders();
    population.keep_best(to_size(options.survivors));
    const std::int64_t with_mutants = round == 0 ? options.population : options.mutants;
    const std::int64_t with_crossovers = with_mutants + (round == 0 ? 0 : options.crossovers);
    while (std::ssize(young) < with_mutants) young.push_back(population.mutant(options.mutation_probability));
    while (std::ssize(young) < with_crossovers) young.push_back(population.crossover());
    return young;
  }
};

}  // namespace detail

/// LongRoPE's evolutionary search for the divisor of each pair.
///
/// `loss(policy)` runs the model at options.length under a candidate, and returns its perplexity or anything else to
/// minimise. A loss that is NaN or infinite discards that candidate. The result is never worse than the linear, NTK
/// and YaRN divisors at the same magnitude. The same options and losses give the same search.
///
/// `progress(fit)` follows each round once some loss was finite. If it returns false, the search ends with that fit.
///
/// Fails, before calling `loss`, on an option out of range; or at the end, if no loss was finite.
template <std::invocable<const LongRope&> Loss, std::predicate<const LongRopeFit&> Progress>
Result<LongRopeFit> search_long_rope(const LongRopeSearchOptions& options, Loss&& loss, Progress&& progress) {
  Result<detail::LongRopeStage> created = detail::LongRopeStage::create(options);
  if (!created.ok()) return Error{created.message()};
  detail::LongRopeStage& stage = created.value();

  LongRopeFit fit;
  std::optional<std::int64_t> last_gain;
  for (std::int64_t round = 0; round <= options.rounds; ++round) {
    for (std::vector<double>& divisors : stage.breed(options, round)) {
      if (stage.population.contains(divisors)) continue;
      const LongRope policy = stage.policy_for(divisors);
      const double value = loss(policy);
      ++fit.evaluations;
      if (!stage.population.add(std::move(divisors), value)) continue;
      fit.policy = policy;
      fit.loss = value;
      last_gain = round;
    }
    fit.rounds = round;
    if (last_gain && !progress(std::as_const(fit))) break;
    if (options.patience > 0 && round - last_gain.value_or(0) >= options.patience) break;
  }
  if (!last_gain) return Status::error("the loss was NaN or infinite for all {} candidates", fit.evaluations);
  return fit;
}

/// The same without progress.
template <std::invocable<const LongRope&> Loss>
Result<LongRopeFit> search_long_rope(const LongRopeSearchOptions& options, Loss&& loss) {
  return search_long_rope(options, loss, [](const LongRopeFit& /*fit*/) { return true; });
}

}  // namespace posenc

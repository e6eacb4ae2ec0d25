// The diagnosis at one length: judge, measure what the kernel does, name the differences, judge the rest. Not public.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "posenc/rope/rope.hpp"
#include "posenc/testing/detail/find_angles.hpp"
#include "posenc/testing/detail/find_layout.hpp"
#include "posenc/testing/detail/formula_mistakes.hpp"
#include "posenc/testing/detail/judge_frequencies.hpp"
#include "posenc/testing/detail/pair_response.hpp"
#include "posenc/testing/detail/probe.hpp"
#include "posenc/testing/detail/rotation_model.hpp"
#include "posenc/testing/detail/stale_table.hpp"
#include "posenc/testing/detail/unexplained.hpp"
#include "posenc/testing/detail/wording.hpp"

namespace posenc::detail::probing {

class Examination {
 public:
  // `rope` is pinned, and takes every position below `length`. `spread` positions are probed beside the fixed ones.
  Examination(Prober& prober, const Rope& rope, const DiagnoseOptions& options, std::int64_t length,
              std::int64_t spread)
      : prober_(prober),
        rope_(rope),
        options_(options),
        positions_(probe_positions(length, spread)),
        model_(make_model(expected_run(rope, prober.head_dim).pairs(), expected_pairs(rope),
                          rope.frequencies().magnitude, options)) {}

  std::vector<Fault> run() && {
    prober_.channel_of_output.clear();
    probes_ = run_probes(prober_, positions_);
    std::vector<Mismatch> mismatches = compare_all(prober_, probes_, model_, 1);
    if (!prober_.failure.ok()) return {};
    if (wrong_tokens(mismatches) == 0) return with_stale_table();

    prober_.choose_typical_head(positions_.back());
    cause_ = idle_cause(prober_, probes_.front());
    if (!cause_) cause_ = token_order_cause(prober_, probes_.front(), model_);
    if (!cause_ && !some_head_is_right(mismatches)) {
      if (const std::optional<Fault> whole_story = measure()) {
        add_fault(faults_, whole_story->kind, whole_story->message);
        return std::move(faults_);
      }
      if (!cause_) cause_ = token_order_cause(prober_, probes_.front(), model_);
      // What was measured has its own error, on top of the kernel's.
      if (!faults_.empty()) mismatches = compare_all(prober_, probes_, model_, 2);
    }
    if (wrong_tokens(mismatches) == 0) return with_stale_table();
    report_rest(mismatches);
    return std::move(faults_);
  }

 private:
  std::vector<Fault> with_stale_table() {
    const auto stale = stale_table_fault(prober_, rope_, model_, positions_.back(), !faults_.empty());
    if (stale) add_fault(faults_, FaultKind::other, *stale);
    return std::move(faults_);
  }

  // Then no setting is wrong. But if few values are, a head may be right by chance.
  [[nodiscard]] bool some_head_is_right(const std::vector<Mismatch>& mismatches) const {
    const std::vector<std::size_t>& wrong = mismatches.front().by_head;
    const auto [least, most] = std::minmax_element(wrong.begin(), wrong.end());
    return *least == 0 && *most >= 20;
  }

  // Makes model_ what a typical head of the kernel does. Returns a fault that no model can hold, but that explains
  // everything.
  std::optional<Fault> measure() {
    const std::vector<ChannelPair> channels = measure_layout();
    Spectra spectra = spectra_for(rope_, channels.size());
    model_ = make_model(channels, spectra.front(), rope_.frequencies().magnitude, options_);
    response_ = measure_response(prober_, positions_, channels);
    find_unrotated_gain(response_, model_, faults_);

    const std::size_t spoiled = channels.size() - mark_rotations(response_, bfloat16.value_error());
    if (std::optional<Fault> mistake = formula_mistake(response_, model_)) {
      if (mistake->kind != FaultKind::other) return mistake;
      cause_ = mistake->message;
      return std::nullopt;
    }
    if (spoiled == channels.size() || (spoiled > 1 && 10 * spoiled > channels.size())) {
      if (spoiled > 1) cause_ = non_rotation_cause(response_);
      return std::nullopt;
    }
    if (options_.dtype != ElementType::f32 && has_worn_magnitudes(response_, model_)) {
      return Fault{FaultKind::precision,
                   "each pair ends with another magnitude, as when rounding errors pile up over repeated shifts of a "
                   "16-bit cache"};
    }
    find_noise(response_, model_, faults_);
    mark_rotations(response_, model_.value_error);
    find_magnitude(response_, rope_.frequencies().magnitude, scaling_factor(spectra.front()), model_, faults_);
    measure_angles(spectra);
    return std::nullopt;
  }

  std::vector<ChannelPair> measure_layout() {
    const std::int64_t last = positions_.back();
    const ChannelCodes codes(prober_, last);
    prober_.channel_of_output = codes.reordering();
    if (prober_.channel_of_output.empty()) return find_pairs(codes, rope_, prober_.head_dim, last, faults_);

    std::size_t moved = 0;
    while (prober_.channel_of_output[moved] == moved) ++moved;
    add_fault(faults_, FaultKind::layout,
              words("the output is in another order than the input: channel {} is written at {}",
                    {prober_.channel_of_output[moved], moved}));
    probes_ = run_probes(prober_, positions_);
    return find_pairs(ChannelCodes(prober_, last), rope_, prober_.head_dim, last, faults_);
  }

  void measure_angles(Spectra& spectra) {
    RotationModel model = model_;
    std::vector<Fault> faults = faults_;
    const std::size_t own_pairs = to_size(rope_.dim() / 2);
    if (prober_.axes > 1) {
      find_axes(prober_, positions_.back(), model);
      if (model.pairs.size() == own_pairs) report_axes(model, spectra.front(), faults);
      for (std::vector<ExpectedPair>& spectrum : spectra) {
        for (std::size_t pair = 0; pair < spectrum.size(); ++pair) spectrum[pair].axis = model.pairs[pair].axis;
      }
    }
    find_positive_exponent(response_, model.value_error, spectra, faults);
    const AngleFitter fitter(response_, spectra.front(), model.value_error);
    const std::optional<AngleFit> fit = AngleSearch(fitter, options_.exact_angles).run(prober_.axes);
    if (!fit) return;

    std::vector<Interval> found = fit->frequencies;
    const std::vector<ExpectedPair>& pairs = nearest_spectrum(spectra, own_pairs, found);
    count_whole_turns(found, pairs);
    const std::vector<double> signs = find_direction(found, pairs, faults);
    judge_frequencies(found, pairs, rope_, options_, faults);
    report_offsets(fit->hypothesis.positions.offsets, prober_.axes, faults);
    report_rounding(fit->hypothesis, response_, options_.exact_angles, faults);

    model.positions = fit->hypothesis.positions;
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      const Interval& measured = fit->frequencies[i];
      const double expected = signs[i] * pairs[i].frequency;
      PairModel& pair = model.pairs[i];
      pair.frequency = measured.holds(expected) ? expected : measured.middle;
      pair.drift = fit->hypothesis.drift(pairs[i], pair.frequency) + (measured.holds(expected) ? 0 : measured.radius);
    }
    if (!explains_more(model)) return;
    model_ = std::move(model);
    faults_ = std::move(faults);
  }

  // The angles were measured at ascending positions, where a kernel that mixes up its tokens can seem to have an offset
  // or other frequencies. Unordered ones do not bear that out.
  [[nodiscard]] bool explains_more(const RotationModel& model) const {
    const ProbeCall& probe = probes_.front();
    const auto wrong_tokens_under = [&](const RotationModel& own) {
      Mismatch mismatch = compare(prober_, probe, probe.tokens, HeadsToCompare::typical, own, 2);
      for (std::size_t pair = 0; pair < own.pairs.size(); ++pair) {
        const auto [first, second] = own.pairs[pair].channels;
        if (response_.pairs[pair].rotates) mismatch.by_channel[first] = mismatch.by_channel[second] = 0;
      }
      const std::size_t excused = nonzero(mismatch.by_channel).size();  // No angle would mend these channels.
      return std::count_if(mismatch.by_token.begin(), mismatch.by_token.end(),
                           [&](std::size_t wrong) { return wrong > excused; });
    };
    const auto wrong = wrong_tokens_under(model);
    return wrong == 0 || wrong + 4 <= wrong_tokens_under(model_) ||
           token_order_cause(prober_, probe, model).has_value();
  }

  // Rounding of the inputs does not show in the ones and zeros that were measured with.
  [[nodiscard]] const FloatFormat* coarser_values(const Mismatch& mismatch) const {
    const bool everywhere = nonzero(mismatch.by_head).size() == prober_.heads &&
                            2 * nonzero(mismatch.by_token).size() > mismatch.by_token.size() &&
                            nonzero(mismatch.by_channel).size() > model_.pairs.size();
    for (const FloatFormat* format : {&float16, &bfloat16}) {
      RotationModel coarser = model_;
      coarser.value_error = format->value_error();
      if (!everywhere || coarser.value_error <= model_.value_error) continue;
      if (wrong_tokens(compare_all(prober_, probes_, coarser, 1)) == 0) return format;
    }
    return nullptr;
  }

  void report_rest(const std::vector<Mismatch>& mismatches) {
    std::string text = describe_mismatch(prober_, probes_, mismatches, response_);
    if (const FloatFormat* format = coarser_values(mismatches.front())) {
      return add_fault(faults_, FaultKind::precision, words("the error is like that of {}: {}", {format->name, text}));
    }
    if (cause_) text = words("{}; {}", {*cause_, text});
    add_fault(faults_, FaultKind::other,
              faults_.empty() ? text : words("with the faults above allowed for, {}", {text}));
  }

  Prober& prober_;
  const Rope& rope_;
  const DiagnoseOptions& options_;
  std::vector<std::int64_t> positions_;
  RotationModel model_;  // What the kernel is taken to do: at first, what the Rope does.
  std::vector<ProbeCall> probes_;
  Response response_;
  std::vector<Fault> faults_;
  std::optional<std::string> cause_;  // Of what model_ does not account for.
};

}  // namespace posenc::detail::probing

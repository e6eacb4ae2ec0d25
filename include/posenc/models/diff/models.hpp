// Compares two models, part by part. Not public.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "posenc/adapters/model_diff.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "posenc/models/diff/ropes.hpp"

namespace posenc::detail::comparison {

class Models {
 public:
  Models(const ModelPositions& a, const ModelPositions& b) : a_(a), b_(b) {}

  Result<ModelDiff> compare() && {
    differ("number of layers", words::count(std::ssize(a_.layers)), words::count(std::ssize(b_.layers)));
    for (std::size_t index = 0; index < (std::min)(a_.layers.size(), b_.layers.size()); ++index) {
      layer_ = static_cast<std::int64_t>(index);
      compare_layer(a_.layers[index], b_.layers[index]);
    }
    layer_.reset();
    compare_added("", a_.added, b_.added);
    if (a_.encoder && b_.encoder) compare_added("encoder's ", *a_.encoder, *b_.encoder);
    differ("encoder", a_.encoder ? "present" : "none", b_.encoder ? "present" : "none");
    compare_towers();
    note("configured window", words::count(a_.configured_length), words::count(b_.configured_length));
    compare_prompts(a_.prompt_rule, b_.prompt_rule);
    if (!error_.empty()) return Error{error_};
    return std::move(result_);
  }

 private:
  struct Head {
    const Rope& rope;
    std::int64_t dim = 0;
    bool is_permuted = false;
    std::string settings{};  // As the file spells them, to lead the reader to the key.
  };

  // Layers that differ in the same way share an entry.
  void add(std::vector<Difference>& list, const std::string& subject, const std::string& message) {
    if (message.empty()) return;
    const auto [entry, is_new] = entries_.try_emplace({&list == &result_.notes, subject, message}, list.size());
    if (is_new) list.push_back({.subject = subject, .message = message});
    if (layer_) list[entry->second].layers.push_back(*layer_);
  }

  void differ(const std::string& subject, const std::string& a, const std::string& b) {
    if (a != b) add(result_.differences, subject, a_and_b(a, b));
  }

  void note(const std::string& subject, const std::string& a, const std::string& b) {
    if (a != b) add(result_.notes, subject, a_and_b(a, b));
  }

  void differ(const std::string& subject, double a, double b) {
    if (!is_close(a, b)) add(result_.differences, subject, a_and_b(a, b));
  }

  void compare_layer(const LayerPositions& a, const LayerPositions& b) {
    const auto settings = [](const LayerPositions& layer) {
      return "base " + words::number(layer.base) + " with " + words::scaling(layer);
    };
    compare_heads("", {a.rope, a.head_dim, a_.permuted_weights, settings(a)},
                  {b.rope, b.head_dim, b_.permuted_weights, settings(b)});
    differ("softmax factor", a.softmax_scale_factor, b.softmax_scale_factor);
    compare_temperatures(a.query_temperature, b.query_temperature);
    if (a.indexer && b.indexer) {
      compare_heads("indexer ", {a.indexer->rope, a.indexer->head_dim}, {b.indexer->rope, b.indexer->head_dim});
    }
    differ("indexer", a.indexer ? "present" : "none", b.indexer ? "present" : "none");
    note("attention", words::reach(a), words::reach(b));
  }

  void compare_temperatures(const QueryTemperature& a, const QueryTemperature& b) {
    const QueryTemperatureOptions of_a = a.options();
    const QueryTemperatureOptions of_b = b.options();
    const bool steps_alike = of_a.trained_length == of_b.trained_length && of_a.offset == of_b.offset;
    if (is_close(of_a.beta, of_b.beta) && (steps_alike || of_a.beta == 0)) return;
    add(result_.differences, "query temperature", a_and_b(words::temperature(a), words::temperature(b)));
  }

  void compare_heads(const std::string& prefix, const Head& a, const Head& b) {
    if (a.rope.dim() == 0 || b.rope.dim() == 0) {
      return differ(prefix + "rotation", a.rope.dim() > 0 ? "RoPE" : "none", b.rope.dim() > 0 ? "RoPE" : "none");
    }
    differ(prefix + "rotated channels", words::channels(a.rope, a.dim), words::channels(b.rope, b.dim));
    if (a.rope.dim() > 2) compare_pairings(prefix + "pairing", a, b);  // One pair is the same either way.

    // Copies of one Rope share their frequencies, so each kind of layer is compared once.
    const auto [known, is_new] = ropes_.try_emplace({&a.rope.frequencies(), &b.rope.frequencies()});
    if (is_new && error_.empty()) {
      const Result<RopeDifference> compared = compare_ropes(a.rope, b.rope);
      error_ = compared.message();
      if (compared.ok()) known->second = compared.value();
    }
    const RopeDifference& found = known->second;
    const bool shows_settings = !found.frequencies.empty() && a.settings != b.settings;
    add(result_.differences, prefix + "frequencies",
        found.frequencies + (shows_settings ? " (" + a_and_b(a.settings, b.settings) + ")" : ""));
    add(result_.differences, prefix + "magnitude", found.magnitude);
    add(result_.differences, prefix + "axes", found.axes);
  }

  void compare_pairings(const std::string& subject, const Head& a, const Head& b) {
    const auto described = [](const Head& head) {
      return std::string(words::name(head.rope.layout().pairing)) + (head.is_permuted ? " on permuted weights" : "");
    };
    const bool is_spelled_alike = a.rope.layout().pairing == b.rope.layout().pairing;
    if (is_spelled_alike != (a.is_permuted == b.is_permuted)) {
      differ(subject, described(a), described(b));
    } else if (!is_spelled_alike) {
      add(result_.notes, subject, a_and_b(described(a), described(b)) + ", which comes to the same");
    }
  }

  template <class Options>
  void compare_settings(const std::string& subject, const std::optional<Options>& a, const std::optional<Options>& b) {
    differ(subject, a ? "(" + words::describe(*a) + ")" : "none", b ? "(" + words::describe(*b) + ")" : "none");
  }

  // GGUF's converter cuts off the rows before position 0, as in XLM-RoBERTa.
  void compare_tables(const std::string& subject, const std::optional<LearnedOptions>& a,
                      const std::optional<LearnedOptions>& b) {
    const bool is_cut = a && b && (std::min)(a->offset, b->offset) == 0 && a->rows - a->offset == b->rows - b->offset;
    if (!is_cut) return compare_settings(subject, a, b);
    note(subject, "(" + words::describe(*a) + ")", "(" + words::describe(*b) + ")");
  }

  void compare_added(const std::string& prefix, const AddedPositions& a, const AddedPositions& b) {
    compare_tables(prefix + "learned positions", a.learned, b.learned);
    compare_settings(prefix + "sinusoidal positions", a.sinusoidal, b.sinusoidal);
    compare_settings(prefix + "T5 buckets", a.buckets, b.buckets);
    if (!a.alibi || !b.alibi) return compare_settings(prefix + "ALiBi", a.alibi, b.alibi);
    differ(prefix + "ALiBi heads", words::count(a.alibi->heads), words::count(b.alibi->heads));
    differ(prefix + "ALiBi maximum bias", a.alibi->max_bias, b.alibi->max_bias);
    differ(prefix + "ALiBi scale", a.alibi->scale / a.alibi->factor, b.alibi->scale / b.alibi->factor);
  }

  // A file of the text model alone cannot tell the style, so another style is only noted.
  void compare_prompts(const PromptRule& a, const PromptRule& b) {
    if (a.style == b.style) return differ("prompt positions", words::prompts(a), words::prompts(b));
    note("prompt positions", words::prompts(a), words::prompts(b));
  }

  // GGUF keeps the tower in a file of its own, so one that is missing is only noted.
  void compare_towers() {
    const auto is_known = [](const ModelPositions& model) { return model.vision && model.vision->unsupported.empty(); };
    if (!is_known(a_) || !is_known(b_)) {
      const auto state = [&](const ModelPositions& model) {
        return is_known(model) ? "present" : (model.vision ? "not supported" : "none");
      };
      if (a_.vision || b_.vision)
        add(result_.notes, "vision tower",
            std::string("not compared; it is ") + state(a_) + " in A and " + state(b_) + " in B");
      return;
    }
    const VisionTower& a = *a_.vision;
    const VisionTower& b = *b_.vision;
    differ("vision patches", "(" + words::patches(a) + ")", "(" + words::patches(b) + ")");
    compare_settings("vision table", a.table, b.table);
    differ("vision rows of each axis", words::count(a.axis_table_rows), words::count(b.axis_table_rows));
    differ("vision rotations", words::count(std::ssize(a.ropes)), words::count(std::ssize(b.ropes)));
    for (std::size_t index = 0; index < (std::min)(a.ropes.size(), b.ropes.size()); ++index) {
      compare_heads("vision ", {a.ropes[index], a.head_dim, false, "base " + words::number(a.base)},
                    {b.ropes[index], b.head_dim, false, "base " + words::number(b.base)});
    }
  }

  const ModelPositions& a_;
  const ModelPositions& b_;
  std::optional<std::int64_t> layer_;
  ModelDiff result_;
  std::string error_;
  std::map<std::tuple<bool, std::string, std::string>, std::size_t> entries_;
  std::map<std::pair<const Frequencies*, const Frequencies*>, RopeDifference> ropes_;
};

}  // namespace posenc::detail::comparison

// Compares two models, part by part. Not public.
#pragma once

#include <map>
#include <tuple>

#include "posenc/adapters/model_diff.hpp"
#include "posenc/models/diff/ropes.hpp"

namespace posenc::detail::comparison {

// NOLINTBEGIN(misc-no-recursion): a reader nests only a few stacks.
class Models {
 public:
  Models(const ModelPositions& a, const ModelPositions& b) : a_(a), b_(b) {}

  Result<ModelDiff> compare() {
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
    compare_stacks();
    compare_doubts("A", a_.doubts, b_.doubts);
    compare_doubts("B", b_.doubts, a_.doubts);
    if (!error_.empty()) return Error{error_};
    return result_;
  }

  // The first thing that may differ, and that `compare` could not compare; else empty.
  std::string unsettled;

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

  void note(const std::string& subject, const std::string& a, const std::string& b) {
    if (a != b) add(result_.notes, subject, a_and_b(a, b));
  }

  void differ(const std::string& subject, const std::string& a, const std::string& b) {
    if (a != b) add(result_.differences, subject, a_and_b(a, b));
  }

  void differ(const std::string& subject, double a, double b) {
    if (!is_close(a, b)) add(result_.differences, subject, a_and_b(a, b));
  }

  void pass_over(const std::string& subject, const std::string& why, bool may_differ = false) {
    add(result_.notes, subject, "not compared; " + why);
    if (may_differ && unsettled.empty()) unsettled = subject + " was not compared: " + why;
  }

  // Where the file lacks a value, the one that was assumed has been compared.
  void compare_doubts(const std::string& file, const std::vector<std::string>& own,
                      const std::vector<std::string>& other) {
    for (const std::string& doubt : own) {
      const bool is_assumed =
          doubt.find(" is missing;") != std::string::npos || doubt.find("posenc takes") != std::string::npos;
      pass_over("a doubt about " + file, doubt, !is_assumed && std::ranges::count(other, doubt) == 0);
    }
  }

  void compare_stacks() {
    std::map<std::string, std::pair<const OtherStack*, const OtherStack*>> stacks;
    for (const OtherStack& stack : a_.other_stacks) stacks[stack.key].first = &stack;
    for (const OtherStack& stack : b_.other_stacks) stacks[stack.key].second = &stack;
    for (const auto& [key, both] : stacks) {
      const auto [a, b] = both;
      if (a == nullptr || b == nullptr) {
        pass_over(key, a == nullptr ? "only B has it" : "only A has it", (a == nullptr ? b : a)->rotates);
      } else if (a->positions && b->positions) {
        Models parts(*a->positions, *b->positions);
        const Result<ModelDiff> found = parts.compare();
        if (!found.ok()) return pass_over(key, found.message(), true);
        for (const auto list : {&ModelDiff::differences, &ModelDiff::notes}) {
          for (const Difference& entry : found.value().*list) {
            (result_.*list).push_back({key + "'s " + entry.subject, entry.layers, entry.message});
          }
        }
        if (unsettled.empty() && !parts.unsettled.empty()) unsettled = key + "'s " + parts.unsettled;
      } else if (a->settings != b->settings) {
        pass_over(key, "posenc cannot read it, and its settings are not the same in A and B", true);
      }
    }
  }

  void compare_layer(const LayerPositions& a, const LayerPositions& b) {
    const auto settings = [](const LayerPositions& layer) {
      return "base " + words::number(layer.base) + " with " + words::scaling(layer);
    };
    compare_heads("", {a.rope, a.head_dim, a_.permuted_weights, settings(a)},
                  {b.rope, b.head_dim, b_.permuted_weights, settings(b)});
    differ("softmax factor", a.softmax_scale_factor, b.softmax_scale_factor);
    differ("query temperature", words::temperature(a.query_temperature), words::temperature(b.query_temperature));
    if (a.indexer && b.indexer) {
      compare_heads("indexer ", {a.indexer->rope, a.indexer->head_dim}, {b.indexer->rope, b.indexer->head_dim});
    }
    differ("indexer", a.indexer ? "present" : "none", b.indexer ? "present" : "none");
    note("attention", words::reach(a), words::reach(b));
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
      const auto state = [&](const ModelPositions& model) -> std::string {
        return is_known(model) ? "present" : (model.vision ? "not supported" : "none");
      };
      if (a_.vision || b_.vision) pass_over("vision tower", "it is " + state(a_) + " in A and " + state(b_) + " in B");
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
// NOLINTEND(misc-no-recursion)

}  // namespace posenc::detail::comparison

namespace posenc {

POSENC_READER Result<ModelDiff> diff(const ModelPositions& a, const ModelPositions& b) {
  detail::comparison::Models models(a, b);
  Result<ModelDiff> found = models.compare();
  if (!found.ok() || !found.value().same() || models.unsettled.empty()) return found;
  return Error{"no difference was found, but " + models.unsettled + ". To compare the rest, " +
               detail::words::how_to_ignore};
}

}  // namespace posenc

// `posenc inspect`: a model's position settings, for a person.
#include <algorithm>
#include <iomanip>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "commands.hpp"
#include "output.hpp"

namespace cli {
namespace {

using posenc::Band;
using posenc::PairBand;
using words::count;
using words::number;
using words::quantity;
using words::ranges;

std::string between(double least, double most) {
  return number(least) + (number(least) == number(most) ? "" : " to " + number(most));
}

std::ostream& row(std::ostream& out, const std::string& label) {
  return out << "  " << std::left << std::setw(19) << label;
}

bool has_any(const posenc::AddedPositions& added) {
  return added.learned || added.sinusoidal || added.alibi || added.buckets;
}

void explain_added(std::ostream& out, const std::string& title, const posenc::AddedPositions& added) {
  if (has_any(added)) out << '\n' << title << '\n';
  if (added.learned) row(out, "learned") << words::describe(*added.learned) << '\n';
  if (added.sinusoidal) row(out, "sinusoidal") << words::describe(*added.sinusoidal) << '\n';
  if (added.alibi) row(out, "ALiBi") << words::describe(*added.alibi) << '\n';
  if (added.buckets) row(out, "T5 buckets") << words::describe(*added.buckets) << '\n';
}

void explain_windows(std::ostream& out, const ModelPositions& model) {
  const bool is_recorded = model.trained_length != model.configured_length;
  out << "\nWindows\n";
  row(out, "trained") << quantity(model.trained_length, "token")
                      << (is_recorded ? " (before any extension)\n" : " (assumed: the file records no other window)\n");
  row(out, "configured") << quantity(model.configured_length, "token") << '\n';
  out << "  A window is a setting, not a measure of quality.\n";
  const auto is_linear = [](const LayerPositions& layer) { return layer.scaling == "linear"; };
  if (!is_recorded && std::ranges::any_of(model.layers, is_linear)) {
    out << "  Linear scaling does not say which window it starts from. The bands assume this one.\n";
  }
}

std::string layout_of(const posenc::Rope& rope, std::int64_t head_dim) {
  const posenc::Pairing pairing = rope.layout().pairing;
  return words::channels(rope, head_dim) + ", " + words::name(pairing) + " pairing (i with i + " +
         std::to_string(pairing == posenc::Pairing::half ? rope.dim() / 2 : 1) + ")";
}

void explain_rope(std::ostream& out, const ModelPositions& model, const LayerPositions& layer) {
  const posenc::Rope& rope = layer.rope;
  row(out, "encoding") << "RoPE, base " << number(layer.base)
                       << (has_new_base(layer) ? " (trained with " + number(layer.trained_base) + "), " : ", ")
                       << words::scaling(layer)
                       << (rope.frequencies().values.front() < 0 ? ", rotating backwards\n" : "\n");
  row(out, "layout") << layout_of(rope, layer.head_dim) << (model.permuted_weights ? ", on permuted weights\n" : "\n");
  if (rope.axes().count > 1) row(out, "M-RoPE axes") << words::axes(rope.axes()) << '\n';
}

std::string attention_of(const LayerPositions& layer) {
  if (layer.sliding_window == 0 && layer.attention_chunk == 0)
    return layer.type.empty() ? "no sliding window" : layer.type;
  return (layer.type.empty() ? "" : layer.type + ", ") + words::reach(layer);
}

std::string indexer_of(const LayerPositions& layer) {
  if (!layer.indexer) return {};
  return layout_of(layer.indexer->rope, layer.indexer->head_dim) + ", Angles group " +
         std::to_string(layer.indexer->angles_group);
}

std::string heads_of(const LayerPositions& layer) {
  if (!layer.attention.ok()) return "not given: " + layer.attention.message();
  const posenc::Attention& own = layer.attention.value();
  std::string text = count(own.q_heads) + " for Q, " + count(own.kv_heads) + " for K and V";
  if (own.v_head_dim != layer.head_dim) text += "; V has " + quantity(own.v_head_dim, "channel");
  if (own.kv_lora_rank > 0) text += "; MLA, with a latent of " + count(own.kv_lora_rank) + " for K and V";
  if (own.q_lora_rank > 0) text += " and of " + count(own.q_lora_rank) + " for Q";
  return text + (own.shares_cache_of ? "; reads the cache of layer " + std::to_string(*own.shares_cache_of) : "");
}

std::string describe(const posenc::Norm& norm) {
  if (!norm) return "none";
  const posenc::detail::NormSettings& own = posenc::detail::NormAccess::of(norm);
  return (norm.rms_norm() ? "RMSNorm, epsilon " : "LayerNorm, epsilon ") + number(own.epsilon) +
         (own.weight_offset != 0 ? ", times " + number(own.weight_offset) + " + weight" : "") +
         (own.across_heads ? ", across heads" : "") + (own.per_head ? ", weights for each head" : "") +
         (own.after_rotation ? ", after the rotation" : "");
}

std::string norms_of(const LayerPositions& layer) {
  if (!layer.attention.ok()) return {};
  const posenc::Attention& own = layer.attention.value();
  if (!own.q_norm) return "none";
  return (own.k_norm ? "Q and K: " : "Q: ") + describe(own.q_norm) + (own.v_norm ? "; V: " + describe(own.v_norm) : "");
}

std::string softmax_scale_of(const LayerPositions& layer) {
  return layer.attention.ok() ? number(layer.attention.value().softmax_scale) : "";
}

// A setting that can vary among layers that rotate alike: a row for each value.
void explain_each(std::ostream& out, const std::string& label, const ModelPositions& model, const Indices& kind,
                  std::string (*describe)(const LayerPositions&)) {
  std::map<std::string, Indices> layers_of;
  for (const std::int64_t index : kind) layers_of[describe(layer_at(model, index))].push_back(index);
  for (const auto& [text, layers] : layers_of) {
    if (text.empty()) continue;
    row(out, label) << printable(text) << (layers_of.size() > 1 ? ": " + words::listed("layer", layers) : "") << '\n';
  }
}

void explain_sharing(std::ostream& out, const ModelPositions& model, const Indices& kind) {
  const std::int64_t group = layer_at(model, kind.front()).angles_group;
  Indices sharing;
  for (std::int64_t index = 0; index < std::ssize(model.layers); ++index) {
    if (layer_at(model, index).angles_group == group) sharing.push_back(index);
  }
  row(out, "Angles") << "group " << group;
  if (sharing.size() > 1) out << ", shared by " << (sharing == kind ? "these layers" : words::listed("layer", sharing));
  out << '\n';
}

void explain_scales(std::ostream& out, const LayerPositions& layer, std::int64_t length) {
  if (layer.rope.dim() > 0) {
    row(out, "magnitude") << number(layer.rope.for_length(length).value().frequencies().magnitude)
                          << " (the attention factor, on the rotated channels)\n";
  }
  row(out, "softmax factor") << number(layer.softmax_scale_factor) << '\n';
  row(out, "query temperature") << words::temperature(layer.query_temperature) << '\n';
}

void explain_band(std::ostream& out, const std::vector<PairBand>& pairs, Band band) {
  Indices indices;
  std::vector<double> wavelengths;
  std::vector<double> stretches;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    if (pairs[index].band != band) continue;
    indices.push_back(static_cast<std::int64_t>(index));
    wavelengths.push_back(pairs[index].wavelength);
    stretches.push_back(pairs[index].stretch);
  }
  if (indices.empty() && band == Band::still) return;
  row(out, std::string("  ") + band_name(band)) << quantity(std::ssize(indices), "pair");
  if (!indices.empty()) out << " (" << ranges(indices) << ")";
  if (!indices.empty() && band != Band::still) {
    out << ", wavelength " << between(std::ranges::min(wavelengths), std::ranges::max(wavelengths)) << " tokens";
    if (band != Band::kept) out << ", stretch " << between(std::ranges::min(stretches), std::ranges::max(stretches));
  }
  out << '\n';
}

// A file tells its windows, but not the lengths that the model was trained at after it was scaled, nor whether it has
// lost a scaling.
void explain_angles(std::ostream& out, const ModelPositions& model, const std::vector<PairBand>& pairs,
                    std::int64_t length, std::int64_t reach) {
  Indices beyond;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    if (pairs[index].reaches_unseen_angles) beyond.push_back(static_cast<std::int64_t>(index));
  }
  const bool is_recorded = model.trained_length != model.configured_length;
  const std::string window = quantity(model.trained_length, "token");
  const auto is_shrunk = [](const PairBand& pair) { return pair.band != Band::still && pair.stretch < 1; };
  row(out, "  new angles");
  if (reach > 0 && reach <= model.trained_length && std::ranges::none_of(pairs, is_shrunk)) {
    out << "none: at any length, these layers attend within " << quantity(reach, "token") << '\n';
  } else if (!beyond.empty()) {
    out << quantity(std::ssize(beyond), "pair") << " (" << ranges(beyond) << ") beyond those of " << window
        << " unscaled\n";
    if (is_recorded && length <= model.configured_length) {
      row(out, "") << "(the file cannot tell whether the model was trained further, at this length)\n";
    }
  } else if (is_recorded || length > model.configured_length) {
    out << "none beyond those of " << window << " unscaled\n";
  } else {
    const auto is_kept = [](const PairBand& pair) { return pair.band == Band::kept || pair.band == Band::still; };
    out << "unknown, as the trained window is assumed"
        << (std::ranges::all_of(pairs, is_kept) ? "; a lost scaling would not show\n" : "\n");
  }
}

// The most tokens that a query of these layers sees; 0 if there is no limit.
std::int64_t reach_of(const ModelPositions& model, const Indices& kind) {
  std::set<std::int64_t> reaches;
  for (const std::int64_t index : kind) {
    reaches.insert(std::max(layer_at(model, index).sliding_window, layer_at(model, index).attention_chunk));
  }
  return reaches.contains(0) ? 0 : *reaches.rbegin();
}

std::optional<Error> explain_layers(std::ostream& out, const ModelPositions& model, const Indices& kind,
                                    std::int64_t length) {
  if (std::optional<Error> error = check_layer(model, kind.front())) return error;
  const LayerPositions& layer = layer_at(model, kind.front());
  const Result<std::vector<PairBand>> bands = bands_of(model, layer, length);
  if (!bands.ok()) return Error{bands.message()};

  out << '\n' << words::listed("Layer", kind) << '\n';
  if (layer.rope.dim() > 0) {
    explain_rope(out, model, layer);
    explain_sharing(out, model, kind);
  } else {
    row(out, "encoding") << (has_any(model.added) ? "no rotation" : "no rotation (NoPE)") << ", head of "
                         << layer.head_dim << '\n';
  }
  explain_each(out, "attention", model, kind, attention_of);
  explain_each(out, "heads", model, kind, heads_of);
  explain_each(out, "norms", model, kind, norms_of);
  explain_each(out, "softmax scale", model, kind, softmax_scale_of);
  explain_each(out, "indexer", model, kind, indexer_of);
  explain_scales(out, layer, length);
  if (layer.rope.dim() == 0) return std::nullopt;
  out << "  bands at a length of " << count(length)
      << (layer.rope.depends_on_length() ? " (they change with --length)\n" : "\n");
  for (const Band band : {Band::kept, Band::blended, Band::interpolated, Band::still}) {
    explain_band(out, bands.value(), band);
  }
  explain_angles(out, model, bands.value(), length, reach_of(model, kind));
  return std::nullopt;
}

void explain_tower(std::ostream& out, const posenc::VisionTower& tower) {
  out << "\nVision tower" << (tower.family.empty() ? "" : ": ") << printable(tower.family) << '\n';
  if (!tower.unsupported.empty()) {
    row(out, "not covered") << printable(tower.unsupported) << '\n';
    return;
  }
  row(out, "patches") << words::patches(tower) << '\n';
  for (const posenc::Rope& rope : tower.ropes) {
    row(out, "encoding") << "RoPE, base " << number(tower.base) << '\n';
    row(out, "layout") << layout_of(rope, tower.head_dim) << '\n';
    row(out, "axes") << words::axes(rope.axes()) << '\n';
  }
  if (tower.table) row(out, "learned table") << words::describe(*tower.table) << '\n';
  if (tower.axis_table_rows > 0) {
    row(out, "learned tables") << "one for each axis, of " << quantity(tower.axis_table_rows, "row") << '\n';
  }
}

}  // namespace

Result<std::string> explain(const ModelPositions& model, const Selection& selection) {
  std::ostringstream out;
  out << printable(model.family) << ", "
      << (model.layers.empty() ? "a vision tower alone" : quantity(std::ssize(model.layers), "layer")) << '\n';
  if (!model.layers.empty()) explain_windows(out, model);
  if (model.encoder) explain_added(out, "Encoder", *model.encoder);
  explain_added(out, model.encoder ? "Decoder" : "Encoding", model.added);
  for (const Indices& kind : selection.layer ? std::vector<Indices>{{*selection.layer}} : kinds_of_layer(model)) {
    const std::int64_t length = selection.length.value_or(model.trained_length);
    if (std::optional<Error> error = explain_layers(out, model, kind, length)) return *error;
  }
  if (!model.layers.empty() && (model.vision || model.prompt_rule.axes() > 1)) {
    row(out << "\nPrompts\n", "positions") << words::prompts(model.prompt_rule) << '\n';
  }
  if (model.vision) explain_tower(out, *model.vision);

  if (!model.warnings.empty()) out << '\n';
  for (const std::string& warning : model.warnings) out << "warning: " << printable(warning) << '\n';
  if (!model.doubts.empty()) {
    out << "posenc has " << quantity(std::ssize(model.doubts), "doubt")
        << " about this file, so --strict refuses it.\n";
  }
  return out.str();
}

}  // namespace cli

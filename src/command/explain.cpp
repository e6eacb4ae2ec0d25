// `posenc inspect`: a model's position settings, for a person.
#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>
#include <tuple>

#include "commands.hpp"

namespace cli {
namespace {

using posenc::Band;
using posenc::PairBand;

std::string count(std::int64_t value) { return number(static_cast<double>(value)); }

std::string counted(std::int64_t value, const std::string& noun) {
  return count(value) + " " + noun + (value == 1 ? "" : "s");
}

// Such as "0-4, 6, 8-9", cut short where it grows long.
std::string ranges(const std::vector<std::int64_t>& indices) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < indices.size(); first = ++last) {
    while (last + 1 < indices.size() && indices[last + 1] == indices[last] + 1) ++last;
    if (text.size() > 40) return text + ", ... " + std::to_string(indices.back());
    text += (text.empty() ? "" : ", ") + std::to_string(indices[first]);
    if (last > first) text += "-" + std::to_string(indices[last]);
  }
  return text;
}

std::string between(double least, double most) {
  return number(least) + (number(least) == number(most) ? "" : " to " + number(most));
}

std::ostream& row(std::ostream& out, const std::string& label) {
  return out << "  " << std::left << std::setw(19) << label;
}

// The layers that have the same settings, in the order of their first.
std::vector<std::vector<std::int64_t>> kinds_of_layer(const ModelPositions& model) {
  std::vector<std::vector<std::int64_t>> kinds;
  std::map<std::tuple<std::string, std::int64_t, std::int64_t, double>, std::size_t> known;
  std::int64_t index = 0;
  for (const LayerPositions& layer : model.layers) {
    const auto [kind, is_new] =
        known.try_emplace({layer.type, layer.head_dim, layer.rope.dim(), layer.base}, kinds.size());
    if (is_new) kinds.emplace_back();
    kinds[kind->second].push_back(index++);
  }
  return kinds;
}

bool has_any(const posenc::AddedPositions& added) {
  return added.learned || added.sinusoidal || added.alibi || added.buckets;
}

void explain_added(std::ostream& out, const std::string& title, const posenc::AddedPositions& added) {
  if (has_any(added)) out << '\n' << title << '\n';
  if (const auto& learned = added.learned) {
    row(out, "learned") << "a table of " << counted(learned->rows, "row") << "; position 0 is row " << learned->offset
                        << '\n';
  }
  if (const auto& sinusoidal = added.sinusoidal) {
    row(out, "sinusoidal") << "width " << sinusoidal->dim << ", " << layout_name(sinusoidal->layout) << " layout, "
                           << exponent_name(sinusoidal->exponent) << " exponent; position 0 is row "
                           << sinusoidal->offset << '\n';
  }
  if (const auto& alibi = added.alibi) {
    row(out, "ALiBi") << counted(alibi->heads, "head") << ", maximum bias " << number(alibi->max_bias) << ", scale "
                      << number(alibi->scale) << '\n';
  }
  if (const auto& buckets = added.buckets) {
    row(out, "T5 buckets") << buckets->buckets << ", up to a distance of " << buckets->max_distance
                           << (buckets->bidirectional ? ", in both directions\n" : ", for earlier keys\n");
  }
}

void explain_layout(std::ostream& out, const LayerPositions& layer) {
  const posenc::Rope& rope = layer.rope;
  const bool is_backwards = rope.frequencies().values.front() < 0;
  row(out, "encoding") << "RoPE, base " << number(layer.base) << ", " << scaling_label(layer)
                       << (is_backwards ? ", turning backwards\n" : "\n");
  row(out, "layout") << "channels " << layer.rotary_offset() << "-" << layer.rotary_offset() + rope.dim() - 1
                     << " of a head of " << layer.head_dim << ", " << pairing_name(rope.layout().pairing)
                     << " pairing (i with i + " << (rope.layout().pairing == posenc::Pairing::half ? rope.dim() / 2 : 1)
                     << ")\n";
  if (rope.axes().count == 1) return;
  row(out, "M-RoPE axes");
  for (const std::int64_t axis : rope.axes().axis_of_pair) out << "thw"[axis];
  out << '\n';
}

void explain_scales(std::ostream& out, const LayerPositions& layer, std::int64_t length) {
  if (layer.rope.dim() > 0) {
    row(out, "magnitude") << number(layer.rope.for_length(length).value().frequencies().magnitude)
                          << " (the attention factor, on the rotated channels)\n";
  }
  row(out, "softmax factor") << number(layer.softmax_scale_factor) << '\n';
  row(out, "query temperature");
  const posenc::QueryTemperatureOptions& temperature = layer.query_temperature.options();
  if (temperature.beta == 0) {
    out << "none\n";
  } else {
    out << "1 + " << number(temperature.beta) << " ln(1 + floor((position + " << temperature.offset << ") / "
        << temperature.trained_length << "))\n";
  }
}

void explain_band(std::ostream& out, const std::vector<PairBand>& pairs, Band band) {
  std::vector<std::int64_t> indices;
  std::vector<double> wavelengths;
  std::vector<double> stretches;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    if (pairs[index].band != band) continue;
    indices.push_back(static_cast<std::int64_t>(index));
    wavelengths.push_back(pairs[index].wavelength);
    stretches.push_back(pairs[index].stretch);
  }
  if (indices.empty() && band == Band::still) return;
  row(out, std::string("  ") + band_name(band)) << counted(std::ssize(indices), "pair");
  if (!indices.empty()) out << " (" << ranges(indices) << ")";
  if (!indices.empty() && band != Band::still) {
    out << ", wavelength " << between(std::ranges::min(wavelengths), std::ranges::max(wavelengths)) << " tokens";
    if (band != Band::kept) out << ", stretch " << between(std::ranges::min(stretches), std::ranges::max(stretches));
  }
  out << '\n';
}

void explain_bands(std::ostream& out, const LayerPositions& layer, const std::vector<PairBand>& pairs,
                   std::int64_t length) {
  out << "  bands at a length of " << count(length)
      << (layer.rope.depends_on_length() ? " (they change with --length)\n" : "\n");
  for (const Band band : {Band::kept, Band::blended, Band::interpolated, Band::still}) explain_band(out, pairs, band);
  std::vector<std::int64_t> unseen;
  for (std::size_t index = 0; index < pairs.size(); ++index) {
    if (pairs[index].reaches_unseen_angles) unseen.push_back(static_cast<std::int64_t>(index));
  }
  row(out, "  unseen angles");
  if (unseen.empty()) {
    out << "no pair reaches an angle that training never saw\n";
    return;
  }
  out << counted(std::ssize(unseen), "pair") << " (" << ranges(unseen) << ") would reach angles that training never saw"
      << (layer.type.find("sliding") == std::string::npos ? "\n" : ", but for the sliding window\n");
}

}  // namespace

Result<std::string> explain(const ModelPositions& model, const Selection& selection) {
  const std::int64_t length = selection.length.value_or(model.trained_length);
  std::ostringstream out;
  out << model.family << ", " << counted(std::ssize(model.layers), "layer") << "\n\nWindows\n";
  row(out, "trained") << counted(model.trained_length, "token") << '\n';
  row(out, "configured") << counted(model.configured_length, "token") << '\n';
  out << "  A window is a setting, not a measure of quality.\n";
  const auto is_linear = [](const LayerPositions& layer) { return layer.scaling == "linear"; };
  if (model.trained_length == model.configured_length && std::ranges::any_of(model.layers, is_linear)) {
    out << "  Linear scaling does not say which window it starts from. The bands assume this one.\n";
  }
  if (model.encoder) explain_added(out, "Encoder", *model.encoder);
  explain_added(out, model.encoder ? "Decoder" : "Encoding", model.added);

  using Kinds = std::vector<std::vector<std::int64_t>>;
  for (const std::vector<std::int64_t>& kind : selection.layer ? Kinds{{*selection.layer}} : kinds_of_layer(model)) {
    const Result<LayerPositions> found = layer_at(model, kind.front());
    if (!found.ok()) return Error{found.message()};
    const LayerPositions& layer = found.value();
    const Result<std::vector<PairBand>> bands = bands_of(model, layer, length);
    if (!bands.ok()) return Error{bands.message()};

    out << (kind.size() == 1 ? "\nLayer " : "\nLayers ") << ranges(kind) << (layer.type.empty() ? "" : ": ")
        << layer.type << '\n';
    if (layer.rope.dim() > 0) {
      explain_layout(out, layer);
    } else {
      row(out, "encoding") << (has_any(model.added) ? "no rotation" : "no rotation (NoPE)") << ", head of "
                           << layer.head_dim << '\n';
    }
    explain_scales(out, layer, length);
    if (layer.rope.dim() > 0) explain_bands(out, layer, bands.value(), length);
  }

  if (!model.warnings.empty()) out << '\n';
  for (const std::string& warning : model.warnings) out << "warning: " << warning << '\n';
  return out.str();
}

}  // namespace cli

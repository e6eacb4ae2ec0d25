// `posenc plot`: wavelength and stretch by pair, as SVG.
#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <set>
#include <span>
#include <sstream>
#include <string_view>
#include <utility>

#include "commands.hpp"
#include "output.hpp"

namespace cli {
namespace {

using posenc::PairBand;
using words::number;

constexpr double least_page_width = 920;
constexpr double panel_width = 360;
constexpr double panel_top = 40;
constexpr double panel_height = 300;
constexpr double legend_top = panel_top + panel_height + 68;
constexpr double legend_left = 136;
constexpr double line_height = 20;
constexpr double letter_width = 7;  // On average, in a wide font.

struct Series {
  std::string label;
  std::vector<PairBand> pairs;  // None for layers that do not rotate, which are only named.
  std::int64_t trained_length = 0;
  std::int64_t target_length = 0;
  bool is_baseline = false;
};

struct Chart {
  std::vector<Series> series;
  std::set<std::int64_t> trained_lengths;
  std::set<std::int64_t> target_lengths;  // Those that are not their model's trained window.
  std::size_t pairs = 2;                  // Of the widest series.
};

std::string escaped(std::string_view given) {
  const std::string text = printable(given);
  std::string xml;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '&' || byte == '<' || byte == '>' || byte == '"') {
      xml += "&#" + std::to_string(int{byte}) + ";";
    } else if (text.substr(at, 3) == "\uFFFE" || text.substr(at, 3) == "\uFFFF") {
      at += 2;  // XML has no way to write these.
    } else {
      xml += byte;
    }
  }
  return xml;
}

// Okabe and Ito's colours, which colour-blind readers can tell apart. Dashes show lines that lie on each other.
std::string stroke(const Chart& chart, std::size_t series) {
  if (chart.series[series].is_baseline) return R"( fill="none" stroke-width="5" stroke="#cccccc")";
  const auto index =
      static_cast<std::size_t>(std::ranges::count(std::span(chart.series).first(series), false, &Series::is_baseline));
  constexpr std::array colours{"#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555"};
  constexpr std::array dashes{"none", "8 3", "none", "3 3", "10 6", "2 5"};
  return std::string(R"( fill="none" stroke-width="2" stroke=")") + colours[index % colours.size()] +
         R"(" stroke-dasharray=")" + dashes[index % dashes.size()] + '"';
}

void text(std::ostream& svg, double x, double y, std::string_view label, std::string_view anchor = "start") {
  svg << "<text x=\"" << x << "\" y=\"" << y << "\" text-anchor=\"" << anchor << "\">" << escaped(label) << "</text>\n";
}

void rule(std::ostream& svg, double left, double right, double y, std::string_view style) {
  svg << "<path d=\"M" << left << ' ' << y << 'H' << right << '"' << style << "/>\n";
}

// One quantity of the pairs, on a logarithmic axis whose ticks are powers of `radix`.
class Panel {
 public:
  Panel(const Chart& chart, double left, double PairBand::* quantity, double radix, std::vector<double> shown)
      : chart_(chart), left_(left), quantity_(quantity), radix_(radix) {
    for (const Series& series : chart.series) {
      for (const PairBand& pair : series.pairs) {
        if (is_drawn(pair)) shown.push_back(pair.*quantity);
      }
    }
    lowest_ = static_cast<int>(std::floor(exponent(std::ranges::min(shown)) + 1e-6));
    highest_ = std::max(lowest_ + 1, static_cast<int>(std::ceil(exponent(std::ranges::max(shown)) - 1e-6)));
  }

  void draw(std::ostream& svg, std::string_view title) const {
    svg << "<g font-weight=\"bold\">\n";
    text(svg, left_, panel_top - 16, title);
    svg << "</g>\n";
    for (int power = lowest_; power <= highest_; power += (highest_ - lowest_) / 10 + 1) {
      const double value = std::pow(radix_, power);
      rule(svg, left_, left_ + panel_width, y(value), R"( stroke="#e2e2e2")");
      std::ostringstream label;
      label << value;
      text(svg, left_ - 8, y(value) + 4, value < 1e9 ? number(value) : label.str(), "end");
    }
    std::size_t step = 1;
    while (step * 8 < chart_.pairs) step *= 2;
    for (std::size_t pair = 0; pair < chart_.pairs; pair += step) {
      text(svg, x(pair), panel_top + panel_height + 20, std::to_string(pair), "middle");
    }
    text(svg, left_ + panel_width / 2, panel_top + panel_height + 40, "pair", "middle");
    for (std::size_t index = 0; index < chart_.series.size(); ++index) {
      const std::vector<PairBand>& pairs = chart_.series[index].pairs;
      if (pairs.empty()) continue;
      svg << "<polyline" << stroke(chart_, index) << " points=\"";
      for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
        if (is_drawn(pairs[pair])) svg << x(pair) << ',' << y(pairs[pair].*quantity_) << ' ';
      }
      svg << "\"/>\n";
    }
  }

  // Several labels would run into each other, so the legend has the numbers then.
  void mark(std::ostream& svg, const std::set<std::int64_t>& lengths, const std::string& name, bool is_target) const {
    if (lengths.empty()) return;
    for (const std::int64_t length : lengths) {
      rule(svg, left_, left_ + panel_width, y(static_cast<double>(length)),
           is_target ? R"( stroke="#222222" stroke-dasharray="7 3")" : R"( stroke="#222222" stroke-dasharray="2 3")");
    }
    // Above the upper line and below the lower one, since the two may be close.
    const auto length = static_cast<double>(is_target ? *lengths.rbegin() : *lengths.begin());
    text(svg, left_ + 4, y(length) + (is_target ? -5 : 14), name + (lengths.size() > 1 ? "s" : ", " + number(length)));
  }

 private:
  [[nodiscard]] bool is_drawn(const PairBand& pair) const { return std::isnormal(pair.*quantity_); }
  [[nodiscard]] double exponent(double value) const { return std::log(value) / std::log(radix_); }
  [[nodiscard]] double x(std::size_t pair) const {
    return left_ + panel_width * static_cast<double>(pair) / static_cast<double>(chart_.pairs - 1);
  }
  [[nodiscard]] double y(double value) const {
    return panel_top + panel_height * (highest_ - exponent(value)) / (highest_ - lowest_);
  }

  const Chart& chart_;
  double left_;
  double PairBand::* quantity_;
  double radix_;
  int lowest_ = 0;
  int highest_ = 1;
};

bool have_same_wavelengths(const Series& a, const Series& b) {
  const auto is_close = [](double x, double y) { return std::abs(x - y) <= 1e-6 * x; };
  return std::ranges::equal(a.pairs, b.pairs, is_close, &PairBand::wavelength, &PairBand::wavelength);
}

Series baseline_of(Series series, const std::string& name, const LayerPositions& layer) {
  for (PairBand& pair : series.pairs) {
    if (pair.band == posenc::Band::still) continue;
    pair.wavelength = pair.trained_wavelength;
    pair.stretch = 1;
  }
  series.label = name + ": unscaled baseline, base " + number(has_new_base(layer) ? layer.trained_base : layer.base);
  series.is_baseline = true;
  return series;
}

std::string settings_of(const LayerPositions& layer) {
  if (!has_new_base(layer)) return words::scaling(layer) + ", base " + number(layer.base);
  return (layer.scaling.empty() ? "" : words::scaling(layer) + ", ") + "base changed to " + number(layer.base);
}

std::optional<Error> add_model(Chart& chart, const NamedModel& named, const Selection& selection) {
  const ModelPositions& model = named.model;
  if (std::optional<Error> error = check_layer(model, selection.layer.value_or(0))) return error;
  const std::vector<Indices> kinds = selection.layer ? std::vector<Indices>{{*selection.layer}} : kinds_of_layer(model);
  const auto rotates = [&model](const Indices& kind) { return layer_at(model, kind.front()).rope.dim() > 0; };
  if (std::ranges::none_of(kinds, rotates)) {
    return Error{(selection.layer ? words::listed("layer", kinds.front()) : "the model") +
                 " does not rotate, so it has no wavelengths to draw"};
  }
  const std::int64_t length = selection.length.value_or(model.configured_length);
  for (const Indices& kind : kinds) {
    const LayerPositions& layer = layer_at(model, kind.front());
    const Result<std::vector<PairBand>> pairs = bands_of(model, layer, length);
    if (!pairs.ok()) return Error{pairs.message()};
    const bool is_whole_model = kind.size() == model.layers.size();
    const std::string name = named.name + (is_whole_model ? "" : ", " + words::listed("layer", kind));
    std::string label = name + ": ";
    label += rotates(kind) ? settings_of(layer) : "no rotation";
    if (layer.rope.depends_on_length()) label += ", at " + words::quantity(length, "token");
    chart.series.push_back({label, pairs.value(), model.trained_length, length});
    chart.series.push_back(baseline_of(chart.series.back(), name, layer));
    chart.pairs = std::max(chart.pairs, pairs.value().size());
  }
  chart.trained_lengths.insert(model.trained_length);
  if (length != model.trained_length) chart.target_lengths.insert(length);
  return std::nullopt;
}

// Baselines come first, to lie under the other lines. One that would repeat a line is left out.
void settle_baselines(std::vector<Series>& series) {
  std::vector<Series> settled;
  std::vector<Series> baselines;
  for (Series& one : series) (one.is_baseline ? baselines : settled).push_back(std::move(one));
  std::ptrdiff_t kept = 0;
  for (const Series& baseline : baselines) {
    const auto is_same = [&baseline](const Series& other) { return have_same_wavelengths(baseline, other); };
    if (std::ranges::none_of(settled, is_same)) settled.insert(settled.begin() + kept++, baseline);
  }
  series = std::move(settled);
}

std::string legend_of(const Chart& chart, const Series& series) {
  std::string label = series.label;
  if (chart.trained_lengths.size() > 1) label += "; trained window, " + words::count(series.trained_length);
  if (chart.target_lengths.size() > 1) label += "; target length, " + words::count(series.target_length);
  return label;
}

double width_of(const Chart& chart) {
  std::size_t letters = 0;
  for (const Series& series : chart.series) letters = std::max(letters, legend_of(chart, series).size());
  return std::max(least_page_width, legend_left + letter_width * static_cast<double>(letters));
}

void draw_legend(std::ostream& svg, const Chart& chart) {
  for (std::size_t index = 0; index < chart.series.size(); ++index) {
    const double y = legend_top + line_height * static_cast<double>(index);
    const Series& series = chart.series[index];
    if (!series.pairs.empty()) rule(svg, 96, 128, y - 4, stroke(chart, index));
    text(svg, legend_left, y, legend_of(chart, series));
  }
}

}  // namespace

Result<std::string> plot(const std::vector<NamedModel>& models, const Selection& selection) {
  Chart chart;
  for (const NamedModel& model : models) {
    if (const std::optional<Error> error = add_model(chart, model, selection)) {
      return Error{model.name + ": " + error->message};
    }
  }
  settle_baselines(chart.series);
  const double page_width = width_of(chart);
  const double page_height = legend_top + line_height * static_cast<double>(chart.series.size());

  std::ostringstream svg;
  svg << std::fixed << std::setprecision(1) << R"(<svg xmlns="http://www.w3.org/2000/svg" width=")" << page_width
      << R"(" height=")" << page_height << R"(" viewBox="0 0 )" << page_width << ' ' << page_height
      << R"(" font-family="sans-serif" font-size="12" fill="#222222">)" << '\n'
      << "<title>RoPE wavelength and stretch by pair</title>\n"
      << R"(<rect width="100%" height="100%" fill="white"/>)" << '\n';
  std::vector<double> lengths(chart.trained_lengths.begin(), chart.trained_lengths.end());
  lengths.insert(lengths.end(), chart.target_lengths.begin(), chart.target_lengths.end());
  const Panel wavelengths(chart, 96, &PairBand::wavelength, 10, lengths);
  wavelengths.draw(svg, "Wavelength, in tokens");
  wavelengths.mark(svg, chart.trained_lengths, "trained window", false);
  wavelengths.mark(svg, chart.target_lengths, "target length", true);
  Panel(chart, 536, &PairBand::stretch, 2, {1}).draw(svg, "Stretch: wavelength over the trained one");
  draw_legend(svg, chart);
  svg << "</svg>\n";
  return svg.str();
}

}  // namespace cli

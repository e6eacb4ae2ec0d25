// `posenc plot`: wavelength and stretch by pair, as SVG.
#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <set>
#include <sstream>
#include <string_view>

#include "commands.hpp"

namespace cli {
namespace {

using posenc::PairBand;

constexpr double page_width = 920;
constexpr double panel_width = 360;
constexpr double panel_top = 40;
constexpr double panel_height = 300;
constexpr double legend_top = panel_top + panel_height + 68;
constexpr double line_height = 20;

struct Series {
  std::string label;
  std::vector<PairBand> pairs;
  double trained_length = 0;
};

struct Chart {
  std::vector<Series> series;
  std::set<std::int64_t> trained_lengths;
  std::size_t pairs = 2;  // Of the widest series.
};

std::string escaped(std::string_view text) {
  std::string xml;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '&' || byte == '<' || byte == '>' || byte == '"') {
      xml += "&#" + std::to_string(int{byte}) + ";";
    } else if (text.substr(at, 3) == "\uFFFE" || text.substr(at, 3) == "\uFFFF") {
      at += 2;  // XML has no way to write these, nor control characters.
    } else {
      xml += static_cast<unsigned char>(byte) < ' ' ? ' ' : byte;
    }
  }
  return xml;
}

// Okabe and Ito's colours, which colour-blind readers can tell apart. Dashes show lines that lie on each other.
std::string stroke(std::size_t index) {
  constexpr std::array colours{"#555555", "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"};
  constexpr std::array dashes{"none", "none", "8 3", "none", "3 3", "10 6", "2 5"};
  return std::string(R"( fill="none" stroke-width="2" stroke=")") + colours[index % colours.size()] +
         R"(" stroke-dasharray=")" + dashes[index % dashes.size()] + '"';
}

std::string window_label(double tokens) { return "trained window, " + number(tokens); }

void text(std::ostream& svg, double x, double y, std::string_view words, std::string_view anchor = "start") {
  svg << "<text x=\"" << x << "\" y=\"" << y << "\" text-anchor=\"" << anchor << "\">" << escaped(words) << "</text>\n";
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
      svg << "<polyline" << stroke(index) << " points=\"";
      const std::vector<PairBand>& pairs = chart_.series[index].pairs;
      for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
        if (is_drawn(pairs[pair])) svg << x(pair) << ',' << y(pairs[pair].*quantity_) << ' ';
      }
      svg << "\"/>\n";
    }
  }

  // Several labels would run into each other, so the legend has the numbers then.
  void mark_trained_windows(std::ostream& svg) const {
    for (const std::int64_t length : chart_.trained_lengths) {
      rule(svg, left_, left_ + panel_width, y(static_cast<double>(length)),
           R"( stroke="#222222" stroke-dasharray="2 3")");
    }
    const auto longest = static_cast<double>(*chart_.trained_lengths.rbegin());
    text(svg, left_ + 4, y(longest) - 5, chart_.trained_lengths.size() > 1 ? "trained windows" : window_label(longest));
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

// The first scaled layer, else the first that rotates.
std::int64_t telling_layer(const ModelPositions& model) {
  const auto interest = [](const LayerPositions& layer) { return (layer.rope.dim() > 0) + !layer.scaling.empty(); };
  return std::ranges::max_element(model.layers, {}, interest) - model.layers.begin();
}

Result<Chart> chart_of(const std::vector<NamedModel>& models, const Selection& selection) {
  Chart chart;
  for (const auto& [name, model] : models) {
    const std::int64_t index = selection.layer.value_or(telling_layer(model));
    const std::int64_t length = selection.length.value_or(model.configured_length);
    const Result<LayerPositions> found = layer_at(model, index);
    if (!found.ok()) return Error{name + ": " + found.message()};
    const LayerPositions& layer = found.value();
    if (layer.rope.dim() == 0) {
      return Error{name + ": layer " + std::to_string(index) + " does not rotate, so it has no wavelengths to draw"};
    }
    const Result<std::vector<PairBand>> pairs = bands_of(model, layer, length);
    if (!pairs.ok()) return Error{name + ": " + pairs.message()};

    std::string label = name + (index > 0 ? ", layer " + std::to_string(index) : "") + ": " + scaling_label(layer);
    if (layer.rope.depends_on_length()) label += ", at " + number(static_cast<double>(length)) + " tokens";
    chart.series.push_back({label, pairs.value(), static_cast<double>(model.trained_length)});
    chart.trained_lengths.insert(model.trained_length);
    chart.pairs = std::max(chart.pairs, pairs.value().size());
  }
  return chart;
}

}  // namespace

Result<std::string> plot(const std::vector<NamedModel>& models, const Selection& selection) {
  const Result<Chart> made = chart_of(models, selection);
  if (!made.ok()) return Error{made.message()};
  const Chart& chart = made.value();
  const double page_height = legend_top + line_height * static_cast<double>(chart.series.size());

  std::ostringstream svg;
  svg << std::fixed << std::setprecision(1) << R"(<svg xmlns="http://www.w3.org/2000/svg" width=")" << page_width
      << R"(" height=")" << page_height << R"(" viewBox="0 0 )" << page_width << ' ' << page_height
      << R"(" font-family="sans-serif" font-size="12" fill="#222222">)" << '\n'
      << "<title>RoPE wavelength and stretch by pair</title>\n"
      << R"(<rect width="100%" height="100%" fill="white"/>)" << '\n';
  std::vector<double> windows;
  windows.reserve(chart.trained_lengths.size());
  for (const std::int64_t length : chart.trained_lengths) windows.push_back(static_cast<double>(length));
  const Panel wavelengths(chart, 96, &PairBand::wavelength, 10, windows);
  wavelengths.draw(svg, "Wavelength, in tokens");
  wavelengths.mark_trained_windows(svg);
  Panel(chart, 536, &PairBand::stretch, 2, {1}).draw(svg, "Stretch: wavelength over the trained one");
  for (std::size_t index = 0; index < chart.series.size(); ++index) {
    const double y = legend_top + line_height * static_cast<double>(index);
    rule(svg, 96, 128, y - 4, stroke(index));
    const Series& series = chart.series[index];
    text(svg, 136, y, series.label + (windows.size() > 1 ? "; " + window_label(series.trained_length) : ""));
  }
  svg << "</svg>\n";
  return svg.str();
}

}  // namespace cli

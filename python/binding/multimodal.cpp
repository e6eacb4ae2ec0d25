// Prompts with images and video, vision towers, and axial RoPE.
#include "multimodal.hpp"

#include "absolute.hpp"
#include "posenc/multimodal/axial_rope.hpp"
#include "posenc/multimodal/patches.hpp"
#include "posenc/multimodal/resize_grid.hpp"
#include "posenc/multimodal/vision_tower.hpp"
#include "record.hpp"
#include "scaling.hpp"

namespace posenc::python {

POSENC_CHOICES(PromptStyle,
               "'consecutive', 'qwen2_vl', 'qwen2_5_vl', 'qwen3_vl', 'qwen2_5_omni', 'qwen3_omni', 'images_only'");
POSENC_CHOICES(PatchNumbering, "'from_0', 'from_1', 'centred'");
POSENC_CHOICES(Interpolation, "'bilinear', 'bicubic'");

namespace {

// The names are the library's, so a new style cannot be missed or put out of order.
constexpr bool names_every_style() {
  for (std::size_t index = 0;; ++index) {
    const std::string_view name = choice_at(Choices<PromptStyle>::list, index);
    if (to_string(static_cast<PromptStyle>(index)) != (name.empty() ? "unknown" : name)) return false;
    if (name.empty()) return true;
  }
}
static_assert(names_every_style());

CoordinateArray to_array(const Coordinates& coordinates, bool fractional) {
  const std::int64_t axes = coordinates.axes();
  const std::int64_t tokens = coordinates.tokens();
  const std::vector<double>& values = coordinates.values();
  if (fractional) return to_numpy(values, {axes, tokens});
  return to_numpy(std::vector<std::int64_t>(values.begin(), values.end()), {axes, tokens});
}

void bind_prompts(nb::module_& module) {
  record<Text>(module, "Text", "Text, with the markers around images and video.", POSENC_FIELD(Text, tokens));
  record<Image>(module, "Image", "rows * columns tokens of the language model, so after patches are merged.",
                POSENC_FIELD(Image, rows), POSENC_FIELD(Image, columns));
  record<Video>(
      module, "Video",
      "frames * rows * columns tokens. A frame is one temporal patch, and seconds_per_frame is Transformers'\n"
      "second_per_grid_ts.",
      POSENC_FIELD(Video, frames), POSENC_FIELD(Video, rows), POSENC_FIELD(Video, columns),
      POSENC_FIELD(Video, seconds_per_frame), POSENC_FIELD(Video, audio_tokens));
  record<Audio>(module, "Audio", "Sound on its own, in the Omni models.", POSENC_FIELD(Audio, tokens));
  record<PromptRule>(module, "PromptRule", "How a model numbers the tokens of a prompt.",
                     POSENC_FIELD(PromptRule, style), POSENC_FIELD(PromptRule, positions_per_second),
                     POSENC_FIELD(PromptRule, seconds_per_chunk))
      .def_prop_ro("axes", &PromptRule::axes)
      .def_prop_ro("fractional", &PromptRule::fractional);
  module.def("prompt_positions", positions_of_prompt, "rule"_a, "prompt"_a, prompt_positions_doc);
}

void bind_towers(nb::module_& module) {
  record<Grid>(module, "Grid", "The patches of an image, before any are merged.", POSENC_FIELD(Grid, rows),
               POSENC_FIELD(Grid, columns));
  record<PatchLayout>(module, "PatchLayout", "How a vision tower lays an image's patches out as tokens.",
                      POSENC_FIELD(PatchLayout, merge), POSENC_FIELD(PatchLayout, attention_window),
                      POSENC_FIELD(PatchLayout, leading_tokens), POSENC_FIELD(PatchLayout, trailing_tokens),
                      POSENC_FIELD(PatchLayout, numbering));
  record<ResizeGridOptions>(module, "ResizeGridOptions",
                            "How resize_grid interpolates, and the rows that it only copies.",
                            POSENC_FIELD(ResizeGridOptions, interpolation), POSENC_FIELD(ResizeGridOptions, alignment),
                            POSENC_FIELD(ResizeGridOptions, antialias), POSENC_FIELD(ResizeGridOptions, leading_tokens),
                            POSENC_FIELD(ResizeGridOptions, trailing_tokens));
  record<GridTable>(module, "GridTable", "A learned table with a row for each patch of one grid.",
                    POSENC_FIELD(GridTable, grid), POSENC_FIELD(GridTable, resize));

  const PatchOptions defaults;
  constexpr const char* patches_doc = "The [2, tokens] rows and columns of the patches, in the tower's order.";
  record<VisionTower>(module, "VisionTower",
                      "The positions of a vision tower. If `unsupported` gives a reason, the rest means nothing.",
                      POSENC_FIELD(VisionTower, family), POSENC_FIELD(VisionTower, unsupported),
                      POSENC_FIELD(VisionTower, patch_size), POSENC_FIELD(VisionTower, width),
                      POSENC_FIELD(VisionTower, head_dim), POSENC_FIELD(VisionTower, patches),
                      POSENC_FIELD(VisionTower, ropes), POSENC_FIELD(VisionTower, base),
                      POSENC_FIELD(VisionTower, table), POSENC_FIELD(VisionTower, axis_table_rows))
      .def(
          "patch_coordinates",
          [](const VisionTower& self, const Grid& grid, std::int64_t frames, bool by_attention_window) {
            return to_array(
                checked(without_gil([&] { return self.patch_coordinates(grid, {frames, by_attention_window}); })),
                self.patches.numbering == PatchNumbering::centred);
          },
          "grid"_a, "frames"_a = defaults.frames, "by_attention_window"_a = defaults.by_attention_window, patches_doc);
  module.def(
      "patch_coordinates",
      [](const PatchLayout& layout, const Grid& grid, std::int64_t frames, bool by_attention_window) {
        return to_array(
            checked(without_gil([&] { return patch_coordinates(layout, grid, {frames, by_attention_window}); })),
            layout.numbering == PatchNumbering::centred);
      },
      "layout"_a, "grid"_a, "frames"_a = defaults.frames, "by_attention_window"_a = defaults.by_attention_window,
      patches_doc);
  module.def(
      "resize_grid",
      [](const ArrayArgument& source, const Grid& from, const ArrayArgument& destination, const Grid& to,
         const std::optional<ResizeGridOptions>& options) {
        between_tables(source, destination, [&](const auto& old_rows, const auto& new_rows) {
          return resize_grid(old_rows, from, new_rows, to, options.value_or(ResizeGridOptions()));
        });
      },
      "source"_a, "from_grid"_a, "destination"_a, "to_grid"_a, "options"_a = nb::none(),
      "Resizes a learned [rows, width] table of patch positions, as torch.nn.functional.interpolate does.");
}

void bind_axial_rope(nb::module_& module) {
  nb::class_<RopeAxis> axis(module, "RopeAxis", "One axis of axial RoPE: its pair i has the frequency base^(-2i/dim).");
  axis.def(
          "__init__",
          [](RopeAxis* self, std::int64_t dim, double base, const Scaling* scaling) {
            new (self) RopeAxis{dim, base, or_none(scaling)};
          },
          "dim"_a, "base"_a = RopeAxis().base, "scaling"_a = nb::none())
      .def_ro("dim", &RopeAxis::dim)
      .def_ro("base", &RopeAxis::base)
      .def_prop_ro("scaling", [](const RopeAxis& self) { return to_python(self.scaling); });
  add_value_methods(axis, {"dim", "base", "scaling"});
  module.def(
      "axial_rope",
      [](const std::vector<RopeAxis>& axes, Pairing pairing, Placement placement) {
        return checked(axial_rope(axes, {pairing, placement}));
      },
      "axes"_a, "pairing"_a, "placement"_a = Layout().placement,
      "Axial RoPE, as in diffusion transformers: each RopeAxis has its own run of pairs, and its own coordinate.");
}

}  // namespace

PromptResult positions_of_prompt(const PromptRule& rule, const std::vector<Segment>& prompt) {
  const PromptPositions found = checked(without_gil([&] { return prompt_positions(rule, prompt); }));
  PromptResult result{to_array(found.coordinates, rule.fractional()), found.next_position};
  if (!rule.fractional()) result.second = static_cast<std::int64_t>(found.next_position);
  return result;
}

void bind_multimodal(nb::module_& module) {
  bind_prompts(module);
  bind_towers(module);
  bind_axial_rope(module);
}

}  // namespace posenc::python

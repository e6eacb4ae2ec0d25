// What the readers give.
#include "absolute.hpp"
#include "multimodal.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "record.hpp"
#include "relative.hpp"

namespace posenc::python {
namespace {

using Keywords = std::optional<nb::typed<nb::dict, nb::str, nb::any>>;

template <auto member>
Keywords keywords_of(const AddedPositions& added) {
  if (!(added.*member)) return {};
  return keywords(*(added.*member));
}

}  // namespace

void bind_models(nb::module_& module) {
  record<IndexerPositions>(module, "IndexerPositions", "The indexer of sparse attention, which has its own Q and K.",
                           POSENC_FIELD(IndexerPositions, rope), POSENC_FIELD(IndexerPositions, head_dim),
                           POSENC_FIELD(IndexerPositions, angles_group));
  record<LayerPositions>(
      module, "LayerPositions", "What one layer does to its queries and keys. Call rope.for_length before use.",
      POSENC_FIELD(LayerPositions, rope), POSENC_FIELD(LayerPositions, head_dim),
      POSENC_FIELD(LayerPositions, softmax_scale_factor), POSENC_FIELD(LayerPositions, query_temperature),
      POSENC_FIELD(LayerPositions, base), POSENC_FIELD(LayerPositions, scaling), POSENC_FIELD(LayerPositions, factor),
      POSENC_FIELD(LayerPositions, type), POSENC_FIELD(LayerPositions, sliding_window),
      POSENC_FIELD(LayerPositions, attention_chunk), POSENC_FIELD(LayerPositions, angles_group),
      POSENC_FIELD(LayerPositions, indexer), POSENC_FIELD(LayerPositions, trained_base))
      .def_prop_ro("rotary_offset", &LayerPositions::rotary_offset, "The first rotated channel of a head.");

  nb::class_<AddedPositions>(
      module, "AddedPositions",
      "Encodings that are added to the embeddings or the scores. Each is None, or the keyword\n"
      "arguments of its class: Sinusoidal(**added.sinusoidal), BucketBias(table, **added.buckets).")
      .def_prop_ro("learned", keywords_of<&AddedPositions::learned>)
      .def_prop_ro("sinusoidal", keywords_of<&AddedPositions::sinusoidal>)
      .def_prop_ro("alibi", keywords_of<&AddedPositions::alibi>)
      .def_prop_ro("buckets", keywords_of<&AddedPositions::buckets>)
      .def("__repr__", [](nb::handle self) {
        return nb::str(
                   "<AddedPositions: learned={0.learned}, sinusoidal={0.sinusoidal}, alibi={0.alibi}, "
                   "buckets={0.buckets}>")
            .format(self);
      });

  nb::class_<ModelPositions>(module, "ModelPositions", "A model's position settings.")
      .def_prop_ro("family", [](const ModelPositions& self) { return to_str(self.family); })
      .def_ro("layers", &ModelPositions::layers, "Of the decoder, in a model that has an encoder too.")
      .def_ro("added", &ModelPositions::added)
      .def_ro("encoder", &ModelPositions::encoder, "The encoder's, in a model such as T5.")
      .def_ro("trained_length", &ModelPositions::trained_length, "The window that the scaling starts from.")
      .def_ro("configured_length", &ModelPositions::configured_length, "The window that the file declares.")
      .def_prop_ro("warnings", [](const ModelPositions& self) { return to_strs(self.warnings); })
      .def_prop_ro(
          "doubts", [](const ModelPositions& self) { return to_strs(self.doubts); },
          "Those of the warnings that mean that the result may be wrong.")
      .def_ro("prompt_rule", &ModelPositions::prompt_rule)
      .def_ro("vision", &ModelPositions::vision)
      .def_ro("permuted_weights", &ModelPositions::permuted_weights,
              "Whether this format's Q and K weights are permuted from the Hugging Face checkpoint's.")
      .def(
          "prompt_positions",
          [](const ModelPositions& self, const std::vector<Segment>& prompt) {
            return positions_of_prompt(self.prompt_rule, prompt);
          },
          "prompt"_a, prompt_positions_doc)
      .def("__repr__", [](const ModelPositions& self) {
        return nb::str("<ModelPositions of {}: {} layers, trained at {} tokens, configured for {}>")
            .format(to_str(self.family), self.layers.size(), self.trained_length, self.configured_length);
      });
}

}  // namespace posenc::python

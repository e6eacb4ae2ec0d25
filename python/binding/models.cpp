// What the readers give.
#include <nanobind/stl/tuple.h>

#include "absolute.hpp"
#include "multimodal.hpp"
#include "norm.hpp"
#include "posenc/adapters/model_positions.hpp"
#include "record.hpp"
#include "relative.hpp"

namespace posenc::python {

// The members of the readers' plain structs, for pickling.
inline auto members(Attention& of) {
  return std::tie(of.q_heads, of.kv_heads, of.v_head_dim, of.softmax_scale, of.q_norm, of.k_norm, of.v_norm,
                  of.q_lora_rank, of.kv_lora_rank, of.qk_nope_head_dim, of.qk_rope_head_dim, of.latent_norm,
                  of.shares_cache_of);
}
inline auto members(detail::NormSettings& of) {
  return std::tie(of.epsilon, of.weight_offset, of.after_rotation, of.across_heads, of.per_head);
}
inline auto members(LearnedOptions& of) { return std::tie(of.offset, of.rows); }
inline auto members(SinusoidalOptions& of) {
  return std::tie(of.dim, of.base, of.layout, of.exponent, of.offset, of.padding_row);
}
inline auto members(AlibiOptions& of) { return std::tie(of.heads, of.max_bias, of.scale); }
inline auto members(RelativeBucketsOptions& of) { return std::tie(of.buckets, of.max_distance, of.bidirectional); }
inline auto members(AddedPositions& of) { return std::tie(of.learned, of.sinusoidal, of.alibi, of.buckets); }
inline auto members(OtherStack& of) { return std::tie(of.key, of.settings, of.positions, of.rotates); }
inline auto members(ModelPositions& of) {
  return std::tie(of.family, of.layers, of.added, of.encoder, of.trained_length, of.configured_length, of.warnings,
                  of.doubts, of.prompt_rule, of.vision, of.permuted_weights, of.other_stacks);
}

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <class... T, template <class...> class Template>
inline constexpr bool is_a<Template<T...>, Template> = true;

// A value as nested tuples, and back.
template <class T>
nb::object state_of(T value) {  // NOLINT(performance-unnecessary-value-param): members() needs it mutable.
  if constexpr (requires { members(value); }) {
    return std::apply([](auto&... each) { return nb::make_tuple(state_of(each)...); }, members(value));
  } else if constexpr (is_a<T, std::optional> || is_a<T, std::shared_ptr>) {
    return value ? state_of(*value) : nb::none();
  } else if constexpr (is_a<T, std::vector>) {
    nb::list items;
    for (const auto& item : value) items.append(state_of(item));
    return items;
  } else if constexpr (std::is_same_v<T, Norm>) {
    if (!value) return nb::none();
    return nb::make_tuple(value.rms_norm().has_value(), state_of(detail::NormAccess::of(value)));
  } else if constexpr (std::is_same_v<T, std::string>) {
    return to_str(value);
  } else if constexpr (std::is_enum_v<T>) {
    return nb::int_(static_cast<int>(value));
  } else {
    return nb::cast(std::move(value));
  }
}

template <class T>
T from_state(nb::handle state) {
  T value{};
  if (state.is_none()) return value;
  if constexpr (requires { members(value); }) {
    std::size_t index = 0;
    std::apply([&]<class... Each>(Each&... each) { ((each = from_state<Each>(state[index++])), ...); }, members(value));
  } else if constexpr (is_a<T, std::optional>) {
    value = from_state<typename T::value_type>(state);
  } else if constexpr (is_a<T, std::shared_ptr>) {
    value = std::make_shared<ModelPositions>(from_state<ModelPositions>(state));
  } else if constexpr (is_a<T, std::vector>) {
    for (const nb::handle item : state) value.push_back(from_state<typename T::value_type>(item));
  } else if constexpr (std::is_same_v<T, Norm>) {
    const auto own = from_state<detail::NormSettings>(state[1]);
    value = LayerNorm{.epsilon = own.epsilon, .across_heads = own.across_heads, .per_head = own.per_head};
    if (nb::cast<bool>(state[0]))
      value = RmsNorm{{}, own.epsilon, own.weight_offset, own.after_rotation, own.across_heads, own.per_head};
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(nb::cast<int>(state));
  } else {
    value = nb::cast<T>(state);
  }
  return value;
}

}  // namespace posenc::python

// A layer's attention is one private field: the text of its error, or its state.
template <>
struct nanobind::detail::type_caster<posenc::Result<posenc::Attention>> {
  using Value = posenc::Result<posenc::Attention>;
  static constexpr auto Name = const_name("object");  // NOLINT(readability-identifier-naming)
  template <class T>
  using Cast = movable_cast_t<T>;
  template <class>
  static constexpr bool can_cast() {
    return true;
  }
  explicit operator Value&() { return value; }
  explicit operator Value&&() { return std::move(value); }

  bool from_python(handle given, std::uint8_t, cleanup_list*) noexcept {
    try {
      value = isinstance<str>(given) ? Value(posenc::Error{cast<std::string>(given)})
                                     : posenc::python::from_state<posenc::Attention>(given);
      return true;
    } catch (const std::exception&) {
      return false;
    }
  }

  static handle from_cpp(const Value& attention, rv_policy, cleanup_list*) {
    return (attention.ok() ? posenc::python::state_of(attention.value())
                           : posenc::python::state_of(attention.message()))
        .release();
  }

  Value value = posenc::Error{};
};

namespace posenc::python {
namespace {

template <auto member>
auto attention_member(const LayerPositions& layer) {
  return checked(layer.attention).*member;
}

template <auto member>
NormArgument norm_member(const LayerPositions& layer) {
  return to_python(attention_member<member>(layer));
}

template <class T>
nb::class_<T> picklable(nb::module_& module, const char* name, const char* doc) {
  return nb::class_<T>(module, name, doc)
      .def("__getstate__", [](const T& self) { return state_of(self); })
      .def("__setstate__", [](T* self, nb::handle state) { new (self) T(from_state<T>(state)); });
}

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
      POSENC_FIELD(LayerPositions, indexer), POSENC_FIELD(LayerPositions, trained_base),
      Field<LayerPositions, Result<Attention>>{"_attention", &LayerPositions::attention})
      .def_prop_ro("q_heads", attention_member<&Attention::q_heads>,
                   "This and the other settings of attention raise ValueError where posenc has not checked them.")
      .def_prop_ro("kv_heads", attention_member<&Attention::kv_heads>)
      .def_prop_ro("v_head_dim", attention_member<&Attention::v_head_dim>)
      .def_prop_ro("softmax_scale", attention_member<&Attention::softmax_scale>,
                   "The whole constant factor on the scores. The magnitude is in the Rope.")
      .def_prop_ro("q_norm", norm_member<&Attention::q_norm>,
                   "Without its weights: call with_weights. None if the layer has no such norm.")
      .def_prop_ro("k_norm", norm_member<&Attention::k_norm>)
      .def_prop_ro("v_norm", norm_member<&Attention::v_norm>)
      .def_prop_ro("q_lora_rank", attention_member<&Attention::q_lora_rank>,
                   "One of MLA's widths, which are 0 in other attention.")
      .def_prop_ro("kv_lora_rank", attention_member<&Attention::kv_lora_rank>)
      .def_prop_ro("qk_nope_head_dim", attention_member<&Attention::qk_nope_head_dim>)
      .def_prop_ro("qk_rope_head_dim", attention_member<&Attention::qk_rope_head_dim>)
      .def_prop_ro("latent_norm", norm_member<&Attention::latent_norm>, "Of MLA's latent for K and V.")
      .def_prop_ro("shares_cache_of", attention_member<&Attention::shares_cache_of>,
                   "The earlier layer whose keys and values this one reads, or None.")

      .def_prop_ro("rotary_offset", &LayerPositions::rotary_offset, "The first rotated channel of a head.");

  picklable<AddedPositions>(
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

  picklable<ModelPositions>(module, "ModelPositions", "A model's position settings.")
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

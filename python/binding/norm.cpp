#include "norm.hpp"

namespace posenc::python {
namespace {

bool is_true(const nb::object& value) { return static_cast<bool>(nb::bool_(value)); }

Norm read_settings(const char* prefix, nb::handle norm, bool has_rows) {
  if (norm.is_none()) return {};
  const bool is_rms = nb::isinstance(norm, POSENC_CLASS("RmsNorm"));
  if (!is_rms && !nb::isinstance(norm, POSENC_CLASS("LayerNorm"))) {
    bad_type("{}norm is a {}; it must be a posenc.RmsNorm, a posenc.LayerNorm or None", prefix, class_name(norm));
  }
  const float epsilon = number("a norm's epsilon", POSENC_ATTRIBUTE(norm, "epsilon"));
  const bool across = is_true(POSENC_ATTRIBUTE(norm, "across_heads"));
  if (!is_rms) return LayerNorm{{}, {}, epsilon, across, has_rows && !across};
  return RmsNorm{{},
                 epsilon,
                 number("a norm's weight_offset", POSENC_ATTRIBUTE(norm, "weight_offset")),
                 is_true(POSENC_ATTRIBUTE(norm, "after_rotation")),
                 across,
                 has_rows && !across};
}

NormWeights weights_in(const std::optional<Array>& array, const Batch* heads) {
  if (!array) return {};
  const bool rows_fit = array->ndim() == 2 && (heads == nullptr || array->shape(1) == heads->dim());
  if ((array->ndim() != 1 && !rows_fit) || array->size() == 0) {
    bad_value("{} has shape {}; it must be [dim] or [heads, dim], or across heads [heads * dim]", array->name(),
              array->shape_tuple());
  }
  if (!array->is_contiguous()) bad_value("{} is not contiguous; pass a copy that is", array->name());
  return {array->data(), array->element_type(), array->size()};
}

}  // namespace

NormArgument to_python(const Norm& norm) {
  const detail::NormSettings& settings = detail::NormAccess::of(norm);
  // The shortest decimal that gives this float, so that a config's 1e-6 reads as 1e-6.
  const nb::float_ epsilon(nb::str(numpy().attr("float32")(settings.epsilon)));
  if (!norm) return nb::borrow<NormArgument>(nb::none());
  return nb::borrow<NormArgument>(
      settings.kind == detail::NormKind::rms
          ? POSENC_CLASS("RmsNorm")(nb::none(), epsilon, settings.weight_offset, settings.after_rotation,
                                    settings.across_heads)
          : POSENC_CLASS("LayerNorm")(nb::none(), nb::none(), epsilon, settings.across_heads));
}

Norm settings_of(nb::handle norm) { return read_settings("", norm, false); }

BorrowedSteps::BorrowedSteps(const StepNames& names, nb::handle norm, float factor, nb::handle token_factors,
                             const Batch* heads, Device& device)
    : steps_{.prefix = names.prefix, .norm = &detail::NormAccess::of(norm_), .factor = factor} {
  if (!norm.is_none()) {
    norm_ = read_settings(names.prefix, norm, false);
    if (const nb::object weights = POSENC_ATTRIBUTE(norm, "weights"); !weights.is_none()) {
      weights_.emplace(names.weights, weights, Access::weights, &device);
    }
    if (const nb::object bias = norm_.layer_norm() ? POSENC_ATTRIBUTE(norm, "bias") : nb::none(); !bias.is_none()) {
      bias_.emplace(names.bias, bias, Access::weights, &device);
    }
    if (const std::optional<Array>& first = weights_ ? weights_ : bias_; first && first->ndim() == 2) {
      norm_ = read_settings(names.prefix, norm, true);
    }
    norm_ = norm_.with_weights(weights_in(weights_, heads), weights_in(bias_, heads));
  }
  if (token_factors.is_none()) return;
  const Array& factors = token_factors_.emplace(names.token_factors, token_factors, Access::read, &device);
  if (heads != nullptr) {
    if (factors.ndim() != 1 && (factors.ndim() != 2 || factors.shape(0) != heads->sequences())) {
      bad_value("{} has shape {}; it must be [tokens] or [batch, tokens]", factors.name(), factors.shape_tuple());
    }
    heads->require_tokens(factors.shape(factors.ndim() - 1), factors.name());
  }
  steps_.token_factors = factors.floats();
}

}  // namespace posenc::python

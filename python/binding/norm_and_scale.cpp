#include "norm_and_scale.hpp"

namespace posenc::python {

BatchOptions::BatchOptions(const NormArgument* norm, float factor, const std::optional<ArrayArgument>& token_factors,
                           const Batch& batch)
    : options_{.factor = factor}, tokens_(detail::to_size(batch.tokens())) {
  if (norm != nullptr) options_.norm = RmsNorm{{}, norm->epsilon, norm->weight_offset};
  if (norm != nullptr && norm->weights) {
    const Array& weights = weights_.emplace("norm.weights", *norm->weights, Access::weights);
    if (weights.ndim() != 1 || weights.size() == 0) {
      bad_value("norm.weights has shape {}; it must be [dim]", weights.shape_tuple());
    }
    weights.require_contiguous_channels();
    options_.norm->weights = {weights.data(), weights.element_type(), weights.size()};
  }
  if (!token_factors) return;
  const Array& factors = token_factors_.emplace("token_factors", *token_factors, Access::read);
  if (factors.ndim() != 1 && (factors.ndim() != 2 || factors.shape(0) != batch.sequences())) {
    bad_value("token_factors has shape {}; it must be [tokens] or [batch, tokens]", factors.shape_tuple());
  }
  batch.require_tokens(factors.shape(factors.ndim() - 1), "token_factors");
  options_.token_factors = factors.floats();
}

NormAndScale BatchOptions::at(const Part& part) const {
  NormAndScale options = options_;
  std::span<const float>& factors = options.token_factors;
  if (factors.size() > tokens_) factors = factors.subspan(detail::to_size(part.sequence) * tokens_, tokens_);
  if (part.token && !factors.empty()) factors = factors.subspan(detail::to_size(*part.token), 1);
  return options;
}

void BatchOptions::require_one_array(bool has_k) const {
  if (has_k && given())
    bad_value("norm, factor and token_factors are for one array; make one call for q and one for k");
}

void bind_norm(nb::module_& module) {
  nb::class_<NormArgument>(module, "RmsNorm",
                           "QK-norm. Channel c of each head x becomes\n"
                           "x[c] / sqrt(mean(x^2) + epsilon) * (weight_offset + weights[c]). It keeps the weights,\n"
                           "without a copy.")
      .def(nb::init<std::optional<ArrayArgument>, float, float>(), "weights"_a = nb::none(),
           "epsilon"_a.sig("1e-6") = RmsNorm().epsilon, "weight_offset"_a = RmsNorm().weight_offset)
      .def_ro("weights", &NormArgument::weights)
      .def_ro("epsilon", &NormArgument::epsilon)
      .def_ro("weight_offset", &NormArgument::weight_offset)
      .def("__repr__", [](const NormArgument& self) {
        return nb::str("<RmsNorm {} weights: epsilon={:g}, weight_offset={:g}>")
            .format(self.weights ? "with" : "without", self.epsilon, self.weight_offset);
      });
}

}  // namespace posenc::python

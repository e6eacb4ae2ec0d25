// The norms and the factors of one part of a call.
#pragma once

#include "batch.hpp"
#include "posenc/layer/detail/plan.hpp"

namespace posenc::python {

// The classes are written in Python, so that torch.compile can trace them. Their arrays are borrowed in each call.
struct NormArgument : nb::object {
  NB_OBJECT_DEFAULT(NormArgument, object, "RmsNorm | LayerNorm | None", is_anything)
};

#define POSENC_NORM_AND_FACTORS "norm"_a = nb::none(), "factor"_a = 1.0, "token_factors"_a = nb::none()

// Neither has the weights.
NormArgument to_python(const Norm& norm);
Norm settings_of(nb::handle norm);

// The names of a part's arguments, for messages.
struct StepNames {
  const char* prefix = "";
  const char* weights = "norm.weights";
  const char* bias = "norm.bias";
  const char* token_factors = "token_factors";
};

class BorrowedSteps {
 public:
  // `norm` and `token_factors` may be None. `heads` is null for keys in a cache.
  BorrowedSteps(const StepNames& names, nb::handle norm, float factor, nb::handle token_factors, const Batch* heads,
                Device& device);
  BorrowedSteps(const BorrowedSteps&) = delete;
  BorrowedSteps& operator=(const BorrowedSteps&) = delete;

  [[nodiscard]] const Norm& norm() const { return norm_; }
  [[nodiscard]] const detail::Steps& steps() const { return steps_; }

 private:
  Norm norm_;
  detail::Steps steps_;
  std::optional<Array> weights_;
  std::optional<Array> bias_;
  std::optional<Array> token_factors_;
};

}  // namespace posenc::python

// The keyword arguments norm, factor and token_factors, as a NormAndScale for each part of a batch.
#pragma once

#include "batch.hpp"
#include "posenc/cache/norm_and_scale.hpp"

namespace posenc::python {

// RmsNorm in Python. A tensor can be given new memory, so the weights are borrowed afresh in each call.
struct NormArgument {
  std::optional<ArrayArgument> weights;
  float epsilon;
  float weight_offset;
};

#define POSENC_NORM_AND_SCALE "norm"_a = nb::none(), "factor"_a = 1.0, "token_factors"_a = nb::none()

class BatchOptions {
 public:
  BatchOptions(const NormArgument* norm, float factor, const std::optional<ArrayArgument>& token_factors,
               const Batch& batch);

  [[nodiscard]] bool given() const { return options_.norm || options_.factor != 1 || token_factors_; }
  [[nodiscard]] NormAndScale at(const Part& part) const;

  // Raises if they were given for Q and K together.
  void require_one_array(bool has_k) const;

 private:
  NormAndScale options_;
  std::optional<Array> weights_;
  std::optional<Array> token_factors_;
  std::size_t tokens_;
};

}  // namespace posenc::python

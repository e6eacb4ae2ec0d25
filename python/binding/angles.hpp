#pragma once

#include "batch.hpp"
#include "posenc/rope/angles.hpp"

namespace posenc::python {

// The angles for each part of a batch: those of one sequence serve all, or each sequence follows the one before.
class BatchAngles {
 public:
  BatchAngles(const Angles& angles, const Batch& batch)
      : angles_(angles), tokens_(batch.tokens()), shared_(angles.tokens() != batch.sequences() * batch.tokens()) {
    if (shared_) batch.require_tokens(angles.tokens(), "tokens of angles");
  }

  [[nodiscard]] AnglesView view(const Part& part) const {
    const std::int64_t first = shared_ ? 0 : part.sequence * tokens_;
    return part.token ? angles_.slice_tokens(first + *part.token, 1) : angles_.slice_tokens(first, tokens_);
  }

 private:
  AnglesView angles_;
  std::int64_t tokens_;
  bool shared_;
};

}  // namespace posenc::python

// The options of every reader of model files.
#pragma once

#include <string>
#include <vector>

#include "posenc/core/detail/compiler.hpp"

namespace posenc {

struct ReadOptions {
  /// Reads the model as this model_type, or for GGUF as this architecture, whatever the file says.
  std::string family{};
  /// A scaling block as JSON text, such as {"rope_type": "yarn", "factor": 4}, to use in place of the file's.
  /// The base, the rotated width and the axes stay as they are, unless the block gives them.
  std::string scaling{};
  /// Makes any of ModelPositions::doubts an error.
  bool strict = false;
  /// A key that may change positions and that posenc does not apply is an error. These keys are passed over instead.
  /// Each is a name, such as "rope_ratio", or a whole path, such as "text_config.rope_ratio".
  std::vector<std::string> ignored_keys{};
};

}  // namespace posenc

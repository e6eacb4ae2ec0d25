// What posenc::extend takes and gives. Needs no JSON library.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/scaling/dynamic_ntk.hpp"
#include "posenc/scaling/linear.hpp"
#include "posenc/scaling/llama3.hpp"
#include "posenc/scaling/long_rope.hpp"
#include "posenc/scaling/ntk.hpp"
#include "posenc/scaling/yarn.hpp"

namespace posenc {

/// A policy that Transformers has is written as its own type of block. Any other Scaling becomes a longrope block.
using ExtendPolicy = std::variant<Scaling, Linear, Ntk, DynamicNtk, NtkByParts, Yarn, Llama3, LongRope>;

struct ExtendOptions {
  /// The new window, in tokens.
  std::int64_t length = 0;
  /// "yarn", "ntk", "ntk_by_parts", "linear", "llama3" or "dynamic"; empty for "yarn". The factor is length over the
  /// trained window. A model that already has this scaling keeps its other settings.
  std::string method{};
  /// Instead of `method`, a block as for ReadOptions::scaling, which replaces the file's scaling. It may leave out the
  /// factor. {"rope_theta": 1e6} only raises the base.
  std::string scaling{};
  /// As in ReadOptions.
  std::string family{};
  bool strict = false;
  /// As in ReadOptions. Naming one of ModelPositions::other_stacks leaves that stack as it is.
  std::vector<std::string> ignored_keys{};
  /// Instead of `method` or `scaling`, a policy such as Yarn{...}, which replaces the file's scaling.
  std::optional<ExtendPolicy> policy{};
};

struct ExtendedConfig {
  /// The new config.json.
  std::string text{};
  /// What posenc reads from it.
  ModelPositions model{};
  /// What to know before using it, followed by the model's own warnings. Show them to the user.
  std::vector<std::string> warnings{};
  /// The block with which, as ReadOptions::scaling, the original rotates as `model` does.
  std::string scaling{};
};

}  // namespace posenc

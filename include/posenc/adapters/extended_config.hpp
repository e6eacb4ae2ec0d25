// What posenc::extend takes and gives. Needs no JSON library.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "posenc/adapters/model_positions.hpp"

namespace posenc {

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
};

struct ExtendedConfig {
  /// The new config.json.
  std::string text{};
  /// What posenc reads from it.
  ModelPositions model{};
  /// What to know before using it, followed by the model's own warnings. Show them to the user.
  std::vector<std::string> warnings{};
};

}  // namespace posenc

// How every reader reports doubt. Not public.
#pragma once

#include <string>
#include <utility>

#include "posenc/adapters/model_positions.hpp"
#include "posenc/core/result.hpp"

namespace posenc::detail {

// A doubt is a warning too, so that a program that shows only the warnings shows it.
inline void add_doubt(ModelPositions& positions, const std::string& cause) {
  positions.doubts.push_back(cause + ", so the result may be wrong");
  positions.warnings.push_back(positions.doubts.back());
}

// The last step of a reader.
inline Result<ModelPositions> unless_in_doubt(ModelPositions positions, bool strict) {
  if (!strict || positions.doubts.empty()) return positions;
  std::string message = "strict reading allows no doubt: " + positions.doubts.front();
  if (positions.doubts.size() > 1) message += " (the first of " + std::to_string(positions.doubts.size()) + " doubts)";
  return Error{std::move(message)};
}

}  // namespace posenc::detail

#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include <posenc/core/result.hpp>

// posenc returns errors as values. This engine prefers exceptions, and converts at the call.
namespace engine {

inline void check(const posenc::Status& status) {
  if (!status.ok()) throw std::runtime_error(std::string(status.message()));
}

template <class T>
T checked(posenc::Result<T> result) {
  if (!result.ok()) throw std::runtime_error(std::string(result.message()));
  return std::move(result).value();
}

}  // namespace engine

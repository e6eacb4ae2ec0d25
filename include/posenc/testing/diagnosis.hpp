#pragma once

#include <cstdint>
#include <ostream>
#include <string>
#include <vector>

#include "posenc/core/detail/compiler.hpp"

namespace posenc {

enum class FaultKind : std::uint8_t {
  layout,       ///< Which channels rotate, which form a pair, or which axis a pair follows.
  direction,    ///< Pairs rotate backwards.
  magnitude,    ///< The factor on the values.
  frequencies,  ///< The base, or the scaling.
  offset,       ///< A constant is added to the positions.
  precision,    ///< A position, frequency, angle or value passes through too narrow a type.
  other,        ///< What none of those explains.
};

/// The enumerator's own name, such as "layout".
constexpr const char* to_string(FaultKind kind) noexcept {
  switch (kind) {
    case FaultKind::layout:
      return "layout";
    case FaultKind::direction:
      return "direction";
    case FaultKind::magnitude:
      return "magnitude";
    case FaultKind::frequencies:
      return "frequencies";
    case FaultKind::offset:
      return "offset";
    case FaultKind::precision:
      return "precision";
    case FaultKind::other:
      break;
  }
  return "other";
}

struct Fault {
  FaultKind kind = FaultKind::other;
  std::string message{};  ///< For people: its wording may change from release to release.
};

/// What diagnose found.
struct [[nodiscard]] Diagnosis {
  std::vector<Fault> faults{};  ///< At most one of each kind, in the order of FaultKind.
  std::string error{};          ///< Why the options were refused, before any call of the kernel; else empty.

  /// The kernel was probed, and is right.
  [[nodiscard]] bool ok() const noexcept { return faults.empty() && error.empty(); }
  explicit operator bool() const noexcept { return ok(); }

  /// The error, or a line "kind: message" for each fault; empty if ok().
  [[nodiscard]] std::string message() const {
    std::string text = error;
    for (const Fault& fault : faults) {
      if (!text.empty()) text += '\n';
      text.append(to_string(fault.kind)).append(": ").append(fault.message);
    }
    return text;
  }

  /// Converts to GoogleTest's AssertionResult, so that EXPECT_TRUE(diagnose(...)) prints the faults.
  template <class Assertion>
    requires requires(const Assertion& assertion) { assertion.failure_message(); }
  operator Assertion() const {
    return Assertion(ok()) << message();
  }

  friend std::ostream& operator<<(std::ostream& stream, const Diagnosis& diagnosis) {
    return stream << (diagnosis.ok() ? "no faults" : diagnosis.message());
  }
};

}  // namespace posenc

#pragma once

#include <posenc/core/heads.hpp>

namespace posenc::testing {

// Returns call(heads), with the Heads of the view's own type.
template <class Call>
Status with_heads(const detail::View& view, const Call& call) {
  return detail::with_element_type(
      view.type, [&](auto type) { return call(detail::ViewAccess::heads<typename decltype(type)::type>(view)); });
}

}  // namespace posenc::testing

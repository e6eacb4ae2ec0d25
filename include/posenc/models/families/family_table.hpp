// Finds the row of a text model. Not public.
#pragma once

#include <string_view>

#include "posenc/models/families/own_code_families.hpp"
#include "posenc/models/families/rotary_families.hpp"
#include "posenc/models/families/unrotated_families.hpp"

namespace posenc::detail {

// Null if there is none of that name.
inline const Family* find_family(std::string_view name) {
  if (const auto* family = find_row<Family>(table::rotary_families, name)) return family;
  if (const auto* family = find_row<Family>(table::unrotated_families, name)) return family;
  return find_row<Family>(table::own_code_families, name);
}

}  // namespace posenc::detail

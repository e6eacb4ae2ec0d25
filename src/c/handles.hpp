// What stands behind the handles that several files use.
#pragma once

#include "api.hpp"
#include "posenc/rope/angles.hpp"
#include "posenc/rope/rope.hpp"

// NOLINTBEGIN(readability-identifier-naming): posenc.h names them.
struct posenc_rope {
  posenc::Rope rope;
};

struct posenc_angles {
  posenc::Angles angles;
};
// NOLINTEND(readability-identifier-naming)

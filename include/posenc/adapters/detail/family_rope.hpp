#pragma once

#include "posenc/adapters/detail/families/family_rope.hpp"

#pragma once

#include "posenc/adapters/detail/families/family.hpp"

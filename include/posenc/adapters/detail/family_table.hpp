#pragma once

#include "posenc/adapters/detail/families/family_table.hpp"

// The readers of model files, compiled once for the command, the Python package and the tests.
#ifndef __clang_analyzer__  // clang-tidy checks them as users have them: inline.
#define POSENC_READER
#endif

#include "posenc/adapters/diff.hpp"
#include "posenc/adapters/extend.hpp"
#include "posenc/adapters/read.hpp"

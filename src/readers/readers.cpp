// The readers of model files, compiled once for the command, the Python package and the tests.
#define POSENC_READER

#include "posenc/adapters/diff.hpp"
#include "posenc/adapters/extend.hpp"
#include "posenc/adapters/read.hpp"

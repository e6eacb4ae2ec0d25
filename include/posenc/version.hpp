#pragma once

// A program written against one release compiles against every later one. CMake reads the version from here.
#define POSENC_VERSION_MAJOR 0
#define POSENC_VERSION_MINOR 3
#define POSENC_VERSION_PATCH 0

/// For #if: 0.3.0 is 300, and 1.2.3 would be 10203.
#define POSENC_VERSION (POSENC_VERSION_MAJOR * 10000 + POSENC_VERSION_MINOR * 100 + POSENC_VERSION_PATCH)

// The macros that Qt and windows.h define. The standard library comes first, as it does not survive them itself.
#include <algorithm>
#include <charconv>
#include <complex>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iomanip>
#include <nlohmann/json.hpp>
#include <numeric>
#include <random>
#include <ranges>
#include <span>
#include <variant>

#define slots
#define signals public
#define emit
#define foreach Q_FOREACH
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define near
#define far
#define small char
#define interface struct

#include "public_headers.hpp"

static_assert(min(1, 2) == 1 && max(1, 2) == 2, "the macros must still be there");

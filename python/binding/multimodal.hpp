#pragma once

#include <nanobind/stl/variant.h>

#include "array.hpp"
#include "posenc/multimodal/prompt.hpp"

namespace posenc::python {

using CoordinateArray = std::variant<NumpyArray<std::int64_t>, NumpyArray<double>>;
using PromptResult = std::pair<CoordinateArray, std::variant<std::int64_t, double>>;

PromptResult positions_of_prompt(const PromptRule& rule, const std::vector<Segment>& prompt);

inline constexpr const char* prompt_positions_doc =
    "(coordinates, next_position) for a list of Text, Image, Video and Audio. The coordinates are [axes, tokens], as\n"
    "int64, or float64 in a family that has fractions. Generated token k, from 0, is at next_position + k.";

}  // namespace posenc::python

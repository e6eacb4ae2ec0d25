// Makes users' text safe to show.
#pragma once

#include <string>
#include <string_view>

namespace cli {

// Control characters are spelled as \x1b, and so is every byte above 127 of a text that is not UTF-8.
std::string printable(std::string_view text);

}  // namespace cli

// Writes to the terminal and to files without harming either.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

namespace cli {

// Control characters are spelled as \x1b, and bytes that are not UTF-8 become U+FFFD.
std::string printable(std::string_view text);

// The file ends up holding all of `text`, or stays as it was. A device or a pipe is written directly.
std::error_code replace_file(const std::filesystem::path& path, std::string_view text);

}  // namespace cli

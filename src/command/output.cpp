#include "output.hpp"

#include <algorithm>
#include <cstddef>
#include <filesystem>

namespace cli {
namespace {

bool is_utf8(std::string_view text) {
  try {
    const std::u32string letters = std::filesystem::path(std::u8string(text.begin(), text.end())).u32string();
    return std::ranges::none_of(letters, [](char32_t letter) { return letter >= 0xD800 && letter < 0xE000; });
  } catch (const std::system_error&) {
    return false;
  }
}

}  // namespace

std::string printable(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  const bool is_text = is_utf8(text);
  std::string shown;
  for (std::size_t at = 0; at < text.size(); ++at) {
    // U+0080 to U+009F are control characters too.
    const bool is_wide_control = is_text && text[at] == '\xC2' && static_cast<unsigned char>(text[at + 1]) < 0xA0;
    if (is_wide_control) ++at;
    const auto byte = static_cast<unsigned char>(text[at]);
    if (is_wide_control || byte < ' ' || byte == 0x7F || (byte > 0x7F && !is_text)) {
      shown += {'\\', 'x', digits[byte / 16U], digits[byte % 16U]};
    } else {
      shown += text[at];
    }
  }
  return shown;
}

}  // namespace cli

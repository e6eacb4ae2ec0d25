#include "output.hpp"

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <nlohmann/json.hpp>
#include <random>

namespace cli {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno != 0 ? errno : EIO, std::generic_category()}; }

std::error_code write_file(const fs::path& path, const char* mode, std::string_view text) {
  errno = 0;
  std::FILE* file = std::fopen(path.string().c_str(), mode);
  if (file == nullptr) return last_error();
  const bool is_written = text.empty() || std::fwrite(text.data(), 1, text.size(), file) == text.size();
  return std::fclose(file) == 0 && is_written ? std::error_code() : last_error();
}

// Renaming onto a link would replace the link, not the file that it names.
fs::path behind_links(fs::path path) {
  std::error_code error;
  while (fs::is_symlink(path, error)) path = path.parent_path() / fs::read_symlink(path, error);
  return path;
}

}  // namespace

std::string printable(std::string_view text) {
  using nlohmann::json;
  const std::string valid = json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::replace));
  constexpr std::string_view digits = "0123456789abcdef";
  std::string shown;
  for (std::size_t at = 0; at < valid.size(); ++at) {
    // U+0080 to U+009F are control characters too.
    const bool is_wide_control = valid[at] == '\xC2' && static_cast<unsigned char>(valid[at + 1]) < 0xA0;
    if (is_wide_control) ++at;
    const auto byte = static_cast<unsigned char>(valid[at]);
    if (is_wide_control || byte < ' ' || byte == 0x7F) {
      shown += {'\\', 'x', digits[byte / 16U], digits[byte % 16U]};
    } else {
      shown += valid[at];
    }
  }
  return shown;
}

std::error_code replace_file(const fs::path& path, std::string_view text) {
  std::error_code error;
  const fs::file_status old = fs::status(path, error);
  if (!fs::status_known(old)) return error;  // Such as a loop of links.
  if (fs::exists(old) && !fs::is_regular_file(old)) return write_file(path, "wb", text);
  // A rename would also replace a file that may not be written.
  if (fs::exists(old) && (error = write_file(path, "ab", {}))) return error;

  const fs::path target = behind_links(path);
  const fs::path draft = target.parent_path() / (".posenc-" + std::to_string(std::random_device{}()));
  error = write_file(draft, "wbx", text);
  if (error == std::errc::file_exists) return error;
  std::error_code ignored;  // Some file systems have no permissions.
  if (!error && fs::exists(old)) fs::permissions(draft, old.permissions(), ignored);
  if (!error) fs::rename(draft, target, error);
  if (error) fs::remove(draft, ignored);
  return error;
}

}  // namespace cli

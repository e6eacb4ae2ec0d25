// The rules of -o, which the posenc command and the Python package share.
#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#ifndef _WIN32
#include <unistd.h>
#endif

#include "counts.hpp"
#include "posenc/core/result.hpp"
#include "posenc/models/config/config_file.hpp"

namespace cli {

enum class OutputKind : std::uint8_t { config, svg, png, pdf };

struct Output {
  std::filesystem::path path{};  // "-" is standard output. For a config, a folder means its config.json.
  OutputKind kind = OutputKind::config;
  std::vector<std::filesystem::path> inputs{};  // Files, or models' folders.
};

namespace output_detail {

namespace fs = std::filesystem;

inline fs::path file_of(const Output& output) {
  std::error_code ignored;
  const bool is_folder = !output.path.has_filename() || fs::is_directory(output.path, ignored);
  return output.kind == OutputKind::config && is_folder ? output.path / "config.json" : output.path;
}

// The name such as /dev/fd/1 that `path` is, or links to. Behind it may be a regular file, such as a log.
inline std::optional<fs::path> descriptor_name(fs::path path) {
  std::error_code error;
  for (int links = 0; links < 40; ++links) {
    const fs::path folder = fs::canonical(fs::absolute(path, error).parent_path(), error);
    if (folder == "/dev/fd" || (folder.filename() == "fd" && folder.string().starts_with("/proc/"))) return path;
    if (!fs::is_symlink(path, error)) break;
    path = folder / fs::read_symlink(path, error);
  }
  return std::nullopt;
}

inline bool is_stream(const fs::path& file) {
  std::error_code ignored;
  return fs::is_other(file, ignored) || descriptor_name(file);
}

// A model's folder has other JSON files, such as the tokenizer and the index of the weights.
inline bool holds_config(const fs::path& file) {
  const posenc::Result<std::string> text = posenc::detail::read_config_text(file);
  if (!text.ok()) return false;
  std::vector<std::string> warnings;
  const auto parsed = posenc::detail::parse_json(text.value(), warnings);
  if (!parsed.ok() || !parsed.value().is_object()) return false;
  const nlohmann::json& config = parsed.value();
  constexpr std::array keys{"model_type", "architectures", "text_config",    "max_position_embeddings",
                            "rope_theta", "rope_scaling",  "rope_parameters"};
  return config.empty() || std::ranges::any_of(keys, [&config](const char* key) { return config.contains(key); });
}

inline bool holds(const fs::path& file, OutputKind kind) {
  if (kind == OutputKind::config) return holds_config(file);
  std::string start(4096, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  if (kind != OutputKind::svg) return start.starts_with(kind == OutputKind::png ? "\x89PNG" : "%PDF");
  // Before its first element, an SVG file may have a declaration, a document type and comments.
  std::size_t tag = start.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  while (tag < start.size() && (start.compare(tag, 2, "<?") == 0 || start.compare(tag, 2, "<!") == 0)) {
    tag = start.find('<', tag + 1);
  }
  return tag < start.size() && start.compare(tag, 4, "<svg") == 0;
}

inline std::error_code last_error() { return {errno != 0 ? errno : EIO, std::generic_category()}; }

inline std::error_code write_and_close(std::FILE* file, std::string_view data) {
  if (file == nullptr) return last_error();
  const bool is_written = data.empty() || std::fwrite(data.data(), 1, data.size(), file) == data.size();
  return std::fclose(file) == 0 && is_written ? std::error_code() : last_error();
}

inline std::FILE* open_stream(const fs::path& file) {
#ifndef _WIN32
  // Opening it again by name would give another offset, and the shell's next output would land on ours.
  std::error_code ignored;
  if (const auto name = descriptor_name(file); name && fs::equivalent(name->parent_path(), "/dev/fd", ignored)) {
    const std::int64_t number = parse_index(name->filename().string()).value_or(-1);
    if (fs::exists(*name, ignored)) return fdopen(dup(static_cast<int>(number)), "wb");
  }
#endif
  return std::fopen(file.string().c_str(), "ab");
}

inline std::error_code replace_file(const fs::path& file, std::string_view data) {
  std::error_code error;
  std::error_code ignored;  // Some file systems have no permissions.
  const fs::file_status old = fs::status(file, ignored);
  // A rename would also replace a file that may not be written.
  if (fs::is_regular_file(fs::symlink_status(file, ignored))) {
    error = write_and_close(std::fopen(file.string().c_str(), "ab"), {});
    if (error) return error;
  }

  const fs::path draft = file.parent_path() / (".posenc-" + std::to_string(std::random_device{}()));
  error = write_and_close(std::fopen(draft.string().c_str(), "wbx"), data);
  if (error == std::errc::file_exists) return error;
  if (!error && fs::exists(old)) fs::permissions(draft, old.permissions() | fs::perms::owner_write, ignored);
  if (!error) fs::rename(draft, file, error);
  if (error) fs::remove(draft, ignored);
  return error;
}

}  // namespace output_detail

// Refuses an input, a missing folder, and a file that is neither empty nor of the output's kind. It writes nothing.
inline std::optional<posenc::Error> check_output(const Output& output) {
  namespace fs = std::filesystem;
  if (output.path == "-") return std::nullopt;
  if (output.path.empty()) return posenc::Error{"the output's path is empty"};
  const fs::path file = output_detail::file_of(output);
  const auto refused = [&file](const std::string& cause) { return posenc::Error{file.string() + cause}; };
  std::error_code error;
  for (const fs::path& input : output.inputs) {
    if (!fs::equivalent(posenc::detail::config_file(input), file, error)) continue;
    return refused(" is an input, and the output would overwrite it; write to another file, and move that");
  }
  if (output_detail::is_stream(file)) return std::nullopt;
  const fs::file_status old = fs::status(file, error);
  if (!fs::status_known(old)) return refused(" cannot be written: " + error.message());  // Such as a loop of links.
  if (fs::is_directory(old)) return refused(" cannot be written: it is a folder");
  if (!fs::exists(old)) {
    // A folder that is named with a final slash is made, but not those above it.
    const fs::path made = output.path == file || output.path.has_filename() ? file : file.parent_path();
    if (!made.has_parent_path() || fs::is_directory(made.parent_path(), error)) return std::nullopt;
    return refused(" cannot be written: there is no folder " + made.parent_path().string());
  }
  if (fs::file_size(file, error) == 0 || output_detail::holds(file, output.kind)) return std::nullopt;
  constexpr std::array names{"a model's config", "an SVG file", "a PNG file", "a PDF file"};
  return refused(std::string(" is not ") + names.at(static_cast<std::size_t>(output.kind)) +
                 ", and the output would overwrite it; name another file, or remove that one first");
}

// After check_output, a file ends up holding all of `data`, or stays as it was. A link is replaced, not its target,
// which others may share. A device, a pipe or an open descriptor is written to as it stands.
inline std::optional<posenc::Error> write_output(const Output& output, std::string_view data) {
  if (std::optional<posenc::Error> refusal = check_output(output)) return refusal;
  if (output.path == "-") {
    if (std::fwrite(data.data(), 1, data.size(), stdout) == data.size() && std::fflush(stdout) == 0)
      return std::nullopt;
    return posenc::Error{"standard output cannot be written"};
  }
  const std::filesystem::path file = output_detail::file_of(output);
  std::error_code error;
  if (output_detail::is_stream(file)) {
    error = output_detail::write_and_close(output_detail::open_stream(file), data);
  } else {
    if (!output.path.has_filename()) std::filesystem::create_directory(output.path, error);
    if (!error) error = output_detail::replace_file(file, data);
  }
  if (!error) return std::nullopt;
  return posenc::Error{file.string() + " cannot be written: " + error.message()};
}

}  // namespace cli

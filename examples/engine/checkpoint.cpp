#include "checkpoint.hpp"

#include <array>
#include <bit>
#include <fstream>
#include <stdexcept>
#include <utility>

#include <nlohmann/json.hpp>

namespace engine {
namespace {

namespace fs = std::filesystem;

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");
constexpr std::uint64_t largest_header = 100'000'000;  // The format's own limit.

[[noreturn]] void fail(const fs::path& file, const std::string& cause) {
  throw std::runtime_error(file.string() + ": " + cause);
}

void read_bytes(const fs::path& file, std::uint64_t offset, void* out, std::uint64_t count) {
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  if (!stream.read(static_cast<char*>(out), static_cast<std::streamsize>(count))) {
    fail(file, "cannot read " + std::to_string(count) + " bytes at offset " + std::to_string(offset));
  }
}

template <class Stored>
Matrix read_as_float(const fs::path& file, std::uint64_t offset, Index rows, Index columns) {
  Eigen::Matrix<Stored, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> stored(rows, columns);
  read_bytes(file, offset, stored.data(), static_cast<std::uint64_t>(stored.size()) * sizeof(Stored));
  return stored.template cast<float>();
}

}  // namespace

Checkpoint::Checkpoint(fs::path folder) : folder_(std::move(folder)) {
  if (const fs::path whole = folder_ / "model.safetensors"; fs::exists(whole)) {
    list_tensors(whole);
  } else {
    for (const fs::path& file : fs::directory_iterator(folder_)) {
      if (file.extension() == ".safetensors") list_tensors(file);
    }
  }
  if (tensors_.empty()) fail(folder_, "no weights: expected model.safetensors or its shards");
}

// A file is the header's length in 8 bytes, the header in JSON, and the data.
void Checkpoint::list_tensors(const fs::path& file) {
  const std::uint64_t file_bytes = fs::file_size(file);
  std::uint64_t header_bytes = 0;
  if (file_bytes >= sizeof header_bytes) read_bytes(file, 0, &header_bytes, sizeof header_bytes);
  const std::uint64_t data_start = sizeof header_bytes + header_bytes;
  if (header_bytes > largest_header || data_start > file_bytes) {
    fail(file, "no safetensors header in its " + std::to_string(file_bytes) +
                   " bytes: the file is cut short, a Git LFS pointer or in another format");
  }
  std::string text(header_bytes, ' ');
  read_bytes(file, sizeof header_bytes, text.data(), header_bytes);
  try {
    const auto header = nlohmann::json::parse(text);
    for (const auto& [name, entry] : header.items()) {
      if (name == "__metadata__") continue;
      const auto [begin, end] = entry.at("data_offsets").get<std::array<std::uint64_t, 2>>();
      if (begin > end || end > file_bytes - data_start) {
        fail(file, name + " lies outside the file's " + std::to_string(file_bytes) + " bytes: is it cut short?");
      }
      const Tensor tensor{.file = file,
                          .type = entry.at("dtype").get<std::string>(),
                          .shape = entry.at("shape").get<std::vector<Index>>(),
                          .offset = data_start + begin,
                          .bytes = end - begin};
      if (!tensors_.emplace(name, tensor).second) fail(file, name + " is also in " + tensors_[name].file.string());
    }
  } catch (const nlohmann::json::exception& error) {
    fail(file, std::string("damaged header: ") + error.what());
  }
}

Matrix Checkpoint::read(const std::string& name, const std::vector<Index>& shape) const {
  const auto found = tensors_.find(name);
  if (found == tensors_.end()) fail(folder_, "the weights have no tensor " + name);
  const auto& [file, type, stored_shape, offset, bytes] = found->second;
  if (stored_shape != shape) {
    fail(file, name + " has shape " + nlohmann::json(stored_shape).dump() + ", but config.json implies " +
                   nlohmann::json(shape).dump());
  }
  if (type != "F32" && type != "F16" && type != "BF16") {
    fail(file, name + " has type " + type + "; only F32, F16 and BF16 are supported");
  }
  const Index rows = shape.size() == 2 ? shape.front() : 1;
  const Index columns = shape.back();
  const Index needed = rows * columns * (type == "F32" ? 4 : 2);
  if (std::cmp_not_equal(bytes, needed)) {
    fail(file, name + " has " + std::to_string(bytes) + " bytes, but its shape needs " + std::to_string(needed));
  }
  Matrix values = type == "F32"   ? read_as_float<float>(file, offset, rows, columns)
                  : type == "F16" ? read_as_float<Eigen::half>(file, offset, rows, columns)
                                  : read_as_float<Eigen::bfloat16>(file, offset, rows, columns);
  if (!values.allFinite()) fail(file, name + " holds a NaN or an infinity");
  return values;
}

}  // namespace engine

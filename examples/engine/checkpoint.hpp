#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "matrix.hpp"

namespace engine {

/// The tensors in a folder's model.safetensors or, without that file, in its shards (*.safetensors).
/// Throws std::runtime_error, naming the file and the cause, for anything missing or damaged.
class Checkpoint {
 public:
  explicit Checkpoint(std::filesystem::path folder);

  [[nodiscard]] bool contains(const std::string& name) const { return tensors_.contains(name); }

  /// An F32, F16 or BF16 tensor of one or two dimensions, widened to float. One dimension gives a single row.
  [[nodiscard]] Matrix read(const std::string& name, const std::vector<Index>& shape) const;

 private:
  struct Tensor {
    std::filesystem::path file;
    std::string type;
    std::vector<Index> shape;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
  };

  void list_tensors(const std::filesystem::path& file);

  std::filesystem::path folder_;
  std::map<std::string, Tensor> tensors_;
};

}  // namespace engine

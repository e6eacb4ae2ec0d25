#pragma once

#include <string>
#include <utility>
#include <vector>

#include "workload.hpp"

namespace posenc::bench {

// Names are group/kind/tokens.
inline std::vector<Case> all_cases() {
  std::vector<Case> cases;
  const auto add = [&cases](Case shape, const std::vector<std::int64_t>& sizes) {
    const std::string name = shape.name;
    for (const std::int64_t tokens : sizes) {
      shape.name = name + "/" + std::to_string(tokens);
      shape.tokens = tokens;
      cases.push_back(shape);
    }
  };

  for (const auto& [type, name] : {std::pair{Type::f32, "f32"}, {Type::f16, "f16"}, {Type::bf16, "bf16"}}) {
    add({.name = std::string("main/") + name + "_half", .type = type}, {1, 32, 512, 8192});
    add({.name = std::string("main/") + name + "_interleaved", .type = type, .interleaved = true}, {1, 32, 512, 8192});
  }

  const std::vector<std::int64_t> sizes{1, 32, 512};
  for (const std::int64_t dim : {32, 64, 80, 96, 256, 512}) {
    add({.name = "corner/width_" + std::to_string(dim), .head_dim = dim, .rotary_dim = dim}, sizes);
  }
  add({.name = "corner/partial_32_of_128", .rotary_dim = 32}, sizes);
  add({.name = "corner/head_major", .head_major = true}, {1, 32, 512, 8192});
  add({.name = "corner/unaligned", .misalignment = 1}, sizes);
  add({.name = "corner/9+3_heads_of_64", .q_heads = 9, .k_heads = 3, .head_dim = 64, .rotary_dim = 64}, sizes);
  add({.name = "corner/one_MLA_key_head",
       .interleaved = true,
       .q_heads = 0,
       .k_heads = 1,
       .head_dim = 64,
       .rotary_dim = 64},
      sizes);
  add({.name = "corner/shift", .q_heads = 0, .operation = Operation::shift}, sizes);
  add({.name = "corner/M-RoPE", .operation = Operation::mrope}, sizes);

  add({.name = "flat/from_0", .first_position = 0}, {512, 8192, 81920});
  add({.name = "flat/up_to_2^31", .first_position = (std::int64_t{1} << 31) - 512}, {512});
  return cases;
}

}  // namespace posenc::bench

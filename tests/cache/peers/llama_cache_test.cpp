// The Hadamard transform, against the cache that libllama fills and the queries that it gives to attention.
#include <llama-cpp.h>

#include <cstring>
#include <numeric>

#include "cache/common.hpp"
#include "peers/llama_run.hpp"

namespace posenc::testing {
namespace {

constexpr std::int64_t token_count = 4;

struct SeenCaches {
  std::vector<std::vector<float>> projections{};  // Q and K before their rotation.
  std::vector<float> values{};
  std::vector<std::vector<std::uint8_t>> rows{};  // Of K's cache, and then of V's.
  std::vector<float> queries{};
};

std::vector<float> floats_of(const ggml_tensor* tensor) {
  const auto* const data = static_cast<const float*>(tensor->data);
  return {data, data + ggml_nelements(tensor)};
}

bool watch_caches(ggml_tensor* node, bool before, void* state) {
  auto& seen = *static_cast<SeenCaches*>(state);
  if (before && node->op == GGML_OP_ROPE) seen.projections.push_back(floats_of(node->src[0]));
  if (before && node->op == GGML_OP_FLASH_ATTN_EXT) seen.queries = floats_of(node->src[0]);
  if (!before && std::strcmp(node->name, "Vcur-0") == 0) seen.values = floats_of(node);
  if (!before && node->op == GGML_OP_SET_ROWS) {
    const auto* const bytes = static_cast<const std::uint8_t*>(node->data);
    seen.rows.emplace_back(bytes, bytes + token_count * node->nb[1]);
  }
  return true;
}

SeenCaches fill_llama_cache(std::int64_t dim) {
  const int width = static_cast<int>(dim);
  const TinyGguf tiny{"llama",
                      {{"block_count", 1},
                       {"attention.head_count_kv", 4},
                       {"attention.key_length", width},
                       {"attention.value_length", width}}};
  const std::filesystem::path file = write_runnable(tiny);
  const llama_model_ptr model(llama_model_load_from_file(file.c_str(), llama_model_default_params()));
  SeenCaches seen;
  llama_context_params parameters = llama_context_default_params();
  parameters.n_threads = parameters.n_threads_batch = 1;
  parameters.type_k = parameters.type_v = GGML_TYPE_Q8_0;
  parameters.flash_attn_type = LLAMA_FLASH_ATTN_TYPE_ENABLED;
  parameters.cb_eval = watch_caches;
  parameters.cb_eval_user_data = &seen;
  const llama_context_ptr context(llama_init_from_model(model.get(), parameters));
  std::array<llama_token, token_count> ids{1, 2, 3, 4};
  EXPECT_EQ(llama_decode(context.get(), llama_batch_get_one(ids.data(), token_count)), 0);
  return seen;
}

TEST(LlamaCache, HasTheBytesOfTheFusedCall) {
  // llama.cpp's keys take the largest power of two that divides a head, and its values 64.
  for (const auto& [dim, key_width] : {std::pair{64, 64}, {128, 128}, {192, 64}}) {
    SeenCaches seen = fill_llama_cache(dim);
    ASSERT_EQ(seen.projections.size(), 2);
    ASSERT_EQ(seen.rows.size(), 2);
    const Shape shape{token_count, 4, dim};
    std::array ours{std::vector<std::uint8_t>(seen.rows[0].size()), std::vector<std::uint8_t>(seen.rows[1].size())};
    const auto cache = [&](std::size_t index, std::int64_t width) {
      return Cache{.data = ours[index].data(),
                   .format = Format::q8_0,
                   .page_size = token_count,
                   .heads = 4,
                   .dim = shape.dim,
                   .hadamard = width};
    };
    const Range all{0, token_count};
    const Qkv<float> qkv{.q = {.heads = {seen.projections[0].data(), shape}},
                         .k = {.heads = {seen.projections[1].data(), shape}, .cache = cache(0, key_width)},
                         .v = {.heads = {seen.values.data(), shape}, .cache = cache(1, 64)},
                         .cache_slots = all};
    ASSERT_TRUE(succeeds(Rope::create({.dim = dim, .layout = {Pairing::interleaved}}).value().apply(all, qkv)));
    EXPECT_LT(
        max_error({seen.queries.begin(), seen.queries.end()}, {seen.projections[0].begin(), seen.projections[0].end()}),
        1e-5);

    // The two sum in other orders, so a value next to a tie may round the other way.
    for (std::size_t index = 0; index < 2; ++index) {
      EXPECT_LE(std::inner_product(ours[index].begin(), ours[index].end(), seen.rows[index].begin(), 0, std::plus(),
                                   std::not_equal_to()),
                2)
          << dim;
    }
  }
}

}  // namespace
}  // namespace posenc::testing

#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <posenc/posenc.hpp>

#include "matrix.hpp"
#include "model.hpp"
#include "paged_cache.hpp"

namespace engine {

/// What becomes of cached keys when a scaling depends on the length (dynamic NTK, dynamic YaRN, LongRoPE).
enum class CacheStrategy : std::uint8_t {
  pin,             ///< Use the frequencies of the cache's capacity from the first token on.
  rescale,         ///< Follow the length, and rotate the cached keys to the new frequencies.
  rotate_on_read,  ///< Follow the length, cache unrotated keys, and rotate a copy in every step.
  leave_stale,     ///< Follow the length, but leave old keys as they are. Wrong; here to be measured.
};

struct SessionOptions {
  Index capacity = 0;  ///< The most tokens that the cache holds.
  CacheStrategy strategy = CacheStrategy::pin;
  posenc::Format format = posenc::Format::f32;  ///< Of keys and values.
};

/// One sequence and its KV cache. The model must outlive it. Bad arguments throw, and leave the cache as it was.
class Session {
 public:
  Session(const Model& model, const posenc::Rope& rope, const SessionOptions& options);

  /// Appends tokens (many to prefill, one to decode) and returns their final states, for `logits`.
  Matrix feed(std::span<const Token> tokens);

  /// Context shift: forgets `count` tokens from `first` on, and gives the later ones the positions that close the gap.
  void forget(Index first, Index count);

  [[nodiscard]] const Model& model() const { return *model_; }
  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] Index capacity() const { return options_.capacity; }

 private:
  struct LayerCache {
    PagedCache keys;
    PagedCache values;
  };

  [[nodiscard]] posenc::Slots slots(Index first, Index count) const;
  void follow_length(Index length);
  Matrix feed_tile(std::span<const Token> tokens);
  Matrix attention(const Layer& layer, LayerCache& cache, const Matrix& input);

  const Model* model_;
  SessionOptions options_;
  Index rope_length_;
  posenc::Rope rope_;  ///< Pinned to rope_length_.
  posenc::Angles angles_;
  std::vector<LayerCache> cache_;
  std::vector<Index> slot_of_position_;  ///< The slots from size_ on are free.
  Index size_ = 0;
};

/// The scores of every next token, a row for each row of `states`.
Matrix logits(const Model& model, const MatrixView& states);

}  // namespace engine

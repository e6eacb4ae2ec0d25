#include "session.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>

#include <posenc/adapters/eigen.hpp>

#include "attention.hpp"
#include "errors.hpp"

namespace engine {
namespace {

using posenc::token_rows;

// Prefill goes through the layers this many tokens at a time, which bounds the memory of the activations.
constexpr Index prefill_tile = 512;

Matrix project(const MatrixView& input, const Matrix& weights) { return input * weights.transpose(); }

Matrix rms_norm(Matrix states, const Matrix& gain, float epsilon) {
  for (auto row : states.rowwise()) {
    row = row.cwiseProduct(gain.row(0)) / std::sqrt((row.squaredNorm() / static_cast<float>(row.size())) + epsilon);
  }
  return states;
}

Matrix mlp(const Layer& layer, const Matrix& input) {
  Matrix hidden = project(input, layer.gate);
  hidden.array() *= project(input, layer.up).array() / (1 + (-hidden.array()).exp());
  return project(hidden, layer.down);
}

}  // namespace

Session::Session(const Model& model, const posenc::Rope& rope, const SessionOptions& options)
    : model_(&model),
      options_(options),
      rope_length_(options.strategy == CacheStrategy::pin ? options.capacity : 1),
      rope_(checked(rope.for_length(rope_length_))) {
  if (options.capacity < 1) throw std::runtime_error("the cache's capacity must be at least 1");
  for (const Layer& layer : model.layers) {
    const PagedCache empty(options.format, options.capacity, layer.key.rows() / model.head_dim, model.head_dim);
    cache_.push_back({empty, empty});
  }
  slot_of_position_.resize(static_cast<std::size_t>(options.capacity));
  std::iota(slot_of_position_.begin(), slot_of_position_.end(), 0);
}

posenc::Slots Session::slots(Index first, Index count) const {
  return std::span(slot_of_position_.data() + first, static_cast<std::size_t>(count));
}

Matrix Session::feed(std::span<const Token> tokens) {
  const Index count = std::ssize(tokens);
  if (count > capacity() - size_) {
    throw std::runtime_error(std::to_string(size_ + count) + " tokens do not fit a cache of " +
                             std::to_string(capacity()));
  }
  for (const Token token : tokens) {
    if (token < 0 || token >= model_->embedding.rows()) {
      throw std::runtime_error("token " + std::to_string(token) + " is outside the vocabulary of " +
                               std::to_string(model_->embedding.rows()));
    }
  }
  // Once for the whole call: the tiling must not change the frequencies.
  if (options_.strategy != CacheStrategy::pin) follow_length(size_ + count);
  Matrix states(count, model_->embedding.cols());
  for (Index first = 0; first < count; first += prefill_tile) {
    const Index tile = std::min(prefill_tile, count - first);
    states.middleRows(first, tile) = feed_tile({tokens.data() + first, tokens.data() + first + tile});
  }
  return states;
}

void Session::follow_length(Index length) {
  if (rope_.same_mapping(rope_length_, length)) return;
  const posenc::Rope next = checked(rope_.for_length(length));
  if (options_.strategy == CacheStrategy::rescale) {
    for (LayerCache& cache : cache_) cache.keys.rescale(rope_, next, slots(0, size_));
  }
  rope_ = next;
  rope_length_ = length;
}

Matrix Session::feed_tile(std::span<const Token> tokens) {
  const Index count = std::ssize(tokens);
  // Positions are the same in every layer, so their angles are computed once.
  const Index first = options_.strategy == CacheStrategy::rotate_on_read ? 0 : size_;
  check(rope_.angles(posenc::Range{.first = first, .count = size_ + count - first}, angles_));

  Matrix states(count, model_->embedding.cols());
  for (Index row = 0; const Token token : tokens) states.row(row++) = model_->embedding.row(token);
  for (std::size_t index = 0; index < cache_.size(); ++index) {
    const Layer& layer = model_->layers[index];
    states += attention(layer, cache_[index], rms_norm(states, layer.attention_gain, model_->norm_epsilon));
    states += mlp(layer, rms_norm(states, layer.mlp_gain, model_->norm_epsilon));
  }
  size_ += count;
  return rms_norm(states, model_->final_gain, model_->norm_epsilon);
}

Matrix Session::attention(const Layer& layer, LayerCache& cache, const Matrix& input) {
  const Index count = input.rows();
  const Index dim = model_->head_dim;
  Matrix queries = project(input, layer.query);
  Matrix keys = project(input, layer.key);
  Matrix values = project(input, layer.value);
  const posenc::Layout layout = rope_.layout();
  const posenc::Slots fresh = slots(size_, count);
  const posenc::Slots all = slots(0, size_ + count);
  check(posenc::rotate(angles_.slice_tokens(angles_.tokens() - count, count), layout, token_rows(queries, dim)));
  cache.values.store(token_rows(values, dim), fresh);

  // A fast engine's attention reads the pages as they are. This one takes floats.
  Matrix all_keys(all.size(), keys.cols());
  Matrix all_values(all.size(), values.cols());
  cache.values.load(all, token_rows(all_values, dim));
  if (options_.strategy == CacheStrategy::rotate_on_read) {
    cache.keys.store(token_rows(keys, dim), fresh);
    cache.keys.load_and_rotate(angles_, layout, all, token_rows(all_keys, dim));
  } else {
    cache.keys.rotate_and_store(angles_, layout, token_rows(keys, dim), fresh);
    cache.keys.load(all, token_rows(all_keys, dim));
  }
  return project(attend(queries, all_keys, all_values, dim, model_->softmax_scale), layer.output);
}

void Session::forget(Index first, Index count) {
  if (first < 0 || count < 0 || count > size_ - first) {
    throw std::runtime_error("cannot forget " + std::to_string(count) + " tokens from " + std::to_string(first) +
                             " on: the cache holds " + std::to_string(size_));
  }
  // No key or value moves: only the list of slots does.
  const auto gap = slot_of_position_.begin() + first;
  std::rotate(gap, gap + count, slot_of_position_.begin() + size_);
  size_ -= count;
  if (options_.strategy == CacheStrategy::rotate_on_read) return;
  for (LayerCache& cache : cache_) cache.keys.shift(rope_, -count, slots(first, size_ - first));
}

Matrix logits(const Model& model, const MatrixView& states) {
  return project(states, model.unembedding.size() == 0 ? model.embedding : model.unembedding);
}

}  // namespace engine

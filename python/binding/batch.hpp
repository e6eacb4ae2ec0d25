// An array of heads, perhaps with a batch axis. A plan takes it whole. The other encodings take one sequence a call,
// with strides that are not negative, so `run` cuts it into such calls.
#pragma once

#include <functional>

#include "array.hpp"
#include "posenc/cache/cache.hpp"
#include "posenc/cache/detail/cache_view.hpp"

namespace posenc::python {

// What one call of the library covers.
struct Part {
  std::int64_t sequence = 0;
  std::optional<std::int64_t> token{};  // Nothing for all of them.
  bool only_checks = false;             // The views have no heads, so the call only checks.
};

// The axes of an array, after the batch axis if it has one.
enum class Order : std::uint8_t { tokens_heads_dim, heads_tokens_dim, tokens_dim };

inline Order order_of(bool heads_first) { return heads_first ? Order::heads_tokens_dim : Order::tokens_heads_dim; }

// How to read an array's axes.
struct BatchShape {
  Order order;
  std::int64_t head_dim = 0;             // If above 0, the last axis may hold all heads of a token.
  std::optional<bool> has_batch_axis{};  // Known from another array of the call.
  std::int64_t heads = 0;                // If above 0, such an axis holds this many, whatever their width.
  bool may_be_fp8 = false;
};

class Batch {
 public:
  Batch(const char* name, nb::handle object, Access access, const BatchShape& shape, Device* device);
  Batch(const char* name, nb::handle object, Access access, Order order)
      : Batch(name, object, access, {order}, nullptr) {}

  [[nodiscard]] const char* name() const { return array_.name(); }
  [[nodiscard]] std::int64_t sequences() const { return sequences_; }
  [[nodiscard]] std::int64_t tokens() const { return view_.tokens; }
  [[nodiscard]] std::int64_t dim() const { return view_.dim; }
  [[nodiscard]] Format format() const { return *array_.float_format(); }
  [[nodiscard]] bool has_batch_axis() const { return has_batch_axis_; }

  // For an array that has as many heads as this one.
  [[nodiscard]] BatchShape shape_like(BatchShape shape) const {
    shape.has_batch_axis = has_batch_axis_;
    shape.heads = view_.heads;
    return shape;
  }

  // The whole of it, for a plan. `scales` has those of an fp8 array.
  [[nodiscard]] detail::CacheView checked_view(Cache scales = {}) const;

  // Raises if the array has another count of tokens than there are `things`.
  void require_tokens(std::int64_t count, const char* things) const;

  void require_same_batch(const Batch& other) const;

  [[nodiscard]] detail::View view(const Part& part) const;

  // Makes the calls, without the GIL. If one would fail, it raises before any of them has written.
  friend void run(const Batch& first, const Batch* second, const std::function<Status(const Part&)>& call);

 private:
  [[nodiscard]] Status check_alone() const;
  [[nodiscard]] Status check_apart(const Batch& other) const;

  Array array_;
  detail::View view_;              // Of the first sequence, with its tokens in the order of their addresses.
  std::int64_t token_stride_ = 0;  // In elements, with its sign.
  std::int64_t sequences_ = 1;
  std::int64_t sequence_bytes_ = 0;
  bool has_batch_axis_ = false;
  bool backwards_ = false;
  bool written_;
};

void run(const Batch& first, const Batch* second, const std::function<Status(const Part&)>& call);

// The same, for call(part, heads) with the Heads of the array's element type.
template <class Call>
void run_on(const Batch& batch, const Call& call) {
  run(batch, nullptr, [&](const Part& part) {
    return with_heads(batch.view(part), [&](const auto& view) { return call(part, view); });
  });
}

template <class Call>
void run_on_both(const Batch& first, const Batch& second, const Call& call) {
  run(first, &second, [&](const Part& part) {
    return with_heads(first.view(part), second.view(part), [&](const auto&... views) { return call(part, views...); });
  });
}

}  // namespace posenc::python

// The library takes one sequence a call, with strides that are not negative. This cuts an array into such calls.
#pragma once

#include <functional>

#include "array.hpp"

namespace posenc::python {

// What one call of the library covers.
struct Part {
  std::int64_t sequence = 0;
  std::optional<std::int64_t> token{};  // Nothing for all of them.
  bool trial = false;                   // The views have no heads, so the call only checks.
};

// The axes of an array, after the batch axis if it has one.
enum class Order : std::uint8_t { tokens_heads_dim, heads_tokens_dim, tokens_dim };

inline Order order_of(bool heads_first) { return heads_first ? Order::heads_tokens_dim : Order::tokens_heads_dim; }

class Batch {
 public:
  Batch(const char* name, nb::handle object, Access access, Order order);

  // To be rotated in place. That treats all heads alike, so they may lie backwards in memory.
  static Batch rotated(const char* name, nb::handle object, bool heads_first);

  [[nodiscard]] const char* name() const { return array_.name(); }
  [[nodiscard]] std::int64_t sequences() const { return sequences_; }
  [[nodiscard]] std::int64_t tokens() const { return view_.tokens; }
  [[nodiscard]] bool has_batch_axis() const { return has_batch_axis_; }

  // Raises if the array has another count of tokens than there are `things`.
  void require_tokens(std::int64_t count, const char* things) const;

  [[nodiscard]] detail::View view(const Part& part) const;

  // Makes the calls, without the GIL. If one would fail, it raises before any of them has written.
  friend void run(const Batch& first, const Batch* second, const std::function<Status(const Part&)>& call);

 private:
  [[nodiscard]] Status check_alone() const;
  [[nodiscard]] Status check_apart(const Batch& other) const;

  Array array_;
  detail::View view_;  // Of the first sequence, with its tokens in the order of their addresses.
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

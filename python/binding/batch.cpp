#include "batch.hpp"

#include <algorithm>
#include <array>

#include "posenc/core/detail/view_checks.hpp"
#include "posenc/layer/detail/batch.hpp"

namespace posenc::python {

Batch::Batch(const char* name, nb::handle object, Access access, const BatchShape& shape, Device* device)
    : array_(name, object, access, device), written_(access == Access::write) {
  constexpr std::array shapes{"tokens, heads, dim", "heads, tokens, dim", "tokens, dim"};
  const ElementType type = shape.may_be_fp8 && array_.float_format() ? ElementType::f32 : array_.element_type();
  const std::size_t ndim = array_.ndim();
  const std::int64_t width = ndim > 0 ? array_.shape(ndim - 1) : 0;
  const bool flat =
      shape.head_dim > 0 && (ndim == 2 || (ndim == 3 && shape.has_batch_axis.value_or(width != shape.head_dim)));
  const Order order = flat ? Order::tokens_dim : shape.order;
  const std::size_t axes = order == Order::tokens_dim ? 2 : 3;
  if (ndim != axes && ndim != axes + 1) {
    bad_value("{0} has shape {1}; view it as [{2}] or [batch, {2}]{3}", name, array_.shape_tuple(),
              shapes[static_cast<std::size_t>(order)],
              ndim == 2 ? ". Rope.apply also takes [tokens, heads * head_dim], with head_dim" : "");
  }
  array_.require_contiguous_channels();

  has_batch_axis_ = ndim > axes;
  if (has_batch_axis_) {
    sequences_ = array_.shape(0);
    sequence_bytes_ = array_.stride(0) * array_.item_bytes();
  }
  const std::int64_t dim = !flat ? width : shape.heads > 0 ? width / shape.heads : shape.head_dim;
  const std::int64_t heads = !flat ? 1 : shape.heads > 0 ? shape.heads : width / dim;
  if (heads * dim != width) {
    bad_value(shape.heads > 0 ? "{0} has shape {1}, whose last axis does not hold {2} heads"
                              : "{0} has shape {1}, whose last axis is no multiple of head_dim {3}",
              name, array_.shape_tuple(), shape.heads, shape.head_dim);
  }
  view_ = {.data = array_.data(), .type = type, .heads = heads, .dim = dim, .head_stride = dim};
  // The stride of an axis of one entry means nothing, and NumPy and PyTorch put anything there.
  const std::size_t outer = has_batch_axis_ ? 1 : 0;
  if (order != Order::tokens_dim) {
    const std::size_t axis = order == Order::heads_tokens_dim ? outer : outer + 1;
    view_.heads = array_.shape(axis);
    if (view_.heads > 1) view_.head_stride = array_.stride(axis);
  }
  const std::size_t axis = order == Order::heads_tokens_dim ? outer + 1 : outer;
  view_.tokens = array_.shape(axis);
  token_stride_ = view_.tokens > 1 ? array_.stride(axis) : view_.heads * std::abs(view_.head_stride);

  backwards_ = token_stride_ < 0 && array_.size() > 0;
  view_.token_stride = std::abs(token_stride_);
  if (backwards_) view_.data += (view_.tokens - 1) * token_stride_ * array_.item_bytes();
}

detail::CacheView Batch::checked_view(Cache scales) const {
  scales.data = array_.data();
  scales.format = format();
  scales.pages = sequences_;
  scales.page_size = view_.tokens;
  scales.heads = view_.heads;
  scales.dim = view_.dim;
  const std::int64_t item = array_.item_bytes();
  detail::CacheView view;
  check(detail::view_batch(name(), scales, {sequence_bytes_, token_stride_ * item, view_.head_stride * item}, written_,
                           view));
  return view;
}

void Batch::require_same_batch(const Batch& other) const {
  if (has_batch_axis_ == other.has_batch_axis_ && sequences_ == other.sequences_) return;
  bad_value("{} has shape {} and {} has {}; their batch axes must agree", name(), array_.shape_tuple(), other.name(),
            other.array_.shape_tuple());
}

void Batch::require_tokens(std::int64_t count, const char* things) const {
  if (count == view_.tokens) return;
  bad_value(
      "{} of shape {} has {} tokens, but there are {} {}{}", array_.name(), array_.shape_tuple(), view_.tokens, count,
      things,
      count == view_.heads && count > 1 ? ". Pass heads_first=True if, and only if, heads come before tokens" : "");
}

detail::View Batch::view(const Part& part) const {
  detail::View view = view_;
  if (part.only_checks) view.heads = 0;
  if (!view.empty()) {
    view.data += part.sequence * sequence_bytes_;
    if (part.token) view.data = view.at(backwards_ ? view.tokens - 1 - *part.token : *part.token, 0);
  }
  if (part.token) view.tokens = 1;
  return view;
}

Status Batch::check_alone() const {
  if (!written_) return detail::check_readable(array_.name(), view_);
  POSENC_TRY(detail::check_writable(array_.name(), view_));
  // The sequences are evenly spaced, so if any two meet, the first meets one.
  for (std::int64_t sequence = 1; sequence < sequences_; ++sequence) {
    if (detail::overlap(view_, view({sequence}))) {
      return Status::error("sequences 0 and {} of {} overlap in memory, as after expand or broadcast_to; pass a copy",
                           sequence, array_.name());
    }
  }
  return {};
}

Status Batch::check_apart(const Batch& other) const {
  if (view_.empty() || other.view_.empty()) return {};
  const auto bounds = [](const Batch& batch) {
    const std::int64_t reach = (batch.sequences_ - 1) * batch.sequence_bytes_;
    const auto start = reinterpret_cast<std::intptr_t>(batch.view_.data);
    return std::pair(start + std::min<std::int64_t>(reach, 0),
                     start + std::max<std::int64_t>(reach, 0) + batch.view_.extent_bytes());
  };
  if (bounds(*this).second <= bounds(other).first || bounds(other).second <= bounds(*this).first) return {};
  for (std::int64_t mine = 0; mine < sequences_; ++mine) {
    // With equal spacing, only the difference of the two indices matters.
    const std::int64_t end = mine > 0 && sequence_bytes_ == other.sequence_bytes_ ? 1 : sequences_;
    for (std::int64_t theirs = 0; theirs < end; ++theirs) {
      POSENC_TRY(detail::check_apart(array_.name(), view({mine}), other.array_.name(), other.view({theirs})));
    }
  }
  return {};
}

void run(const Batch& first, const Batch* second, const std::function<Status(const Part&)>& call) {
  if (second != nullptr) first.require_same_batch(*second);
  if (first.sequences_ == 0) return;
  const bool by_token = first.backwards_ || (second != nullptr && second->backwards_);
  check(without_gil([&]() -> Status {
    if (first.sequences_ == 1 && !by_token) return call({});

    POSENC_TRY(first.check_alone());
    if (second != nullptr) {
      POSENC_TRY(second->check_alone());
      POSENC_TRY(first.check_apart(*second));
    }
    for (std::int64_t sequence = 0; sequence < first.sequences_; ++sequence) {
      POSENC_TRY(call({.sequence = sequence, .only_checks = true}));
    }
    for (std::int64_t sequence = 0; sequence < first.sequences_; ++sequence) {
      if (!by_token) POSENC_TRY(call({sequence}));
      for (std::int64_t token = 0; by_token && token < first.tokens(); ++token) POSENC_TRY(call({sequence, token}));
    }
    return {};
  }));
}

}  // namespace posenc::python

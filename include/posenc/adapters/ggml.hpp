// Views of ggml tensors, and RoPE as an operator of a ggml graph. Needs ggml; posenc.hpp does not include it.
#pragma once

#include <ggml.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "posenc/core/float16.hpp"
#include "posenc/core/heads.hpp"
#include "posenc/core/positions.hpp"
#include "posenc/core/result.hpp"
#include "posenc/core/status.hpp"
#include "posenc/rope/rope.hpp"

namespace posenc {
namespace detail {

template <Element T>
inline constexpr ggml_type ggml_type_of =
    std::is_same_v<T, float> ? GGML_TYPE_F32 : (std::is_same_v<T, Float16> ? GGML_TYPE_F16 : GGML_TYPE_BF16);

// Null if a view can describe the tensor's strides.
inline const char* ggml_stride_flaw(const ggml_tensor& tensor) noexcept {
  const std::size_t size = ggml_type_size(tensor.type);
  if (tensor.nb[0] != size && tensor.ne[0] > 1) return "the tensor's channels are not contiguous; use ggml_cont first";
  if (tensor.nb[1] % size != 0 || tensor.nb[2] % size != 0) return "the tensor's strides are not whole elements";
  return nullptr;
}

template <Element T>
const char* ggml_view_flaw(const ggml_tensor* tensor, const std::optional<std::int64_t>& batch) noexcept {
  if (tensor == nullptr) return "the tensor is null";
  if (tensor->type != ggml_type_of<T>) return "the tensor's type is not the view's element type";
  if (!batch && tensor->ne[3] != 1) return "the tensor is a batch; say which of its entries to view";
  if (batch && (*batch < 0 || *batch >= tensor->ne[3])) return "the tensor's batch has no such entry";
  if (tensor->data == nullptr && !ggml_is_empty(tensor)) return "the tensor has not been allocated";
  return ggml_stride_flaw(*tensor);
}

// ggml_rope_multi takes four lists of positions end to end, however many of them the model uses.
inline constexpr std::int64_t ggml_position_lists = 4;

inline Positions ggml_positions(const ggml_tensor& lists, std::int64_t tokens, std::int64_t axes) noexcept {
  const auto list = [&](std::int64_t axis) {
    return std::span(static_cast<const std::int32_t*>(lists.data) + axis * tokens, to_size(tokens));
  };
  if (lists.ne[0] == tokens) return list(0);
  if (axes == 2) return {list(0), list(1)};
  if (axes == 3) return {list(0), list(1), list(2)};
  return {list(0), list(1), list(2), list(3)};
}

// Thread `thread`'s run of `size` items.
inline Range share_of(std::int64_t size, std::int64_t thread, std::int64_t threads) noexcept {
  const std::int64_t first = size * thread / threads;
  return {first, size * (thread + 1) / threads - first};
}

}  // namespace detail

namespace ggml {

/// Views a tensor in host memory that has the shape ggml_rope_ext takes: ne = {dim, heads, tokens, batch}. It may be a
/// ggml view or a permutation. `T` is float, Float16 or BFloat16, and may be const. `batch` is needed if ne[3] > 1.
///
/// If the tensor has another type, no memory yet, or channels that are not contiguous, any call that is given the view
/// fails with that cause.
template <detail::ReadableElement T>
Heads<T> heads(const ggml_tensor* tensor, const std::optional<std::int64_t>& batch = {}) noexcept {
  constexpr auto size = static_cast<std::int64_t>(sizeof(T));
  const char* flaw = detail::ggml_view_flaw<std::remove_const_t<T>>(tensor, batch);
  if (flaw != nullptr) return detail::ViewAccess::heads<T>({.type = detail::element_type_of<T>, .flaw = flaw});
  const std::size_t offset = tensor->data == nullptr ? 0 : detail::to_size(batch.value_or(0)) * tensor->nb[3];
  return detail::ViewAccess::heads<T>({.data = static_cast<std::byte*>(tensor->data) + offset,
                                       .type = detail::element_type_of<T>,
                                       .tokens = tensor->ne[2],
                                       .heads = tensor->ne[1],
                                       .dim = tensor->ne[0],
                                       .token_stride = static_cast<std::int64_t>(tensor->nb[2]) / size,
                                       .head_stride = static_cast<std::int64_t>(tensor->nb[1]) / size});
}

/// Takes the place of ggml_rope_ext and ggml_rope_multi, as a custom operator on the threads of ggml's CPU backend.
/// One operator serves any number of nodes. It must outlive their graphs, of which only one may run at a time.
class RopeOperator {
 public:
  explicit RopeOperator(const Rope& rope) noexcept : rope_(rope) {}

  // Nodes keep its address.
  RopeOperator(const RopeOperator&) = delete;
  RopeOperator& operator=(const RopeOperator&) = delete;

  /// A node that holds `input` rotated. `input` is f32, f16 or bf16, with ne = {dim, heads, tokens, batch}.
  /// `positions` is an i32 vector with one entry per token or, for a Rope with several axes, four such lists in a row.
  /// Fails on other types or shapes, and on a Rope that has not been pinned to a length but needs one.
  POSENC_ISA_TAG Result<ggml_tensor*> apply(ggml_context* context, ggml_tensor* input, ggml_tensor* positions) {
    POSENC_TRY(check_node(context, input, positions));
    return ggml_map_custom2(context, input, positions, compute, GGML_N_TASKS_MAX, this);
  }

  /// The same, in the memory of `input`.
  POSENC_ISA_TAG Result<ggml_tensor*> apply_in_place(ggml_context* context, ggml_tensor* input,
                                                     ggml_tensor* positions) {
    POSENC_TRY(check_node(context, input, positions));
    return ggml_map_custom2_inplace(context, input, positions, compute, GGML_N_TASKS_MAX, this);
  }

  /// The first failure of a node since the last call, such as a position past the pinned length. That node wrote
  /// nothing. ggml gives an operator no way to stop a graph, so ask after each computation.
  Status take_status() noexcept { return std::exchange(status_, {}); }

 private:
  Status check_node(const ggml_context* context, const ggml_tensor* input, const ggml_tensor* positions) const {
    if (context == nullptr || input == nullptr || positions == nullptr) {
      return Status::error("the context, the input and the positions may not be null");
    }
    if (input->type != GGML_TYPE_F32 && input->type != GGML_TYPE_F16 && input->type != GGML_TYPE_BF16) {
      return Status::error("input is {}; it must be f32, f16 or bf16", ggml_type_name(input->type));
    }
    if (const char* flaw = detail::ggml_stride_flaw(*input)) return Status::error("input: {}", flaw);
    if (input->ne[0] < rope_.dim()) {
      return Status::error("input has heads of dim {}, narrower than the rotated width {}", input->ne[0], rope_.dim());
    }
    if (positions->type != GGML_TYPE_I32 || !ggml_is_vector(positions) || !ggml_is_contiguous(positions)) {
      return Status::error("positions must be a contiguous i32 vector");
    }
    const std::int64_t tokens = input->ne[2];
    const bool takes_lists = rope_.axes().count > 1 || rope_.dim() == 0;
    const std::int64_t lists = takes_lists ? detail::ggml_position_lists : 1;
    if (positions->ne[0] != tokens && positions->ne[0] != lists * tokens) {
      return Status::error("input has {} tokens, but there are {} positions; this Rope takes {} a token", tokens,
                           positions->ne[0], takes_lists ? "one or four" : "one");
    }
    return detail::RopeAccess::plan(rope_).check_pinned();
  }

  POSENC_ISA_TAG static void compute(ggml_tensor* output, const ggml_tensor* input, const ggml_tensor* lists,
                                     int thread, int threads, void* user_data) noexcept {
    RopeOperator& self = *static_cast<RopeOperator*>(user_data);
    const auto rotate_share = input->type == GGML_TYPE_F32   ? &RopeOperator::rotate_share<float>
                              : input->type == GGML_TYPE_F16 ? &RopeOperator::rotate_share<Float16>
                                                             : &RopeOperator::rotate_share<BFloat16>;
    const std::int64_t axes = self.rope_.dim() == 0 ? detail::ggml_position_lists : self.rope_.axes().count;
    const Positions positions = detail::ggml_positions(*lists, input->ne[2], axes);
    const Status status = (self.*rotate_share)(output, input, positions, thread, threads);
    if (thread == 0 && self.status_.ok()) self.status_ = status;
  }

  // Every thread checks the whole node, so that all of them write or none does.
  template <Element T>
  POSENC_ISA_TAG Status rotate_share(ggml_tensor* output, const ggml_tensor* input, const Positions& positions,
                                     int thread, int threads) const noexcept {
    POSENC_TRY(detail::RopeAccess::plan(rope_).check_positions(positions));
    // Threads that split the heads each compute all the angles, so that is only for a step of few tokens.
    const bool by_token = input->ne[2] >= threads;
    const Range tokens = by_token ? detail::share_of(input->ne[2], thread, threads) : Range{0, input->ne[2]};
    const Range group = by_token ? Range{0, input->ne[1]} : detail::share_of(input->ne[1], thread, threads);
    const auto share = [&](const Heads<T>& whole) {
      return whole.slice_tokens(tokens.first, tokens.count).slice_heads(group.first, group.count);
    };
    const Positions own = positions.slice_tokens(tokens.first, tokens.count);
    for (std::int64_t batch = 0; batch < input->ne[3]; ++batch) {
      const Heads<T> from = heads<T>(input, batch);
      const Heads<T> to = heads<T>(output, batch);
      POSENC_TRY(to.check());
      POSENC_TRY(from.data() == to.data() ? rope_.apply(own, share(to))
                                          : rope_.apply_into(own, share(from), share(to)));
    }
    return {};
  }

  Rope rope_;
  Status status_;
};

}  // namespace ggml
}  // namespace posenc

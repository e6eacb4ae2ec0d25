#pragma once

#include <posenc/core/heads.hpp>
#include <posenc/layer/qkv.hpp>
#include <posenc/rope/table.hpp>
#include <type_traits>

namespace posenc::testing {

// Returns call(heads), with the Heads of the view's own type.
template <class Call>
Status with_heads(const detail::View& view, const Call& call) {
  return detail::with_element_type(
      view.type, [&](auto type) { return call(detail::ViewAccess::heads<typename decltype(type)::type>(view)); });
}

// The view's rows are the cosines and then the sines.
template <class Call>
Status with_table(const detail::View& view, const Call& call) {
  return with_heads(view, [&](auto rows) {
    using T = std::remove_pointer_t<decltype(rows.data())>;
    return call(CosSinTable<T>{rows.slice_channels(0, view.dim / 2), rows.slice_channels(view.dim / 2, view.dim / 2)});
  });
}

// A Qkv whose element type is a value. A part's own `heads` are not used.
struct AnyQkv {
  ElementType type = ElementType::f32;
  detail::View heads[3]{};
  QkvPart<float> parts[3]{};

  template <class T>
  [[nodiscard]] QkvPart<T> typed(int index) const {
    const QkvPart<float>& part = parts[index];
    return {detail::ViewAccess::heads<T>(heads[index]),
            part.norm,
            part.factor,
            part.token_factors,
            part.cache,
            part.cache_only,
            part.destination};
  }
};

template <template <Element> class Layer, class SlotList, class Call>
Status with_qkv(const AnyQkv& qkv, const SlotList& slot_list, const Call& call) {
  return detail::with_element_type(qkv.type, [&](auto type) {
    using T = typename decltype(type)::type;
    return call(Layer<T>{qkv.typed<T>(0), qkv.typed<T>(1), qkv.typed<const T>(2), slot_list});
  });
}

}  // namespace posenc::testing

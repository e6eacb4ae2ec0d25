// Gives a plan its angles, and runs it on the device of its arrays.
#pragma once

#include <functional>

#include "batch.hpp"
#include "posenc/rope/angles.hpp"
#include "posenc/rope/detail/motion.hpp"
#include "posenc/rope/detail/table_view.hpp"

namespace posenc::python {

// Where a call's angles come from: a Rope, Angles, or a table. With none of them, nothing rotates.
struct AngleSource {
  const Rope* rope = nullptr;
  nb::handle positions{};  // For a Rope or a table. For a shift, they may be one number.
  detail::Motion motion = detail::Motion::apply;
  const Rope* from = nullptr;  // Of a rescaling, which leads to `rope`.
  const Angles* angles = nullptr;
  Layout layout{};
  const detail::TableView* table = nullptr;
  const Axes* axes = nullptr;
};

// `heads` gives the positions their shape; it is null for keys in a cache. add_parts(plan) may not use Python.
void run_call(const AngleSource& source, const Batch* heads, const Norm& key_norm, Device& device,
              const std::function<Status(detail::Plan&)>& add_parts);

// Two [rows, dim / 2] arrays.
class BorrowedTable {
 public:
  BorrowedTable(nb::handle cos, nb::handle sin, Access access, Device* device);

  [[nodiscard]] detail::TableView view() const { return view_; }

 private:
  Array cos_;
  Array sin_;
  detail::TableView view_;
};

}  // namespace posenc::python

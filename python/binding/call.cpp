#include "call.hpp"

#include "gpu.hpp"
#include "posenc/rope/rotate.hpp"
#include "positions.hpp"

namespace posenc::python {
namespace {

using detail::Motion;
using detail::Rotation;
using AddParts = std::function<Status(detail::Plan&)>;

Status run_on_cpu(const Rotation& rotation, const AddParts& add_parts) {
  detail::Plan plan(rotation);
  POSENC_TRY(add_parts(plan));
  return detail::run_plan<detail::Anything, Cache>(plan);
}

void launch(const Rotation& rotation, const AddParts& add_parts, const AngleSource& source, const Device& device,
            std::span<const detail::IndexArray> positions) {
  detail::Plan plan(rotation);
  check(add_parts(plan));
  run_on_gpu(plan, {device.where.device_id, current_stream(device.where), source.rope, source.from, positions});
}

PositionRows positions_of(const AngleSource& source, const Batch* heads, std::int64_t axes, Device& device) {
  const char* const name = source.motion == Motion::shift_each ? "deltas" : "positions";
  return heads == nullptr ? PositionRows(name, source.positions, &device)
                          : PositionRows(name, source.positions, *heads, axes, &device);
}

void run_by_rope(const AngleSource& source, const Batch* heads, const Norm& key_norm, Device& device,
                 const AddParts& add_parts) {
  const detail::RopePlan& rope = detail::RopeAccess::plan(*source.rope);
  const std::optional<double> delta = source.motion == Motion::shift_each ? one_delta(source.positions) : std::nullopt;
  std::optional<PositionRows> rows;
  if (!delta) rows.emplace(positions_of(source, heads, axes_of(*source.rope), device));
  const Positions positions = delta ? Positions(std::span(&*delta, 1)) : rows->all_positions();

  detail::RuledRotation rotation(rope, delta ? Motion::shift_all : source.motion, positions.size());
  const detail::RopePlan* const from = source.from == nullptr ? nullptr : &detail::RopeAccess::plan(*source.from);
  if (from != nullptr) check(rotation.rescale(*from, rope, key_norm));
  if (device.is_gpu() && rows) return launch(rotation, add_parts, source, device, rows->index_arrays().all());
  if (device.is_gpu()) {
    check(positions.check());
    const detail::IndexArray one{.size = 1, .first = static_cast<std::int64_t>(*delta)};
    if (static_cast<double>(one.first) != *delta) bad_value("the delta is {}; on a GPU it must be whole", *delta);
    if (one.first == 0) rotation.model.key_norm = detail::KeyNorm::none;  // As in RuledRotation::take.
    return launch(rotation, add_parts, source, device, {&one, 1});
  }
  check(without_gil([&] {
    if (from != nullptr) POSENC_TRY(from->check_positions(positions));
    POSENC_TRY(rotation.take(rope, positions));
    return run_on_cpu(rotation, add_parts);
  }));
}

void run_by_table(const AngleSource& source, const Batch* heads, Device& device, const AddParts& add_parts) {
  const detail::AxisList axes = source.axes == nullptr ? detail::AxisList() : detail::AxisList(*source.axes);
  const PositionRows rows = positions_of(source, heads, axes.count, device);
  detail::TableView table = *source.table;
  if (device.is_gpu()) bad_value("a table is for tensors on the CPU; on a GPU, use Rope.apply");
  check(without_gil([&] {
    return table.with_rows(rows.all_positions(), source.layout, axes,
                           [&](const Rotation& by) { return run_on_cpu(by, add_parts); });
  }));
}

}  // namespace

void run_call(const AngleSource& source, const Batch* heads, const Norm& key_norm, Device& device,
              const AddParts& add_parts) {
  if (source.rope != nullptr) return run_by_rope(source, heads, key_norm, device, add_parts);
  if (source.table != nullptr) return run_by_table(source, heads, device, add_parts);
  if (source.angles == nullptr) {
    if (device.is_gpu()) return launch({}, add_parts, source, device, {});
    return check(without_gil([&] { return run_on_cpu({}, add_parts); }));
  }
  if (device.is_gpu()) bad_value("Angles are on the CPU, and {} is on a GPU; there, use Rope.apply", device.first);
  if (heads != nullptr && source.angles->tokens() != heads->sequences() * heads->tokens()) {
    heads->require_tokens(source.angles->tokens(), "tokens of angles");
  }
  check(without_gil([&] {
    return detail::with_angles(*source.angles, source.layout,
                               [&](const Rotation& by) { return run_on_cpu(by, add_parts); });
  }));
}

BorrowedTable::BorrowedTable(nb::handle cos, nb::handle sin, Access access, Device* device)
    : cos_("cos", cos, access, device), sin_("sin", sin, access, device), view_{{cos_.matrix(), sin_.matrix()}} {
  if (view_.cos.type != view_.sin.type) {
    bad_type("cos has dtype {} and sin {}; they must agree", cos_.dtype_name(), sin_.dtype_name());
  }
  view_.copy = detail::with_element_type(view_.cos.type, [&]<class T>(std::type_identity<T> /*type*/) {
    return access == Access::write ? detail::kernel<detail::CopyKernel<float, T>>()
                                   : detail::kernel<detail::CopyKernel<T, float>>();
  });
}

}  // namespace posenc::python

#include "gpu.hpp"

#include "gpu_device.hpp"
#include "posenc/cuda/detail/step.hpp"
#include "posenc/rope/detail/motion.hpp"

namespace posenc::python {
namespace {

void launch_plan(const detail::Plan& plan, const GpuCall& call, bool fills_table) {
  detail::gpu::Inputs inputs{.positions = call.positions, .fills_table = fills_table};
  for (const Rope* const rope : {call.from, call.rope}) {
    if (rope != nullptr) check(detail::gpu::take_rope(detail::RopeAccess::plan(*rope), plan.rotation, inputs));
  }
  detail::gpu::Step step;
  check(detail::gpu::make_step(plan, inputs, step));
  if (step.is_empty()) return;
  const nb::object device = GpuDevice::at(call.device);
  static_cast<GpuDevice*>(nb::borrow<nb::capsule>(device).data())->run(step, plan.rotation.rule, call.stream);
}

}  // namespace

void run_on_gpu(const detail::Plan& plan, const GpuCall& call) { launch_plan(plan, call, false); }

void export_table_on_gpu(const detail::View& cos, const detail::View& sin, const GpuCall& call) {
  const detail::RuledRotation rotation(detail::RopeAccess::plan(*call.rope), detail::Motion::apply,
                                       call.positions[0].size);
  const detail::TableView table{{cos, sin}};
  detail::Plan plan(rotation);
  check(detail::gpu::add_table(plan, table));
  launch_plan(plan, call, true);
}

}  // namespace posenc::python

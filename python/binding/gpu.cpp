#include "gpu.hpp"

namespace posenc::python {

void run_on_gpu(const detail::Plan& /*plan*/, const GpuCall& call) {
  bad_value("the tensors are on the device cuda:{}, and this call runs on the CPU. Move them there first", call.device);
}

void export_table_on_gpu(const detail::View& /*cos*/, const detail::View& /*sin*/, const GpuCall& call) {
  bad_value("the table is on the device cuda:{}, and this call runs on the CPU. Move it there first", call.device);
}

}  // namespace posenc::python

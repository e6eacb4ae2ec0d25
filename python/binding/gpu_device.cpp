#include "gpu_device.hpp"

#include <set>
#include <vector>

namespace posenc::python {
namespace {

namespace gpu = detail::gpu;

// CUlaunchAttribute and CUlaunchConfig, since the wheel is built without CUDA's headers.
struct LaunchAttribute {
  int id = 6;  // CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
  alignas(8) int value[16]{1};
};

struct LaunchConfig {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

template <class Pointer = void*>
Pointer address_in(nb::handle number) {
  return reinterpret_cast<Pointer>(nb::cast<std::uintptr_t>(number));  // NOLINT(performance-no-int-to-ptr)
}

template <class Function>
void look_up(nb::handle opened, const char* name, Function& function) {
  function = address_in<Function>(opened.attr("address_of")(name));
}

}  // namespace

GpuDevice::GpuDevice(nb::object opened)
    : opened_(std::move(opened)),
      context_(address_in(opened_.attr("context"))),
      overlaps_(nb::cast<int>(opened_.attr("architecture")) >= 90),
      driver_(),
      spare_rates_(nb::cast<std::size_t>(opened_.attr("spare_rates"))) {
  look_up(opened_, "cuCtxPushCurrent", driver_.push_context);
  look_up(opened_, "cuCtxPopCurrent", driver_.pop_context);
  look_up(opened_, "cuStreamIsCapturing", driver_.stream_is_capturing);
  look_up(opened_, "cuLaunchKernelEx", driver_.launch);
}

nb::object GpuDevice::at(int index) {
  static nb::handle devices;  // No initialiser: its lock, held during an import, could deadlock with the GIL.
  if (!devices) devices = nb::getattr(nb::module_::import_("posenc._cuda"), "devices").release();
  const nb::int_ key(index);
  if (PyObject* const known = PyDict_GetItem(devices.ptr(), key.ptr())) return nb::borrow(known);
  auto made = std::make_unique<GpuDevice>(nb::module_::import_("posenc._cuda").attr("open_device")(index));
  const nb::capsule capsule(made.release(), [](void* device) noexcept { delete static_cast<GpuDevice*>(device); });
  return devices.attr("setdefault")(key, capsule);
}

// Those for every count of tokens are compiled at once, so that no later step waits for one.
const GpuDevice::Kernels& GpuDevice::kernels_for(const gpu::KernelShape& shape) {
  const std::string key(reinterpret_cast<const char*>(&shape), sizeof shape);
  if (const auto found = kernels_.find(key); found != kernels_.end()) return found->second;
  std::set<std::size_t> needed;
  for (const gpu::LaunchShape& launch : gpu::launch_shapes)
    needed.insert(gpu::choose_launch_shape(shape, launch.most_tokens));
  nb::list names;
  for (const std::size_t index : needed) names.append(gpu::fixed_kernel_name(shape, gpu::launch_shapes[index]));
  const nb::object functions = opened_.attr("load")(nb::tuple(names));
  Kernels kernels{};
  std::size_t next = 0;
  for (const std::size_t index : needed) kernels[index] = address_in(functions[next++]);
  return kernels_.try_emplace(key, kernels).first->second;
}

// By value, so that equal Ropes share a copy, and one that is pinned anew at each step is not copied anew.
std::shared_ptr<GpuDevice::RateCopy> GpuDevice::copy_of(const detail::PhaseRates& rates) {
  const std::vector<std::byte> bytes = gpu::rate_bytes(rates);
  const std::string key(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (const auto found = rates_.find(key); found != rates_.end()) return found->second;
  const nb::object address = opened_.attr("upload")(nb::bytes(key.data(), key.size()));
  const auto [entry, is_new] =
      rates_.try_emplace(key, std::make_shared<RateCopy>(RateCopy{address_in<const char*>(address)}));
  std::shared_ptr<RateCopy> copy = entry->second;
  if (!is_new) opened_.attr("free")(nb::make_tuple(address));  // Another thread was quicker.
  return copy;
}

// Dynamic NTK has other rates at every length. Freeing waits for the device, so it is done rarely, and for many.
void GpuDevice::free_unused_rates() {
  nb::list addresses;
  std::erase_if(rates_, [&](const auto& entry) {
    const bool unused = entry.second.use_count() == 1 && !entry.second->captured;
    if (unused) addresses.append(reinterpret_cast<std::uintptr_t>(entry.second->address));
    return unused;
  });
  rates_kept_ = rates_.size();
  opened_.attr("free")(addresses);
}

// A thread may have no context, or that of another device.
int GpuDevice::launch(gpu::Step& step, std::size_t launch_shape, void* function, void* stream,
                      int& capture) const noexcept {
  int result = driver_.push_context(context_);
  if (result != 0) return result;
  result = driver_.stream_is_capturing(stream, &capture);
  static_cast<void>(gpu::for_each_launch(step, gpu::launch_shapes[launch_shape], [&](gpu::Job& job, unsigned blocks) {
    const LaunchAttribute overlap;
    const LaunchConfig config{{blocks, 1, 1}, {gpu::block_size, 1, 1}, 0, stream, &overlap, overlaps_ ? 1U : 0U};
    void* arguments[] = {&job};
    if (result == 0) result = driver_.launch(&config, function, arguments, nullptr);
    return Status();
  }));
  void* popped = nullptr;
  const int pop_result = driver_.pop_context(&popped);
  return result != 0 ? result : pop_result;
}

void GpuDevice::run(gpu::Step& step, const detail::AngleRule* rule, void* stream) {
  const std::size_t launch_shape = gpu::choose_launch_shape(step.shape, step.tokens);
  void* const function = kernels_for(step.shape)[launch_shape];
  std::shared_ptr<RateCopy> copies[2];
  if (rule != nullptr && rule->rates.pairs > 0) {
    step.job.rates.data = (copies[0] = copy_of(rule->rates))->address;
    if (rule->minus != nullptr) step.job.old_rates.data = (copies[1] = copy_of(*rule->minus))->address;
  }
  int capture = 0;
  const int result = without_gil([&] { return launch(step, launch_shape, function, stream, capture); });
  for (const std::shared_ptr<RateCopy>& copy : copies) {
    if (copy != nullptr && capture != 0) copy->captured = true;
  }
  if (result != 0) opened_.attr("fail")("the kernel's launch", result);
  if (capture == 0 && rates_.size() > rates_kept_ + spare_rates_) free_unused_rates();
}

}  // namespace posenc::python

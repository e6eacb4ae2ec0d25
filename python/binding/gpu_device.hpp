// One GPU: the kernels and the Ropes' rates that it has been given so far, and the launch. posenc._cuda does all that
// is slow. Everything here needs the GIL.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <unordered_map>

#include "common.hpp"
#include "posenc/cuda/detail/launch_shape.hpp"

namespace posenc::python {

class GpuDevice {
 public:
  // `opened` is a posenc._cuda.Device.
  explicit GpuDevice(nb::object opened);

  // Opens it on first use.
  static nb::object at(int index);

  // Queues a step whose job lacks only the rates of this rule, which may be null.
  void run(detail::gpu::Step& step, const detail::AngleRule* rule, void* stream);

 private:
  using Kernels = std::array<void*, detail::gpu::launch_shape_count>;

  struct RateCopy {
    const char* address;
    bool captured = false;  // A graph may read it at any later time, so it is never freed.
  };

  // Of CUDA's driver, which return a CUresult.
  struct Driver {
    int (*push_context)(void* context);
    int (*pop_context)(void** context);
    int (*stream_is_capturing)(void* stream, int* status);
    int (*launch)(const void* config, void* function, void** arguments, void** extra);
  };

  const Kernels& kernels_for(const detail::gpu::KernelShape& shape);
  std::shared_ptr<RateCopy> copy_of(const detail::PhaseRates& rates);
  void free_unused_rates();
  int launch(detail::gpu::Step& step, std::size_t launch_shape, void* function, void* stream,
             int& capture) const noexcept;

  nb::object opened_;
  void* context_;
  bool overlaps_;
  Driver driver_;
  std::unordered_map<std::string, Kernels> kernels_;  // Each by its bytes.
  std::unordered_map<std::string, std::shared_ptr<RateCopy>> rates_;
  std::size_t rates_kept_ = 0;  // By the last freeing.
  std::size_t spare_rates_;
};

}  // namespace posenc::python

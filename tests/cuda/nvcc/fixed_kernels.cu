// fixed_kernels LAYER ARCHITECTURE compiles a layer's kernels with NVRTC, as the Python package does, and prints
// ptxas's report and the PTX for check_kernels.awk. For Qwen3 on sm_90, it also holds them to a budget.
#include <elf.h>
#include <nvrtc.h>

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <posenc/cuda/detail/launch_shape.hpp>
#include <posenc/cuda/qkv.hpp>
#include <posenc/rope/rope.hpp>
#include <set>
#include <string>
#include <string_view>

namespace posenc::testing {
namespace {

namespace gpu = detail::gpu;

void require(bool ok, const std::string& message) {
  if (ok) return;
  std::fprintf(stderr, "%s\n", message.c_str());
  std::exit(1);
}

std::uintptr_t last_address = 0;

// Addresses that are far apart, and never read.
template <class T = BFloat16>
T* next_address() {
  return reinterpret_cast<T*>(last_address += std::uintptr_t{1} << 32);
}

QkvPart<BFloat16> part_of(std::int64_t heads, std::int64_t dim, const Norm& norm, std::int64_t weights) {
  return {.heads = Heads(next_address(), {2, heads, dim}),
          .norm = norm.with_weights({next_address(), ElementType::bf16, weights})};
}

gpu::KernelShape shape_of(std::string_view layer) {
  const bool is_qwen3 = layer == "qwen3";
  const bool is_olmo2 = layer == "olmo2";
  require(is_qwen3 || is_olmo2 || layer == "gemma4", "there is no such layer");
  const std::int64_t dim = layer == "gemma4" ? 512 : 128;
  const RmsNorm norm{.across_heads = is_olmo2};
  cuda::Qkv<BFloat16> qkv{part_of(32, dim, norm, is_olmo2 ? 32 * dim : dim),
                          part_of(8, dim, norm, is_olmo2 ? 8 * dim : dim)};
  qkv.v.heads = dim == 512 ? qkv.k.heads : Heads(next_address(), {2, 8, dim});
  if (dim == 512) qkv.v.norm = norm;
  for (std::optional<Cache>* const cache : {&qkv.k.cache, &qkv.v.cache}) {
    *cache = {next_address(), is_qwen3 ? Format::bf16 : Format::f8_e4m3, 64, 16, 8, dim, PageOrder::head_slot_channel};
    if (!is_qwen3) (*cache)->head_scales = {next_address<float>(), 1};
  }
  qkv.cache_slots = cuda::DeviceList(next_address<std::int64_t>(), 2);

  const Rope rope = Rope::create({.dim = 128}).value();
  const cuda::DevicePositions positions = cuda::DeviceList(next_address<std::int64_t>(), 2);
  const detail::RuledRotation rotation(detail::RopeAccess::plan(rope), detail::Motion::apply, 2);
  detail::Plan plan(rotation);
  gpu::Step step;
  Status status = detail::add_qkv(plan, qkv, gpu::ListAccess::of(qkv.cache_slots));
  if (status.ok()) status = gpu::make_step(plan, {gpu::ListAccess::axes_of(positions)}, step);
  require(status.ok(), status.message());
  return step.shape;
}

template <class Size, class Get>
std::string output_of(nvrtcProgram program, Size get_size, Get get) {
  std::size_t size = 0;
  get_size(program, &size);
  std::string text(size, '\0');
  get(program, text.data());
  return text;
}

// The cubin has one section of code, and an instruction takes 16 bytes.
std::size_t instructions_in(const std::string& cubin) {
  const auto* const bytes = reinterpret_cast<const std::byte*>(cubin.data());
  const auto header = detail::read_as<Elf64_Ehdr>(bytes);
  std::size_t count = 0;
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const auto section = detail::read_as<Elf64_Shdr>(bytes + header.e_shoff + index * header.e_shentsize);
    if ((section.sh_flags & SHF_EXECINSTR) != 0) count += section.sh_size / 16;
  }
  return count;
}

struct Cost {
  std::size_t registers;
  std::size_t instructions;
};

Cost compile(const std::string& name, const std::string& architecture) {
  const std::string target = "--gpu-architecture=sm_" + architecture;
  const char* const options[] = {target.c_str(), "-std=c++20", "-I" POSENC_INCLUDE, "--ptxas-options=-v", "--no-cache"};
  nvrtcProgram program = nullptr;
  nvrtcCreateProgram(&program, "#include \"posenc/cuda/detail/kernel.cuh\"", "layer.cu", 0, nullptr, nullptr);
  nvrtcAddNameExpression(program, name.c_str());
  const nvrtcResult result = nvrtcCompileProgram(program, 5, options);
  const std::string log = output_of(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog);
  require(result == NVRTC_SUCCESS && log.find("warning") == std::string::npos, log);
  std::printf("%s\n%s\n", log.c_str(), output_of(program, nvrtcGetPTXSize, nvrtcGetPTX).c_str());
  const Cost cost{std::stoul(log.substr(log.find("Used ") + 5)),
                  instructions_in(output_of(program, nvrtcGetCUBINSize, nvrtcGetCUBIN))};
  nvrtcDestroyProgram(&program);
  return cost;
}

void check(const std::string& layer, const std::string& architecture) {
  const gpu::KernelShape shape = shape_of(layer);
  std::set<std::size_t> chosen;
  for (const gpu::LaunchShape& launch : gpu::launch_shapes)
    chosen.insert(gpu::choose_launch_shape(shape, launch.most_tokens));
  for (const std::size_t index : chosen) {
    const gpu::LaunchShape& launch = gpu::launch_shapes[index];
    const Cost cost = compile(gpu::fixed_kernel_name(shape, launch), architecture);
    std::fprintf(stderr, "%u couples of %u heads: %zu registers, %zu instructions\n", launch.width, launch.heads,
                 cost.registers, cost.instructions);
    if (layer != "qwen3" || architecture != "90" || launch.heads != 1 || launch.width == 4) continue;
    const Cost budget = launch.width == 2 ? Cost{33, 670} : Cost{68, 1330};
    require(cost.registers <= budget.registers && cost.instructions <= budget.instructions, "that is over the budget");
  }
}

}  // namespace
}  // namespace posenc::testing

int main(int count, char** arguments) {
  posenc::testing::require(count == 3, "usage: fixed_kernels LAYER ARCHITECTURE");
  posenc::testing::check(arguments[1], arguments[2]);
}

// The fused call, with angles from a Rope or from a table.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "exact_layer.hpp"
#include "fixture.hpp"
#include "layer.hpp"

namespace posenc::testing {
namespace {

// Normalised values reach 4 and weights 2, so this is about four of a float's steps.
constexpr double norm_bound = 2e-6;

std::vector<LayerCase> all_layers() {
  std::vector<LayerCase> layers = model_layers();
  for (const LayerCase& layer : unusual_layers()) layers.push_back(layer);
  return layers;
}

// Without a norm, every byte; with one, every value, to the bound and a rounding the other way.
void expect_as_on_cpu(const LayerCase& layer, const MirroredLayer& memory) {
  const PartCase* const cases[] = {&layer.q, &layer.k, &layer.v};
  for (std::size_t index = 0; index < 3; ++index) {
    const MirroredLayer::Part& part = memory.parts[index];
    const auto compare = [&](const auto* array, Format format) {
      const bool exact = !cases[index]->norm && !(layer.v_is_k && layer.k.norm);
      EXPECT_TRUE(exact ? array->memory.is_same_on_both() : is_near_on_both(array->memory, format, norm_bound))
          << "part " << index;
    };
    if (part.heads != nullptr) compare(part.heads, layer.format);
    if (part.cache != nullptr) compare(part.cache, part.cache->cpu.format);
    if (part.destination != nullptr) compare(part.destination, part.destination->cpu.format);
  }
}

void expect_exact(const LayerCase& layer, const MirroredLayer& memory, const Rope& rope, const Lists& positions,
                  const Numbers& slot_list, std::int64_t token) {
  const PartCase* const cases[] = {&layer.q, &layer.k, &layer.v};
  const std::int64_t slot = slot_list[static_cast<std::size_t>(token)];
  for (std::size_t index = 0; index < 3; ++index) {
    const MirroredLayer::Part& part = memory.parts[index];
    if (part.heads == nullptr) continue;
    const Exact exact =
        exact_result(*cases[index], part, index < 2 && rope.dim() > 0 ? &rope : nullptr, positions, token);
    const auto check = [&](const auto& array, std::int64_t row) {
      EXPECT_TRUE(
          is_rounded(last_head(array, array.memory.download(), row), exact, cases[index]->norm ? norm_bound : 1e-6))
          << "part " << index << " of token " << token;
    };
    if (part.cache != nullptr && slot >= 0) check(*part.cache, slot);
    if (part.destination != nullptr) check(*part.destination, token);
    if (index < 2 && part.destination == nullptr && !cases[index]->cache_only) check(*part.heads, token);
  }
}

class Fused : public EveryShape {};

INSTANTIATE_TEST_SUITE_P(On, Fused, every_shape(), name_of_shape);

TEST_P(Fused, EveryLayerMatchesTheCpuAndItsDefinition) {
  for (const LayerCase& layer : all_layers()) {
    SCOPED_TRACE(layer.name);
    const Ropes ropes = ropes_of(layer);
    const Lists positions = Lists::anywhere(tokens, static_cast<std::size_t>(layer.axes.count));
    const Lists slot_list = scattered_slots();
    const MirroredLayer memory(layer, tokens);
    ASSERT_TRUE(succeeds(cpu_apply(ropes.cpu, positions.cpu(), memory.cpu, slot_list.axes()[0])));
    ASSERT_TRUE(succeeds(
        run([&](const Queue& on) { return gpu_apply(ropes.gpu, positions.gpu(), memory.gpu, slot_list.list(), on); })));
    expect_as_on_cpu(layer, memory);
    for (const std::int64_t token : {std::int64_t{0}, std::int64_t{2}, tokens - 1}) {
      expect_exact(layer, memory, ropes.cpu, positions, slot_list.axes()[0], token);
    }
  }
}

// Misaligned, a token takes the loop, and so shows that the loop has the wide path's sums.
TEST_P(Fused, ATokenHasTheSameBitsInAnyBatchAndAtAnyAlignment) {
  constexpr std::int64_t few = 3;
  for (LayerCase layer : model_layers()) {
    SCOPED_TRACE(layer.name);
    if (!layer.q.norm && !layer.k.norm) continue;
    if (tokens < 65 && layer.k.dim <= 256)
      layer.format = Format::f32;  // It hides no last bit, but is never eight wide.
    layer.k.cache_only = false;
    const Ropes ropes = ropes_of(layer);
    const MirroredLayer batch(layer, tokens);
    const MirroredLayer alone(layer, few, 1);
    ASSERT_TRUE(succeeds(
        run([&](const Queue& on) { return gpu_apply(ropes.gpu, Range{9, tokens}, batch.gpu, Range{0, tokens}, on); })));
    ASSERT_TRUE(succeeds(
        run([&](const Queue& on) { return gpu_apply(ropes.gpu, Range{9, few}, alone.gpu, Range{0, few}, on); })));
    for (const int index : {0, 1}) {
      const MirroredHeads* const heads = alone.parts[index].heads;
      if (heads == nullptr) continue;
      const Bytes expected = heads->memory.download();
      EXPECT_TRUE(std::equal(expected.begin(), expected.begin() + std::ssize(heads->original),
                             batch.parts[index].heads->memory.download().begin()))
          << "part " << index;
    }
  }
}

TEST_P(Fused, PaddingIsSkippedButABadTokenIsReported) {
  const LayerCase layer = model_layers()[1];
  const Ropes ropes = ropes_of(layer);
  const cuda::ErrorFlag flag = cuda::ErrorFlag::create().value();
  queue.flag = &flag;
  for (const std::int64_t slot : {std::int64_t{-1}, std::int64_t{0}, 2 * tokens}) {
    // All but the last token are good, so the CPU is given only those.
    Numbers positions(static_cast<std::size_t>(tokens), 7);
    Numbers slot_list = scattered_slots().axes()[0];
    const MirroredLayer memory(layer, tokens);
    AnyQkv fewer = memory.cpu;
    for (detail::View& heads : fewer.heads) --heads.tokens;
    Cache destination = memory.parts[0].destination->cpu;
    --destination.page_size;
    fewer.parts[0].destination = destination;
    const auto good = static_cast<std::size_t>(tokens - 1);
    ASSERT_TRUE(
        succeeds(cpu_apply(ropes.cpu, std::span(positions).first(good), fewer, std::span(slot_list).first(good))));

    positions.back() = slot > 0 ? 7 : INT64_MAX;
    slot_list.back() = slot;
    const Lists lists({positions, slot_list});
    ASSERT_TRUE(succeeds(
        run([&](const Queue& on) { return gpu_apply(ropes.gpu, lists.list(0), memory.gpu, lists.list(1), on); })));
    expect_as_on_cpu(layer, memory);
    const Status found = flag.check(queue.stream);
    EXPECT_TRUE(slot < 0 ? succeeds(found) : refused(found, {slot == 0 ? "position" : "slot"}));
  }
}

TEST_P(Fused, ATableIsFilledAndThenRead) {
  const Axes three = mrope_interleaved({12, 10, 10}).value();
  std::size_t turn = GetParam();
  for (const Axes& axes : {Axes(), Axes(), three}) {
    for (const Pairing pairing : pairings) {
      const Format format = element_formats[++turn % 3];
      SCOPED_TRACE(describe(format, pairing));
      const LayerCase layer = model_layers()[1];
      const Ropes ropes(64, {pairing}, axes);
      const Lists made = Lists::anywhere(tokens);
      const MirroredHeads table(format, {tokens, 1, 64, 80}, turn == 5 ? 1 : 0);
      ASSERT_TRUE(succeeds(cpu_export_table(ropes.cpu, made.cpu(), table.cpu)));
      ASSERT_TRUE(
          succeeds(run([&](const Queue& on) { return gpu_export_table(ropes.gpu, made.gpu(), table.gpu, on); })));
      ASSERT_TRUE(table.memory.is_same_on_both());

      const Lists rows = axes.count == 1 ? repeated({{tokens - 1, 0, 3}}) : repeated({{0, 1}, {tokens - 1, 2, 5}, {4}});
      const cuda::DevicePositions device_rows = rows.gpu();
      const bool row_for_each_token = axes.count == 1 && turn % 4 < 2;
      const Lists slot_list = scattered_slots();
      const MirroredLayer memory(layer, tokens);
      ASSERT_TRUE(succeeds(cpu_rotate(table.cpu, row_for_each_token ? Range{0, tokens} : rows.cpu(), ropes.cpu,
                                      memory.cpu, slot_list.axes()[0])));
      ASSERT_TRUE(succeeds(run([&](const Queue& on) {
        return gpu_rotate(table.gpu, row_for_each_token ? nullptr : &device_rows, ropes.cpu, memory.gpu,
                          slot_list.list(), on);
      })));
      expect_as_on_cpu(layer, memory);
      if (row_for_each_token && format == Format::f32)
        expect_exact(layer, memory, ropes.cpu, made, slot_list.axes()[0], tokens - 1);
    }
  }
}

TEST_P(Fused, APositionThatIsNoRowOfTheTableIsReported) {
  const LayerCase layer = model_layers()[0];
  const Ropes ropes = ropes_of(layer);
  const MirroredHeads table(Format::f32, {4, 1, 128});
  const MirroredLayer memory(layer, tokens);
  const cuda::ErrorFlag flag = cuda::ErrorFlag::create().value();
  const Lists rows = repeated({{-1, 4, std::int64_t{1} << 32}});
  const auto rotate = [&](const cuda::DevicePositions& positions) {
    return run([&](const Queue& on) {
      return gpu_rotate(table.gpu, &positions, ropes.cpu, memory.gpu, Range{0, tokens}, {on.stream, &flag});
    });
  };
  ASSERT_TRUE(succeeds(rotate(rows.gpu())));
  EXPECT_TRUE(refused(flag.check(queue.stream), {"not a row of the table"}));
  EXPECT_TRUE(refused(rotate(Range{0, tokens}), {"not all rows of the table"}));
  EXPECT_TRUE(refused(rotate({rows.list(), rows.list()}), {"2 coordinates"}));
  for (const MirroredHeads& array : memory.arrays) EXPECT_TRUE(array.memory.is_same_on_both());
  for (const MirroredCache& cache : memory.caches) EXPECT_TRUE(cache.memory.is_same_on_both());
}

}  // namespace
}  // namespace posenc::testing

// Truncated and damaged files are refused with the cause, and never end the process.
#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <string>

#include "gguf/common.hpp"
#include "support/expect.hpp"

namespace posenc::testing {
namespace {

using namespace gguf_bytes;  // NOLINT(google-build-using-namespace)

Result<ModelPositions> read_bytes(const std::string& content) {
  return read_gguf_file(write_file("damaged.gguf", content));
}

// Its last tensor fills its padding, so every byte is needed.
std::string sound_file() {
  const TinyGguf tiny{"qwen2vl",
                      {{"rope.scaling.type", "yarn"},
                       {"rope.scaling.factor", 4.0},
                       {"rope.dimension_sections", std::vector{4, 6, 6, 0}},
                       {"/general.alignment", 32}},
                      {llama3_divisors(32, 1e4), {"output.weight", std::vector<float>(8), {4, 2}}}};
  return tiny.bytes();
}

TEST(Damage, EveryTruncationIsRefusedAsOne) {
  const std::string whole = sound_file();
  ASSERT_TRUE(succeeds(read_bytes(whole)));
  EXPECT_TRUE(refused(read_bytes(""), {"empty"}));
  for (std::size_t size = 1; size < whole.size(); ++size) {
    ASSERT_TRUE(refused(read_bytes(whole.substr(0, size)), {"damaged.gguf: it is truncated"})) << size;
  }
}

TEST(Damage, AnyChangedByteGivesAModelOrACause) {
  const std::string whole = sound_file();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    for (const char value : {'\x00', '\x09', '\xff'}) {
      std::string changed = whole;
      changed[at] = value;
      const Result<ModelPositions> model = read_bytes(changed);
      ASSERT_TRUE(model.ok() ? !model.value().layers.empty() : !model.message().ends_with(": ")) << at;
    }
  }
}

TEST(Damage, BadNamesAlignmentsAndAxesAreRefused) {
  const std::string f32 = u32(f32_type) + u32(32);
  EXPECT_TRUE(refused(read_bytes(header(0, 1) + text("") + f32), {"key 0 has a name of 0 bytes"}));
  EXPECT_TRUE(refused(read_bytes(header(0, 1) + text("general.alignment") + f32), {"general.alignment", "u32"}));
  EXPECT_TRUE(refused(read_bytes(header(0, 1) + text(std::string("general.alignment\0x", 19)) + f32), {"null byte"}));
  EXPECT_TRUE(refused(read_bytes(header(0, 1) + text("general.alignment") + u32(list_type) + u32(u32_type) + u64(0)),
                      {"general.alignment", "u32"}));
  EXPECT_TRUE(refused(read_bytes(header(1, 0) + text("t") + u32(2) + u64(4) + u64(~0ULL) + u32(0) + u64(0)),
                      {"tensor \"t\" has an axis of length -1"}));
}

TEST(Damage, OtherFilesAreNamedForWhatTheyAre) {
  EXPECT_TRUE(refused(read_bytes("version https://git-lfs.github.com/spec/v1\n"), {"not a GGUF file", "git-lfs"}));
  EXPECT_TRUE(refused(read_bytes("GGUF" + u32(1) + u64(0)), {"version 1"}));
  EXPECT_TRUE(refused(read_bytes("GGUF" + u32(3 << 24) + u64(0)), {"byte order"}));
  EXPECT_TRUE(refused(read_bytes(header(0, 1) + text("k") + u32(99)), {"\"k\"", "type 99"}));
  const std::string alignment = text("general.alignment") + u32(u32_type);
  EXPECT_TRUE(refused(read_bytes(header(0, 1) + alignment + u32(0)), {"is 0, not a power of two"}));
  const std::string key = text("k") + u32(u32_type) + u32(1);
  EXPECT_TRUE(refused(read_bytes(header(0, 2) + key + key), {"comes twice"}));
  EXPECT_TRUE(refused(read_gguf_file(scratch_file("absent.gguf")), {"absent.gguf: No such file"}));
  EXPECT_TRUE(refused(read_gguf_file(scratch_file("")), {"not a regular file"}));
}

TEST(Damage, ListsOfListsAndRepeatedTensorsAreRefused) {
  EXPECT_TRUE(
      refused(read_bytes(header(0, 1) + text("k") + u32(list_type) + u32(list_type) + u64(0)), {"within a list"}));
  const GgufTensor tensor{"t", {1}};
  EXPECT_TRUE(refused(TinyGguf{"llama", {}, {tensor, tensor}}.read(), {"\"t\" comes twice"}));
  const std::string huge = text("t") + u32(2) + u64(std::uint64_t{1} << 40) + u64(std::uint64_t{1} << 40);
  EXPECT_TRUE(refused(read_bytes(header(1, 0) + huge), {"axis of length 1099511627776"}));
}

// Ollama's gpt-oss has weights of type 4, which ggml has withdrawn, and forks of ggml number theirs from 100.
TEST(Damage, WeightsOfAnUnknownTypeAreNoFault) {
  EXPECT_TRUE(succeeds(TinyGguf{"llama", {}, {{"a", {1}, {64}, 4}, {"b", {1}, {256}, 144}}}.read()));
  EXPECT_TRUE(refused(TinyGguf{"llama", {}, {{"a", {1}, {64}, 2}}}.read(), {"truncated", "\"a\""}));
}

TEST(Damage, NamesAndStringsHaveLimits) {
  std::string keys = header(0, 65);
  for (int key = 0; key < 64; ++key)
    keys += text(std::string(32768, static_cast<char>('0' + key))) + u32(u32_type) + u32(1);
  EXPECT_TRUE(refused(read_bytes(keys), {"truncated", "key 64"}));
  EXPECT_TRUE(refused(read_bytes(keys + text("k")), {"2 MiB"}));
  const std::string list = header(0, 1) + text("k") + u32(list_type) + u32(text_type);
  EXPECT_TRUE(refused(read_bytes(list + u64(8'000'000)), {"truncated"}));
  EXPECT_TRUE(refused(read_bytes(list + u64(8'000'001)), {"8 million strings"}));
}

TEST(Damage, HugeCountsAreRefusedWithoutReadingOn) {
  EXPECT_TRUE(refused(read_bytes(header(0, 32769)), {"32769 keys", "32768"}));
  EXPECT_TRUE(refused(read_bytes(header(32769, 0)), {"32769 tensors", "32768"}));
  EXPECT_TRUE(refused(read_bytes(header(32768, 32768)), {"truncated"}));
  const std::string list = header(0, 1) + text("k") + u32(list_type) + u32(u64_type);
  EXPECT_TRUE(refused(read_bytes(list + u64(std::uint64_t{1} << 61)), {"truncated", "\"k\""}));
  EXPECT_TRUE(refused(read_bytes(list + u64(1 << 25)), {"truncated"}));
  std::filesystem::resize_file(scratch_file("damaged.gguf"), 1 << 29);
  EXPECT_TRUE(refused(read_gguf_file(scratch_file("damaged.gguf")), {"256 MiB"}));
}

}  // namespace
}  // namespace posenc::testing

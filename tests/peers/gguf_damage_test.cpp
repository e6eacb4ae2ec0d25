// Truncated and damaged files are refused with the cause, and never end the process.
#include <gtest/gtest.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "support/expect.hpp"
#include "tiny_gguf.hpp"

namespace posenc::testing {
namespace {

template <class Number>
std::string bytes(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}
std::string u32(std::uint32_t number) { return bytes(number); }
std::string u64(std::uint64_t number) { return bytes(number); }
std::string text(const std::string& letters) { return u64(letters.size()) + letters; }
std::string header(std::uint64_t tensors, std::uint64_t keys) { return "GGUF" + u32(3) + u64(tensors) + u64(keys); }

Result<ModelPositions> read(const std::string& content) {
  const std::filesystem::path path = scratch_file("damaged.gguf");
  std::filesystem::remove(path);  // Quicker than truncating it, which some file systems follow with a flush.
  std::ofstream(path, std::ios::binary) << content;
  return read_gguf_file(path);
}

// Its last tensor fills its padding, so every byte is needed.
std::string sound_file() {
  const TinyGguf tiny{"qwen2vl",
                      {{"rope.scaling.type", "yarn"},
                       {"rope.scaling.factor", 4.0},
                       {"rope.dimension_sections", std::vector{4, 6, 6, 0}},
                       {"/general.alignment", 32}},
                      {llama3_divisors(32, 1e4), {"output.weight", std::vector<float>(8), {4, 2}}}};
  std::ifstream stream(tiny.write(), std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

TEST(Damage, EveryTruncationIsRefusedAsOne) {
  const std::string whole = sound_file();
  ASSERT_TRUE(succeeds(read(whole)));
  EXPECT_TRUE(refused(read(""), {"empty"}));
  for (std::size_t size = 1; size < whole.size(); ++size) {
    ASSERT_TRUE(refused(read(whole.substr(0, size)), {"damaged.gguf: it is truncated"})) << size;
  }
}

TEST(Damage, AnyChangedByteGivesAModelOrACause) {
  ggml_log_set([](ggml_log_level /*level*/, const char* /*text*/, void* /*unused*/) {}, nullptr);
  const std::string whole = sound_file();
  for (std::size_t at = 0; at < whole.size(); ++at) {
    for (const char value : {'\x00', '\x09', '\xff'}) {
      std::string changed = whole;
      changed[at] = value;
      const Result<ModelPositions> model = read(changed);
      ASSERT_TRUE(model.ok() ? !model.value().layers.empty() : !model.message().ends_with(": ")) << at;
    }
  }
}

// Each of these ends a process that hands it to gguf_init_from_file in ggml 0.12.
TEST(Damage, WhatWouldStopGgmlIsRefusedFirst) {
  const std::string f32 = u32(GGUF_TYPE_FLOAT32) + u32(32);
  EXPECT_TRUE(refused(read(header(0, 1) + text("") + f32), {"key 0 has a name of 0 bytes"}));
  EXPECT_TRUE(refused(read(header(0, 1) + text("general.alignment") + f32), {"general.alignment", "u32"}));
  EXPECT_TRUE(refused(read(header(0, 1) + text(std::string("general.alignment\0x", 19)) + f32), {"null byte"}));
  EXPECT_TRUE(
      refused(read(header(0, 1) + text("general.alignment") + u32(GGUF_TYPE_ARRAY) + u32(GGUF_TYPE_UINT32) + u64(0)),
              {"general.alignment", "u32"}));
  EXPECT_TRUE(refused(read(header(1, 0) + text("t") + u32(2) + u64(4) + u64(~0ULL) + u32(GGML_TYPE_F32) + u64(0)),
                      {"tensor \"t\" has an axis of length -1"}));
}

TEST(Damage, OtherFilesAreNamedForWhatTheyAre) {
  EXPECT_TRUE(refused(read("version https://git-lfs.github.com/spec/v1\n"), {"not a GGUF file", "git-lfs"}));
  EXPECT_TRUE(refused(read("GGUF" + u32(1) + u64(0)), {"version 1"}));
  EXPECT_TRUE(refused(read("GGUF" + u32(3 << 24) + u64(0)), {"byte order"}));
  EXPECT_TRUE(refused(read(header(0, 1) + text("k") + u32(99)), {"\"k\"", "type 99"}));
  const std::string alignment = text("general.alignment") + u32(GGUF_TYPE_UINT32);
  EXPECT_TRUE(refused(read(header(0, 1) + alignment + u32(0)), {"is 0, not a power of two"}));
  const std::string key = text("k") + u32(GGUF_TYPE_UINT32) + u32(1);
  EXPECT_TRUE(refused(read(header(0, 2) + key + key), {"comes twice"}));
  EXPECT_TRUE(refused(read_gguf_file(scratch_file("absent.gguf")), {"absent.gguf: No such file"}));
  EXPECT_TRUE(refused(read_gguf_file(scratch_file("")), {"not a regular file"}));
}

TEST(Damage, NamesAndStringsHaveLimits) {
  std::string keys = header(0, 65);
  for (int key = 0; key < 64; ++key)
    keys += text(std::string(32768, static_cast<char>('0' + key))) + u32(GGUF_TYPE_UINT32) + u32(1);
  EXPECT_TRUE(refused(read(keys), {"truncated", "key 64"}));
  EXPECT_TRUE(refused(read(keys + text("k")), {"2 MiB"}));
  const std::string list = header(0, 1) + text("k") + u32(GGUF_TYPE_ARRAY) + u32(GGUF_TYPE_STRING);
  EXPECT_TRUE(refused(read(list + u64(8'000'000)), {"truncated"}));
  EXPECT_TRUE(refused(read(list + u64(8'000'001)), {"8 million strings"}));
}

TEST(Damage, HugeCountsAreRefusedWithoutReadingOn) {
  EXPECT_TRUE(refused(read(header(0, 32769)), {"32769 keys", "32768"}));
  EXPECT_TRUE(refused(read(header(32769, 0)), {"32769 tensors", "32768"}));
  EXPECT_TRUE(refused(read(header(32768, 32768)), {"truncated"}));
  const std::string list = header(0, 1) + text("k") + u32(GGUF_TYPE_ARRAY) + u32(GGUF_TYPE_UINT64);
  EXPECT_TRUE(refused(read(list + u64(std::uint64_t{1} << 61)), {"truncated", "\"k\""}));
  EXPECT_TRUE(refused(read(list + u64(1 << 25)), {"truncated"}));
  std::filesystem::resize_file(scratch_file("damaged.gguf"), 1 << 29);
  EXPECT_TRUE(refused(read_gguf_file(scratch_file("damaged.gguf")), {"256 MiB"}));
}

}  // namespace
}  // namespace posenc::testing

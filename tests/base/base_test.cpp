#include <rapidcheck.h>

#include <unistd.h>
#include <cmath>

#include "base/cache.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/toml.hpp"
#include "base/unicode.hpp"
#include "support/support.hpp"

namespace workbench {
namespace {

TEST(Text, NumbersAreWholeOrRefused) {
  EXPECT_EQ(parse_signed("-9223372036854775808"), INT64_MIN);
  EXPECT_EQ(parse_unsigned("0xFFffFFffFFffFFff"), UINT64_MAX);
  for (const char* text : {"", "-", "1 ", "1x", "0x", "--1", "9223372036854775808"})
    EXPECT_FALSE(parse_signed(text)) << text;
}

TEST(Files, TextIsNormalised) {
  using namespace std::literals;
  EXPECT_EQ(normalize_text(bytes_of("\xef\xbb\xbfx\r\ny\rz")), "x\ny\nz");
  EXPECT_EQ(normalize_text(bytes_of("\xff\xfe\xe9\0\r\0\n\0\x3d\xd8\0\xde"sv)), "é\n😀");
}

TEST(Files, WritingGoesThroughALink) {
  write_file("real", "old");
  fs::create_symlink("real", "link");
  write_file("link", "new");
  EXPECT_EQ(read_text("real"), "new");
}

TEST(Cache, ADamagedEntryIsAMiss) {
  cache_put("test", "key", bytes_of("value"));
  EXPECT_EQ(text_of(cache_get("test", "key").value()), "value");
  Bytes entry = read_file(cache_folder() / "workbench-entries/test/key");
  entry[0] ^= 1;
  write_file(cache_folder() / "workbench-entries/test/key", entry);
  EXPECT_FALSE(cache_get("test", "key"));
}

TEST(Json, IsWrittenAsPythonWritesIt) {
  const Json value = Json::object(
      {{"é\n\x7f\\uABCD", std::vector{1.0, 1e-7}}, {"none", NAN}, {"empty", Json::array()}});
  EXPECT_EQ(value.dump_line(),
            R"({"\u00e9\n\u007f\\uABCD": [1.0, 1e-07], "none": null, "empty": []})");
}

TEST(Json, WhateverIsWrittenParsesToItself) {
  EXPECT_TRUE(rc::check([](const std::string& text, double number, std::int64_t integer) {
    const std::string written =
        Json::object({{text, number}, {"list", Json().push(text).push(integer)}}).dump();
    RC_ASSERT(parse_json(written, "test").dump() == written);
  }));
}

TEST(Json, DeepNestingIsRefused) {
  const std::string deep = std::string(100000, '[') + std::string(100000, ']');
  EXPECT_CONTAINS(test::error_of([&] { parse_json(deep, "deep.json"); }), "nested more than 200");
}

TEST(Process, ArgumentsStayText) {
  EXPECT_EQ(run_process({{"printf", "%s", "$HOME; *"}}).out, "$HOME; *");
}

TEST(Process, ATimeOutIsNoSuccess) {
  const ProcessResult result =
      run_process({.arguments = {"sh", "-c", "sleep 400 & wait"}, .timeout_s = 0.1});
  EXPECT_TRUE(result.timed_out);
  EXPECT_FALSE(result.ok());
}

TEST(Parallel, ThrowsTheFailureWithTheLowestIndex) {
  const auto fail_from_third = [](std::size_t i) {
    if (i >= 2) throw Error(std::to_string(i), "failed", "");
  };
  EXPECT_CONTAINS(test::error_of([&] { parallel_for(100, fail_from_third); }), "2: failed");
}

TEST(Parallel, NestedLoopsShareOnePool) {
  std::mutex mutex;
  std::set<pid_t> threads;
  std::size_t calls = 0;
  parallel_for(20, [&](std::size_t) {
    parallel_for(20, [&](std::size_t) {
      const std::lock_guard lock(mutex);
      threads.insert(gettid());
      ++calls;
    });
  });
  EXPECT_EQ(calls, 400U);
  EXPECT_LE(threads.size(), core_count());
}

TEST(Cache, AnEntryUnderAnotherKeyIsAMiss) {
  cache_put("test", "one", bytes_of("value"));
  write_file(cache_folder() / "workbench-entries/test/other",
             read_file(cache_folder() / "workbench-entries/test/one"));
  EXPECT_FALSE(cache_get("test", "other"));
}

TEST(Cache, KeepsToItsLimitAndDeletesOnlyItsOwnFiles) {
  const test::Variable folder("WORKBENCH_CACHE_DIR", "cache"), limit("WORKBENCH_CACHE_MB", "1");
  const auto key = [](int number) { return hash_hex(bytes_of(std::to_string(number))); };
  write_file("cache/test/" + key(0), "mine");
  for (int i = 0; i < 30; ++i) cache_put("test", key(i), Bytes(100'000));
  u64 total = 0;
  for (const auto& file : fs::directory_iterator("cache/workbench-entries/test"))
    total += file.file_size();
  EXPECT_LE(total, 1U << 20);
  EXPECT_GT(total, 1U << 19);
  EXPECT_FALSE(cache_get("test", key(0)));
  EXPECT_EQ(read_text("cache/test/" + key(0)), "mine");
}

TEST(Json, ReadsPythonsNanAndInfinity) {
  const Json values = parse_json("[NaN, -Infinity, 0.1]", "test");
  EXPECT_TRUE(std::isnan(values[0].number()));
  EXPECT_EQ(values[1].number(), -INFINITY);
  EXPECT_EQ(values[2].number(), 0.1);
}

TEST(Json, ChangingACopyLeavesTheOriginal) {
  const Json original = parse_json(R"({"a": [1]})", "test");
  Json part = original["a"], whole = original;
  part.push(2);
  whole.set("a", part);
  EXPECT_EQ(original.dump_line(), R"({"a": [1]})");
  EXPECT_EQ(whole.dump_line(), R"({"a": [1, 2]})");
}

TEST(Unicode, PrintableTextHasNoControlsAndNothingThatXmlForbids) {
  EXPECT_EQ(printable("é\x1b[\u009b\uffff\xff!"), "é [ \ufffd\ufffd!");
  EXPECT_TRUE(rc::check([](const std::string& text) {
    RC_ASSERT(printable(printable(text)) == valid_utf8(printable(text)));
  }));
}

TEST(Toml, OnlyTheDotsOfAKeyCountAgainstItsLimit) {
  std::string dots = "a";
  for (int i = 0; i < 200; ++i) dots += ".a";
  const auto error = [](const std::string& text) {
    return test::error_of([&] { parse_toml(text, "t"); });
  };
  for (const std::string quote : {"'", "\"", "'''", "\"\"\""}) {
    const std::string text =
        "# it's\nx = " + quote + (quote.size() > 1 ? "\n" : "") + dots + quote + "\n";
    EXPECT_EQ(error(text), "no error");
    EXPECT_CONTAINS(error(text + dots + " = 1"), "more than 100 parts");
  }
}

}  // namespace
}  // namespace workbench

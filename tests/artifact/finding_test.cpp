#include <fmt/core.h>

#include "artifact/causes.hpp"
#include "artifact/finding_json.hpp"
#include "artifact/read_record.hpp"
#include "artifact/write.hpp"
#include "support/support.hpp"

namespace workbench::artifact {
namespace {

using Kind = Finding::Kind;

Json stored(const Record& record) { return to_json(Run{.records = {record}}); }

const Finding race = {.kind = Kind::race,
                      .site = Site{"LDS R3, [R2]", 0x1a0, 33, {"new.cu", 12, "s[t] += s[t + 32];"}},
                      .other = Site{"STS [R2], R3", 0, 0, {"sum.cuh", 3, "s[t] = x;"}}};

TEST(Finding, IsStoredFlat) {
  EXPECT_EQ(stored({.finding = race})["finding"].dump_line(),
            R"({"kind": "race", "file": "new.cu", "line": 12, "text": "s[t] += s[t + 32];", )"
            R"("instruction": "LDS R3, [R2]", "offset": 416, "thread": 33, "other": )"
            R"({"file": "sum.cuh", "line": 3, "text": "s[t] = x;", "instruction": "STS [R2], R3", )"
            R"("offset": 0, "thread": 0}})");
  EXPECT_EQ(to_json(Finding{.kind = Kind::build, .source = {"k.cu", 2}}).dump_line(),
            R"({"kind": "build", "file": "k.cu", "line": 2})");
}

TEST(Finding, TheKernelsFirstLineIsNotPassedOffAsAnInstructions) {
  const Json json = to_json(Finding{Kind::trap, Site{"BPT", 16}, {}, {"k.ptx", 5}});
  EXPECT_FALSE(json.has("line"));
  EXPECT_EQ(json["kernel_start"]["line"].integer(), 5);
}

TEST(Finding, EveryKindAndFieldComesBack) {
  for (int kind = 0; kind <= static_cast<int>(Kind::not_run); ++kind) {
    Record record = {.kernel = "k",
                     .mismatch = Mismatch{1, 2, u64{1} << 40, 4, "5", "6", "7"},
                     .finding = race,
                     .mended = Finding{.kind = Kind::timeout, .source = {"old.cu", 1, "void k"}},
                     .evidence = Evidence{31, kind % 2 == 0 ? std::optional(0.0) : std::nullopt}};
    record.finding->kind = static_cast<Kind>(kind);
    record.finding->source = {"new.cu", 2, "void k"};
    const Record back = entry_from_json(parse_json(stored(record).dump(), "k.json")).record;
    ASSERT_TRUE(back.finding);
    EXPECT_EQ(back.finding->kind, record.finding->kind);
    Json before, after;
    write_findings(record, before);
    write_findings(back, after);
    EXPECT_EQ(after.dump(), before.dump());
  }
}

TEST(Finding, OlderLaterAndDamagedFilesOpen) {
  const auto again = [](const char* text) {
    Json json = Json::object();
    write_findings(entry_from_json(parse_json(text, "k.json")).record, json);
    return json.dump_line();
  };
  EXPECT_EQ(again(R"({"kernel": "k", "verdict": "WRONG"})"), "{}");
  EXPECT_EQ(again(R"({"finding": {"kind": "gremlin", "more": 1}})"),
            R"({"finding": {"kind": "gremlin"}})");
  EXPECT_EQ(again(R"({"finding": {"kind": "race", "line": -1, "offset": "x"}, "mended": 3})"),
            R"({"finding": {"kind": "race"}})");
}

Record failed(std::string name, Kind kind, std::string reason, const char* instruction = nullptr) {
  Record record = {.kernel = std::move(name),
                   .source = "kernels/k.ptx",
                   .verdict = Verdict::crash,
                   .reason = std::move(reason),
                   .finding = Finding{kind}};
  if (instruction != nullptr) record.finding->site = Site{instruction};
  return record;
}

TEST(Causes, AreRankedAndIgnoreNamesAndNumbers) {
  std::vector<Record> records = {
      failed("a", Kind::out_of_bounds, "", "STG.E [R2], R1"),
      failed("b", Kind::out_of_bounds, "", "@!P0 LDG.E.64 R2, [R4]"),
      failed("c", Kind::out_of_bounds, "", "LDG.E R7, [R8]"),
      failed("d", Kind::build, "openptxas failed: KeyError: '%r12' (isel.py:10)"),
      failed("e", Kind::build, "openptxas failed: KeyError: '%fd3' (isel.py:877)"),
      failed("f", Kind::build, "openptxas failed: KeyError: 'x' (isel.py:5)"),
      failed("g", Kind::build, "nvcc exited with 1: g.cu(1): warning: w\ng.cu(2): error: no \"x\""),
      failed("h", Kind::build, "nvcc exited with 1: h.cu(9): error: no \"y\"\n  y = 1;"),
      failed("i", Kind::mismatch, "element 3 differs"),
      {.kernel = "skipped", .finding = Finding{Kind::undecided}}};
  records[2].candidate = Side{.sass_non_nop = 9};
  std::string text;
  for (const Cause& cause : causes_of(records))
    text += fmt::format("{} {} [{}] {}\n", cause.records.size(), cause.kind, cause.detail,
                        cause.example->kernel);
  EXPECT_EQ(text,
            "3 build [openptxas failed: KeyError: … (isel.py:N)] d\n"
            "2 out_of_bounds [LDG] c\n"
            "2 build [no …] g\n"
            "1 out_of_bounds [STG] a\n"
            "1 mismatch [] i\n");
  EXPECT_EQ(to_json(artifact::Run{.records = records})["causes"][1].dump_line(),
            R"({"kind": "out_of_bounds", "detail": "LDG", "count": 2, "example": "c", )"
            R"("kernels": ["b", "c"]})");
}

}  // namespace
}  // namespace workbench::artifact

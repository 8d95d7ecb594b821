#include "ptx/parse.hpp"

#include <rapidcheck.h>

#include "fuzz_target.hpp"
#include "ptx/print.hpp"
#include "ptx/text.hpp"
#include "support/support.hpp"

namespace workbench::ptx {
namespace {

using Names = std::vector<std::string>;
using Kind = Operand::Kind;

template <typename Content>
std::vector<Content> all_in(const Function& function) {
  std::vector<Content> found;
  for (const Statement& statement : function.body)
    if (const auto* content = std::get_if<Content>(&statement.content)) found.push_back(*content);
  return found;
}

void exercise(std::string_view text) { LLVMFuzzerTestOneInput(bytes_of(text).data(), text.size()); }

TEST(Parse, GivesTypedOperandsAndLines) {
  const Module module = parse(R"(/* two
    lines */ .visible.entry k(.param .u64 .ptr .global out) .pragma "nounroll"; {
    .reg .b32 %r<4>; .reg .pred p;
    @!p st.global.L2::cache_hint.v2.f32 [%r1+-8], {0f3F800000, %tid.y}, 0x10;
  })",
                              "k.ptx");
  const Function& kernel = *module.find_function("k");
  EXPECT_EQ(module.items.at(0).line, 2);
  EXPECT_EQ(kernel.parameters.at(0).pointee->space, Space::global);
  EXPECT_EQ(kernel.body.back().line, 4);

  const Instruction store = all_in<Instruction>(kernel).at(0);
  EXPECT_TRUE(store.action() == Action::store && !store.has_result() && store.guard->is_negated);
  EXPECT_TRUE(store.types[0] == Type::f32 && store.spaces[0] == Space::global);
  EXPECT_TRUE(store.has(".v2") && !store.has(".L2"));
  const Operand& base = store.operands.at(0).parts.at(0);
  EXPECT_EQ(kernel.variables.at(base.index).name, "%r1");
  EXPECT_EQ(static_cast<s64>(base.value), -8);
  const auto& values = store.operands.at(1).parts;
  EXPECT_TRUE(values.at(0).kind == Kind::f32 && values.at(0).value == 0x3f800000);
  EXPECT_TRUE(values.at(1).kind == Kind::special && values.at(1).selector() == ".y");
  EXPECT_EQ(store.operands.at(2).value, 16);
}

TEST(Parse, AnInnerScopeHidesANameUntilItEnds) {
  const Module module = parse(
      ".entry k() { .reg .b32 a<2>; not.b32 a1, 0; { .reg .b32 a1; not.b32 a1, a0; }"
      "not.b32 a1, a2; }",
      "k.ptx");
  const auto code = all_in<Instruction>(*module.find_function("k"));
  EXPECT_NE(code.at(0).operands[0].index, code.at(1).operands[0].index);
  EXPECT_EQ(code.at(0).operands[0].index, code.at(2).operands[0].index);
  EXPECT_EQ(code.at(2).operands[1].kind, Kind::symbol);
}

TEST(Parse, WhatIsNotKnownPassesThroughUntouched) {
  const std::string item = ".novel  {1, /* } */ 2} ;", statement = "@p frob.x  {a,b} ,[c] ;";
  const Module module = parse(item + ".entry k() {" + statement + " ret; }", "k.ptx");
  EXPECT_EQ(all_in<Instruction>(*module.find_function("k")).size(), 1);
  EXPECT_CONTAINS(print(module), item);
  EXPECT_CONTAINS(print(module), statement);
  for (const std::string cut : {".entry k() { ret;", ".global .b8 x[] = {{1}, 2;"})
    EXPECT_EQ(print(parse(cut, "cut.ptx")), cut + "\n");
}

TEST(Parse, DeepNestingDoesNotOverflowTheStack) {
  const auto nested = [](char open, char close) {
    return std::string(100'000, open) + "a" + std::string(100'000, close);
  };
  exercise(".entry k() " + nested('{', '}'));
  exercise(".entry k() { mov.b32 a, " + nested('(', ')') + "; }");
  exercise(".global .b8 x = " + nested('{', '}') + ";");
}

TEST(Parse, AnyRunOfTokensKeepsThePromises) {
  const Names pieces = {".entry k", ".func",   ".reg", ".param", ".b32", ".target", "sm_80", ".loc",
                        ".file",    ".pragma", "mov",  "call",   "bra",  "ld",      "st",    "a",
                        "%r1",      "1",       "-",    "+",      "1.5",  "/*",      "*/",    "//",
                        "\"",       "\n",      " ",    "é",      "{",    "}",       "(",     ")",
                        "[",        "]",       ",",    ";",      ":",    "@",       "!",     "|"};
  EXPECT_TRUE(rc::check([&] {
    const std::string text = join(*rc::gen::container<Names>(rc::gen::elementOf(pieces)), "");
    exercise(text);
    exercise(".entry k() {" + text + "}");
  }));
}

TEST(Parse, DamagedFilesKeepThePromises) {
  const std::string whole = read_text(test::source_path("tests/ptx/data/syntax.ptx"));
  EXPECT_TRUE(rc::check([&] {
    std::string text = whole;
    const auto place = [&] { return *rc::gen::resize(100, rc::gen::inRange<u64>(0, text.size())); };
    for (int cuts = *rc::gen::inRange(1, 8); cuts > 0; --cuts) {
      const std::string moved = text.substr(place(), *rc::gen::inRange(0, 12));
      const u64 at = place();
      text.replace(at, *rc::gen::inRange(0, 12), moved);
    }
    exercise(text);
  }));
}

TEST(Text, FindsTheTargetAndTheKernels) {
  EXPECT_EQ(target_of(".version 8.7 // .target sm_75\n.target\tcompute_120a"), (Arch{120, 'a'}));
  EXPECT_EQ(target_of(".target sm_80\n.target texmode_unified, sm_120"), Arch{120});
  EXPECT_EQ(target_of(".entry k() {}"), std::nullopt);
  EXPECT_EQ(entries_of(".visible.entry a(); /* .entry no */ .entry a() {} .entry\nb {}"),
            (Names{"a", "b"}));
}

TEST(Text, EditsLeaveLinesWhereTheyAre) {
  const std::string text = "// é\n.version 9.9\n.target sm_80, debug\n.target compute_120\n";
  EXPECT_EQ(with_ascii_comments(with_version(with_target(text, {90, 'a'}), "8.0")),
            "// ??\n.version 8.0\n.target sm_90a, debug\n.target sm_90a\n");
}

}  // namespace
}  // namespace workbench::ptx

// What the recorded proof cannot show: forms that sm_90 lacks, refusals, and shared registers.

#include <map>
#include <utility>

#include "base/files.hpp"
#include "base/random.hpp"
#include "emu/ops/op.hpp"
#include "sass/instruction.hpp"
#include "support/support.hpp"

namespace workbench::emu {
namespace {

// Vector and uniform registers of the same number are one here, and so are predicates.
class TestWarp {
 public:
  std::vector<Row> rows = std::vector<Row>(first_constant + 16);
  std::array<LaneMask, 9> predicates{};

  void run(const Form& form) {
    Op op{form.handler, form.mode};
    next_constant_ = first_constant;
    predicates[true_predicate] = all_lanes;
    for (std::size_t i = 0; i < form.sources.size(); ++i)
      op.sources.at(i) = bind(form.sources[i], zeros);
    for (std::size_t i = 0; i < form.results.size(); ++i)
      op.results.at(i) = bind(form.results[i], discarded);
    for (std::size_t i = 0; i < form.predicate_sources.size(); ++i) {
      op.predicate_sources.at(i) = form.predicate_sources[i].index;
      op.negated_predicates |= static_cast<u8>(form.predicate_sources[i].negated) << i;
    }
    for (std::size_t i = 0; i < form.predicate_results.size(); ++i) {
      const u8 index = form.predicate_results[i].index;
      op.predicate_results.at(i) = index == true_predicate ? true_predicate + 1 : index;
    }
    op.handler(op, {rows.data(), predicates.data()});
  }

  void set_pair(std::size_t index, u64 value) {
    rows[index].fill(static_cast<u32>(value));
    rows[index + 1].fill(static_cast<u32>(value >> 32));
  }

 private:
  static constexpr u8 true_predicate = sass::true_predicate;
  static constexpr u16 zeros = 64, discarded = 80, first_constant = 96;

  u16 bind(const Value& value, u16 if_zero) {
    if (value.kind == Value::Kind::zero) return if_zero;
    if (value.kind == Value::Kind::vector || value.kind == Value::Kind::uniform) return value.index;
    set_pair(next_constant_, value.bits);
    return std::exchange(next_constant_, next_constant_ + 2);
  }

  u16 next_constant_ = first_constant;
};

Form decode(std::string_view text, sass::Word word = {}) {
  return decode_arithmetic(sass::parse_instruction(text, word)).value();
}

struct Example {
  const char* text;
  u64 r2, r4, r6;
  u64 r0;
};

TEST(Arithmetic, FormsWithoutAnSm90Twin) {
  constexpr u32 one_in_e4m3 = 0x38383838, two_in_e5m2 = 0x40404040;
  const Example examples[] = {
      // 1.5 (f16) + 0.25; 3 * -2 (bf16) + 1, clamped; 1 + 2^-24 rounded up.
      {"FHADD R0, R2.H1, R4", 0x3e00'0000, 0x3e80'0000, 0, 0x3fe0'0000},
      {"FHFMA.BF16 R0, R2, R4.H1, R6", 0x4040, 0xc000'0000, 0x3f80'0000, 0xc0a0'0000},
      {"FHFMA.BF16.SAT R0, R2, R4.H1, R6", 0x4040, 0xc000'0000, 0x3f80'0000, 0},
      {"FHADD.RP R0, R2, R4", 0x0001, 0x3f80'0000, 0, 0x3f80'0001},
      {"FHADD.RM R0, R2, -R4", 0x3c00, 0x3f80'0000, 0, 0x8000'0000},
      // 100 saturates to 7.5 or 28, and -0.125 is a subnormal.
      {"F2FP.SATFINITE.E2M3.F32.PACK_AB_MERGE_C R0, R2, R4, RZ", 0x42c8'0000, 0xbe00'0000, 0,
       0x1f21},
      {"F2FP.SATFINITE.E3M2.F32.PACK_AB_MERGE_C R0, R2, R4, RZ", 0x42c8'0000, 0xbe00'0000, 0,
       0x1f22},
      {"F2FP.F16.E2M3.UNPACK_B R0, R2", 0x1f21, 0, 0, 0x4780'b000},
      {"F2FP.SATFINITE.TF32.F32.PACK_B R0, R2", 0xff80'0000, 0, 0, 0xff7f'e000},
      // Sixteen products of 1 and 2, in both f16 sums of each register.
      {"QMMA.16816.F16.E4M3.E5M2 R0, R2, R4, RZ", one_in_e4m3 * 0x1'0000'0001ULL, two_in_e5m2, 0,
       0x5000'5000'5000'5000},
  };
  for (const Example& example : examples) {
    TestWarp warp;
    warp.set_pair(2, example.r2);
    warp.set_pair(4, example.r4);
    warp.set_pair(6, example.r6);
    warp.run(decode(example.text));
    EXPECT_EQ(u64{warp.rows[1][9]} << 32 | warp.rows[0][9], example.r0) << example.text;
  }
}

TEST(Arithmetic, RefusesWhatItDoesNotKnow) {
  const std::map<std::string, std::string> refusals = {
      {"FMUL.FMZ R0, R1, R2", "modifier .FMZ"},
      {"DADD.SAT R0, R2, R4", "modifier .SAT"},
      {"MUFU.RCP.F16 R0, R1", "modifier .F16"},
      {"HMMA.SP.16832.F32 R0, R4, R8, R12, R16, 0x0", "modifier .SP"},
      {"IMAD R0, -R1, R2, R3", "operand -R1"},
      {"IADD3 R0, ~R1, R2, R3", "operand ~R1"},
      {"FADD R0, R1.H1, R2", "operand R1.H1"},
      {"FADD R0, R1, c[0x3][R2+0x4]", "operand c[0x3][R2+0x4]"},
      {"MOV R0, R1, 0xe", "operand 0xe"},
      {"R2P PR, R0, R1", "operand R1"},
      {"IMNMX.S64 P0, PT, R0, R2, R4, PT, !PT", "operand P0"},
      {"FFMA R0, R1, R2", "a form with 3 operands"},
      {"FSET.LT.AND R0, R1, R2, PT", "a form without .BF"},
  };
  for (const auto& [text, reason] : refusals) {
    try {
      decode(text);
      ADD_FAILURE() << "accepted " << text;
    } catch (const Unsupported& refusal) {
      EXPECT_EQ(refusal.what(), reason) << text;
    }
  }
  EXPECT_FALSE(decode_arithmetic(sass::parse_instruction("ULDC UR4, c[0x0][0x0]")));
}

// An H200 faults on each of these.
TEST(Arithmetic, AMisalignedWideOperandIsIllegal) {
  for (const char* text :
       {"IMAD.WIDE R9, R16, R32, R40", "IMAD.WIDE R8, R16, R32, R41", "DMUL R8, R17, R32",
        "UIMAD.WIDE UR9, UR16, UR32, UR40", "HMMA.16816.F32 R8, R18, R32, R40"})
    EXPECT_THROW(decode(text), IllegalInstruction) << text;
}

std::vector<std::pair<std::string, Form>> recorded_forms() {
  std::vector<std::pair<std::string, Form>> forms;
  const std::string recording = read_text(test::source_path("src/prove/sm_90.txt"));
  for (const std::string_view line : split_lines(recording)) {
    const auto fields = split(line, ' ');
    if (fields.size() < 3 || fields[0].size() != 32) continue;
    const auto half = [&](std::size_t at) {
      return std::stoull(std::string(line.substr(at, 16)), nullptr, 16);
    };
    const std::string text(line.substr(fields[2].data() - line.data()));
    forms.emplace_back(text, decode(text, {half(16), half(0)}));
  }
  return forms;
}

TestWarp random_warp() {
  Random random(1);
  TestWarp warp;
  for (std::size_t row = 0; row < 48; ++row)
    for (u32& word : warp.rows[row]) word = static_cast<u32>(random.next());
  for (LaneMask& predicate : warp.predicates) predicate = static_cast<LaneMask>(random.next());
  return warp;
}

// The probe gives every operand a register of its own, which real code seldom does.
TEST(Arithmetic, AResultMayOverwriteAnySource) {
  const TestWarp start = random_warp();
  const auto forms = recorded_forms();
  ASSERT_GT(forms.size(), 1000);
  for (const auto& [text, form] : forms) {
    if (form.results.empty()) continue;
    TestWarp apart = start;
    apart.run(form);
    for (const Value& source : form.sources) {
      if (source.kind != Value::Kind::vector && source.kind != Value::Kind::uniform) continue;
      Form sharing = form;
      sharing.results[0].index = source.index;
      TestWarp together = start;
      together.run(sharing);
      for (unsigned word = 0; word < form.results[0].words; ++word)
        ASSERT_TRUE(together.rows[source.index + word] == apart.rows[form.results[0].index + word])
            << text;
      ASSERT_EQ(together.predicates, apart.predicates) << text;
    }
  }
}

bool reads_predicate(const Form& form, u8 index) {
  for (const Predicate& source : form.predicate_sources)
    if (source.index == index) return true;
  return false;
}

TEST(Arithmetic, APredicateResultMayOverwriteAnySource) {
  const TestWarp start = random_warp();
  for (const auto& [text, form] : recorded_forms()) {
    TestWarp apart = start;
    apart.run(form);
    for (const Predicate& written : form.predicate_results) {
      if (written.index == sass::true_predicate || reads_predicate(form, written.index)) continue;
      for (std::size_t slot = 0; slot < form.predicate_sources.size(); ++slot) {
        // The source's value moves into the predicate that is about to be written.
        Form sharing = form;
        const u8 read = std::exchange(sharing.predicate_sources[slot].index, written.index);
        if (read == sass::true_predicate) continue;
        TestWarp together = start;
        together.predicates.at(written.index) = start.predicates.at(read);
        together.run(sharing);
        ASSERT_EQ(together.predicates, apart.predicates) << text;
        ASSERT_TRUE(together.rows[8] == apart.rows[8]) << text;
      }
    }
  }
}

}  // namespace
}  // namespace workbench::emu

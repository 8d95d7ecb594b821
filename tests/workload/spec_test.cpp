#include "base/random.hpp"
#include "workload/helpers.hpp"
#include "workload/npy.hpp"

namespace workbench::workload {
namespace {

std::string printed(const std::string& spec) {
  const Case which = first_case({"--size", "N=10", "--shared", "N", "--arg", spec});
  return to_spec(which, which.launches[0].arguments[0]);
}

TEST(Spec, ParsesEachForm) {
  const std::pair<const char*, const char*> forms[] = {
      {"u32=0x100000", "u32=1048576"},
      {"f32=-2", "f32=-2"},
      {"bool=true", "bool=1"},
      {"e4m3=0.3", "e4m3=0.3125"},
      {"null", "u64=0"},
      {"bytes=01FF", "bytes=01ff"},
      {"in:s8=-13, 6,0xff", "in:s8=-13,6,-1"},
      {" inout: s16 [2] ~ -1..-1 ", "inout:s16[2]~-1..-1"},
      {"out:f64[0x10]", "out:f64[16]"},
      {"scratch:f32[N*N + 1]", "scratch:f32[101]"},
      {"in:s32[N]~-N..N-1", "in:s32[10]~-10..9"},
      {"in:s32=N, max(N, 12)", "in:s32=10,12"},
      {"in:u32[N]~1..4:ascending", "in:u32[10]~1..4:ascending"},
      {"inout:f16[4] :unordered :-inf", "inout:f16[4]:-inf:unordered"},
      {"s32=1 + 2*3 - 7/2 - -N%3", "s32=5"},
      {"u64=1 << N+1", "u64=2048"},
      {"s32=ceil_div(N, 4) + cdiv(N, 5) + round_up(N, 8) + min(N, 3)", "s32=24"},
      {"f32=1/N", "f32=0.1"},
      {"f64=1e-1*N/sqrt(16)", "f64=0.25"},
      {"{in:s32=1,N, s32=N}", "{in:s32=1,10, s32=10}"},
      {"{u8=1, {u8=2, u16=3}, null}", "{u8=1, pad[1], u8=2, u16=3, u64=0}"},
  };
  for (const auto& [spec, meaning] : forms) EXPECT_EQ(printed(spec), meaning);
}

TEST(Spec, AStructIsLaidOutAsInC) {
  const auto layout = [](const std::string& spec) {
    const Argument argument = first_case({"--arg", spec}).launches[0].arguments[0];
    std::vector<u32> offsets;
    for (const Field& field : argument.fields) offsets.push_back(field.offset);
    offsets.push_back(argument.size);
    return offsets;
  };
  EXPECT_EQ(layout("{in:f32[4], out:f32[4], s32=4}"), (std::vector<u32>{0, 8, 16, 24}));
  EXPECT_EQ(layout("{bool=1, {f64=1, u8=1}, s16=1}"), (std::vector<u32>{0, 8, 16, 24, 32}));
  EXPECT_EQ(layout("packed{u8=1, u32=1, pad[2]}"), (std::vector<u32>{0, 1, 7}));
}

TEST(Spec, ABufferKnowsItsFile) {
  write_npy("a:b.npy", {Type::u16, {3}, Bytes(6, 1)});
  const Case which = first_case({"--arg", "in:@a:b.npy", "--arg", "inout:bf16@a:b.npy:unordered"});
  EXPECT_EQ(which.buffers[0].file, "a:b.npy");
  EXPECT_TRUE(which.buffers[0].type == Type::u16 && !which.buffers[0].is_retyped);
  EXPECT_TRUE(which.buffers[1].type == Type::bf16 && which.buffers[1].is_retyped);
  EXPECT_EQ(join(flags_of(which), " "), "--arg in:@a:b.npy --arg inout:bf16@a:b.npy:unordered");
}

TEST(Spec, RefusesWhatItWouldMisread) {
  for (const auto spec :
       split(" {1024} u8=256 u32=-1 s8=128 u32=1.5 u32=1,2 f16=1e9 i32=1 bool=2 bytes= bytes=012 "
             "bytes=zz "
             "in:f32 in:f32[] in:f32[0] in:f32[4 in:f32[4]x in:f32[99999999999999] in:u32=1,,2 "
             "in:s32[4]~9..1 in:f32[4]~0..inf out:u32=1 out:u32[4]~0..1 input:u32[4] scratch:u8=1 "
             "in:f32[4]:sweep in:u32[4]:-inf in:u32[4]:sorted in:u32[4]:unordered out:u32[4]:sweep "
             "in:u32[4]~0..1:distinct {} {u8=1 {u8=1,} {pad[-1]} {pad[99999]} tight{u8=1} x x+1 "
             "s32=1+ s32=(1 s32=1) s32=2N f32=sqrt(-1) s32=sqrt(4) s32=min() u64=1<<64",
             ' '))
    EXPECT_CONTAINS(test::error_of([&] {
                      first_case({"--arg", std::string(spec)});
                    }),
                    "--arg: ")
        << spec;
}

TEST(Spec, NestingIsBounded) {
  for (const auto& spec :
       {"s32=" + std::string(100000, '(') + "1", "s32=" + std::string(100000, '-') + "1",
        std::string(1000, '{') + std::string(1000, '}')})
    EXPECT_CONTAINS(test::error_of([&] { first_case({"--arg", spec}); }), "nested over 32 deep");
}

TEST(Spec, AnyTextIsParsedOrRefused) {
  const auto pieces = split(
      "in:|out:|scratch:|bytes=|u8|s64|f16|bool|[|]|{|}|(|)|~|..|=|,|-|+|/|<<|:sweep|0|7|0x| "
      "|N|x|pad[| bytes",
      '|');
  const auto valid = split(
      "u8=7|in:s64[N]~-7..7|out:f16[7]|inout:u8=0,7|bytes=07|x+N-1|{x, in:u8=1,2, {f32=1/N}}", '|');
  Random random(1);
  int parsed = 0;
  for (int round = 0; round < 10000; ++round) {
    std::string spec(valid[random.below(valid.size())]);
    for (u64 count = 1 + random.below(3); count > 0; --count) {
      const u64 at = random.below(spec.size()), length = random.below(3);
      spec.replace(at, length, pieces[random.below(pieces.size())]);
    }
    test::error_of([&] {
      const Case which = first_case({"--size", "N=3", "--shared", "N", "--buffer", "x=in:f32[N]",
                                     "--arg", "x", "--arg", spec});
      ++parsed;
      EXPECT_EQ(test::error_of(
                    [&] { EXPECT_EQ(flags_of(first_case(flags_of(which))), flags_of(which)); }),
                "no error")
          << spec;
    });
  }
  EXPECT_GT(parsed, 100);
}

}  // namespace
}  // namespace workbench::workload

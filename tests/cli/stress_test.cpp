#include <fmt/core.h>

#include <algorithm>

#include "support/support.hpp"

namespace workbench::test {
namespace {

// A kernel that copies 32 words. `twist` may change %r2, the word, by %r3, the number of earlier
// launches of its module. On the stand-in driver its name decides what it does instead.
void write_kernel(const std::string& name, const std::string& twist = "",
                  const std::string& type = "u32") {
  write_file(name + ".ptx", fmt::format(R"(.version 8.0
.target sm_90
.address_size 64
.global .u32 launches[32];
.visible .entry {}(.param .u64 out, .param .u64 in) {{
  .reg .b32 %r<5>; .reg .b64 %rd<5>; .reg .pred %p<2>;
  mov.u32 %r1, %tid.x;
  ld.param.u64 %rd1, [out]; mad.wide.u32 %rd1, %r1, 4, %rd1;
  ld.param.u64 %rd2, [in]; mad.wide.u32 %rd2, %r1, 4, %rd2;
  mov.u64 %rd3, launches; mad.wide.u32 %rd3, %r1, 4, %rd3;
  ld.global.u32 %r2, [%rd2];
  ld.global.u32 %r3, [%rd3]; add.u32 %r4, %r3, 1; st.global.u32 [%rd3], %r4;
  {}
  st.global.u32 [%rd1], %r2;
  ret;
}})",
                                        name, twist));
  write_file(name + ".toml", fmt::format(R"(block = 32
args = ["out:{0}[32]", "in:{0}[32]"]
reference = "function reference(y, x) for i = 0, 31 do y[i] = x[i] end end"
)",
                                         type));
}

const std::string once_in_500 = "rem.u32 %r4, %r4, 500; setp.eq.u32 %p1, %r4, 0; @%p1 ";

Outcome stress(std::vector<std::string> words, std::vector<std::string> environment = {}) {
  words.insert(words.begin(), "stress");
  words.insert(words.end(), {"--format", "json"});
  return run_workbench(words, std::move(environment));
}

Outcome on_emulator(std::vector<std::string> words) {
  words.insert(words.end(), {"--device", "emu"});
  return stress(words);
}

Outcome on_stand_in(const std::vector<std::string>& words, const std::string& setting = "A=b") {
  return stress(words, {"LD_LIBRARY_PATH=" + build_path("stand-in").string(), setting});
}

// A kernel's line has the type "".
std::vector<Json> log_lines(const fs::path& log, std::string_view type) {
  const std::string text = read_text(log);
  std::vector<Json> lines;
  for (const auto line : split_lines(text))
    if (Json json = parse_json(line, "the log"); json["type"].string() == type)
      lines.push_back(std::move(json));
  return lines;
}

TEST(Stress, CleanRunOnTheEmulatorSaysSo) {
  const Outcome run = run_workbench({"stress", "--kernels", "reduce_sum, fmax", "--passes", "2",
                                     "--launches", "3", "--device", "emu"});
  EXPECT_EQ(run.exit_code, 0) << run.all();
  EXPECT_CONTAINS(run.out, "runs on the emulator");
  EXPECT_CONTAINS(run.out, "CLEAN");
  EXPECT_CONTAINS(run.out, "12 checked");
  EXPECT_EQ(std::distance(fs::directory_iterator("stress_runs"), {}), 3);
}

TEST(Stress, FilesKeepEveryFieldOfForgeWorkbench) {
  SKIP_WITHOUT_SHARED("compat/nogpu");
  write_kernel("copy");
  const Json summary = on_emulator({"copy.toml", "--launches", "2"}).json();
  const auto expect_fields = [](const Json& ours, const Json& theirs) {
    for (const auto& [key, value] : theirs.members())
      if (key != "error") {
        EXPECT_TRUE(ours.has(key)) << key;
      }
  };
  const std::string stem = shared_path("compat/nogpu/stress_20261225_083211");
  expect_fields(summary, parse_json(read_text(stem + "_summary.json"), stem));
  for (const char* type : {"stress_header", "", "pass_summary"})
    expect_fields(log_lines(summary["log"].string(), type).at(0),
                  log_lines(stem + ".jsonl", type).at(0));
}

TEST(Stress, NamesAKernelThatFailsOnceIn500Launches) {
  write_kernel("copy");
  write_kernel("rare", once_in_500 + "not.b32 %r2, %r2;");
  const Outcome run = on_emulator({"copy.toml", "rare.toml", "--passes", "9", "--launches", "200",
                                   "--seed", "5", "--bail-on-fail"});
  EXPECT_EQ(run.exit_code, 1) << run.all();
  const Json summary = run.json();
  EXPECT_EQ(summary["verdict"].string(), "ANOMALY");
  EXPECT_EQ(summary["passes"].integer(), 3);
  ASSERT_EQ(summary["n_flips"].integer(), 1);
  const Json& flip = summary["flips"][0];
  EXPECT_EQ(flip["kernel"].string(), "rare");
  EXPECT_EQ(flip["launch"].integer(), 500);
  EXPECT_EQ(flip["seed"].integer(), 5);
  EXPECT_EQ(flip["now"].string(), "FAIL");
  EXPECT_CONTAINS(flip["error"].string(), "argument 0, element 0");
}

TEST(Stress, ChangedBitWithinToleranceIsAFlip) {
  write_kernel("rare", once_in_500 + "xor.b32 %r2, %r2, 1;", "f32");
  const Json flip = on_emulator({"rare.toml", "--launches", "600"}).json()["flips"][0];
  EXPECT_EQ(flip["verdict"].string(), "FLAKY");
  EXPECT_CONTAINS(flip["error"].string(), "its bits changed");
}

TEST(Stress, FloatAtomicsAreHeldOnlyToTheirTolerance) {
  write_kernel("sum", once_in_500 + "xor.b32 %r2, %r2, 1; red.global.add.f32 [%rd1], 0f00000000;",
               "f32");
  const Outcome run = on_emulator({"sum.toml", "--launches", "600"});
  EXPECT_EQ(run.exit_code, 0) << run.all();
  EXPECT_EQ(run.json()["within_tolerance"][0].string(), "sum");
}

TEST(Stress, FailingFirstAndPassingLaterIsAFlip) {
  write_kernel("late", "setp.eq.u32 %p1, %r3, 0; @%p1 not.b32 %r2, %r2;");
  const Json summary = on_emulator({"late.toml", "--passes", "3", "--launches", "5"}).json();
  EXPECT_EQ(summary["n_flips"].integer(), 1);
  EXPECT_EQ(summary["flips"][0]["now"].string(), "PASS");
}

TEST(Stress, KernelThatNeedsFreshVariablesGetsThem) {
  write_kernel("stateful", "add.u32 %r2, %r2, %r3;");
  const Outcome run = on_emulator({"stateful.toml", "--launches", "5"});
  EXPECT_EQ(run.exit_code, 0) << run.all();
}

TEST(Stress, SourceWithNoReferenceIsComparedWithItself) {
  write_kernel("rare", once_in_500 + "not.b32 %r2, %r2;");
  write_file("rare.toml", "block = 32\nargs = ['out:u32[32]', 'in:u32[32]']");
  const Json summary = on_emulator({"rare.toml", "--launches", "600"}).json();
  EXPECT_EQ(summary["without_reference"][0].string(), "rare");
  EXPECT_EQ(summary["n_flips"].integer(), 1);
}

TEST(Stress, SteadyFailureIsListedAndIsNoFlip) {
  write_kernel("copy");
  write_kernel("wrong", "not.b32 %r2, %r2;");
  const Outcome run = on_emulator({"copy.toml", "wrong.toml", "--passes", "2", "--launches", "3"});
  EXPECT_EQ(run.exit_code, 0) << run.all();
  EXPECT_EQ(run.json()["baseline_failures"].dump_line(), R"(["wrong"])");
}

TEST(Stress, ExitsWith2WhenNothingRan) {
  write_kernel("broken", "no such instruction;");
  const Outcome run = on_emulator({"broken.toml", "--minutes", "60"});
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_EQ(run.json()["verdict"].string(), "UNCHECKED");
  EXPECT_EQ(log_lines(run.json()["log"].string(), "").at(0)["status"].string(), "MISCOMPILE");
}

TEST(Stress, SurvivesAFaultAndRecordsTheTelemetryOfThatMoment) {
  write_kernel("copy");
  write_kernel("rarely_crashes");
  const Outcome run =
      on_stand_in({"rarely_crashes.toml", "copy.toml", "--passes", "3", "--launches", "300"});
  EXPECT_EQ(run.exit_code, 1) << run.all();
  const Json summary = run.json();
  EXPECT_EQ(summary["n_flips"].integer(), 1);
  const Json& flip = summary["flips"][0];
  EXPECT_EQ(flip["verdict"].string(), "CRASH");
  EXPECT_EQ(flip["telemetry"].dump_line(),
            R"({"temperature_c": 41, "sm_clock_mhz": 1980, "memory_clock_mhz": 3201, )"
            R"("ecc_corrected": 7, "ecc_uncorrected": 7, )"
            R"("throttle_reasons": ["sw_power_cap", "sw_thermal_slowdown"]})");
  EXPECT_EQ(log_lines(summary["log"].string(), "pass_summary").at(2)["pass_count"].integer(), 2);
  EXPECT_CONTAINS(read_text(summary["telemetry_csv"].string()),
                  ", 0, Stand-in GPU 0, 7, 7, 41, 1980, 3201, [N/A], ");
}

TEST(Stress, OnlyANewUncorrectedEccErrorFails) {
  write_kernel("copy");
  EXPECT_EQ(on_stand_in({"copy.toml"}).json()["new_ecc_uncorrected"].integer(-1), 0);
  EXPECT_FALSE(on_stand_in({"copy.toml"}, "STAND_IN_ECC=none").json().has("new_ecc_uncorrected"));
  const Outcome run = on_stand_in({"copy.toml"}, "STAND_IN_ECC=failing");
  EXPECT_EQ(run.exit_code, 1) << run.all();
  EXPECT_EQ(run.json()["n_flips"].integer(), 0);
}

TEST(Stress, TakesTheCardThatIsNamed) {
  write_kernel("copy");
  const Outcome run = on_stand_in({"copy.toml", "--gpu", "1"}, "STAND_IN_GPUS=2");
  EXPECT_EQ(run.json()["device"]["name"].string(), "Stand-in GPU 1");
  const Outcome missing = on_stand_in({"copy.toml", "--gpu", "1"});
  EXPECT_EQ(missing.exit_code, 2);
  EXPECT_CONTAINS(missing.err, "there is no GPU 1");
}

TEST(Stress, KillLosesNoLine) {
  write_kernel("copy");
  Child child(
      {{build_path("workbench"), "stress", "copy.toml", "--device", "emu", "--minutes", "9"}}, {});
  fs::path log;
  while (!child.has_ended() && (log.empty() || !contains(read_text(log), R"("pass": 3)"))) {
    usleep(10'000);
    std::error_code not_yet;
    for (const auto& entry : fs::directory_iterator("stress_runs", not_yet))
      if (entry.path().extension() == ".jsonl") log = entry.path();
  }
  child.end();
  EXPECT_GE(log_lines(log, "pass_summary").size(), 2U);
  EXPECT_EQ(run_workbench({"report", "--stress", log}).exit_code, 0);
}

TEST(Stress, RejectsBadFlags) {
  write_file("file", "");
  for (const auto& [flag, value, message] :
       std::vector<std::array<std::string, 3>>{{"--minutes", "0", "above 0"},
                                               {"--passes", "0", "at least 1"},
                                               {"--kernels", ",", "names no kernel"},
                                               {"--kernels", "reduce_summ", "reduce_sum"},
                                               {"--telemetry-interval", "0", "from 0.01"},
                                               {"--out-dir", "file/runs", "file/runs"}}) {
    const Outcome run = on_emulator({flag, value});
    EXPECT_EQ(run.exit_code, 2) << flag;
    EXPECT_CONTAINS(run.err, message);
  }
}

TEST(Stress, OneLaunchWithNoReferenceIsNotClean) {
  write_kernel("copy");
  write_file("copy.toml", "block = 32\nargs = ['out:u32[32]', 'in:u32[32]']");
  EXPECT_EQ(on_emulator({"copy.toml", "--launches", "1"}).json()["verdict"].string(), "UNCHECKED");
  EXPECT_EQ(on_emulator({"copy.toml", "--launches", "2"}).json()["verdict"].string(), "CLEAN");
}

TEST(Stress, ACardThatBreaksDownIsAnAnomalyAndNoKernelsFlip) {
  write_kernel("breaks_down");
  const Outcome run = on_stand_in({"breaks_down.toml", "--launches", "100"});
  EXPECT_EQ(run.exit_code, 1);
  EXPECT_CONTAINS(run.json()["stopped"].string(), "the card or its driver failed");
  EXPECT_EQ(run.json()["flips"].items().size(), 0U);
}

}  // namespace
}  // namespace workbench::test

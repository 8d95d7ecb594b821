#include "base/files.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

// Lines of the built-in recording.
std::string recorded_line(std::string_view text) {
  const std::string recording = read_text(source_path("src/prove/sm_90.txt"));
  for (const std::string_view line : split_lines(recording))
    if (line.ends_with(" " + std::string(text))) return std::string(line);
  throw std::runtime_error("no such form");
}

Outcome replay(const std::string& recording) {
  write_file("mine.txt", recording);
  return run_workbench(
      {"prove", "--against", "recording", "--recording", "mine.txt", "--format", "json"});
}

TEST(Prove, EveryFormGivesTheRecordedBits) {
  const Outcome outcome = run_workbench({"prove", "--against", "recording", "--format", "json"});
  const Json proof = outcome.json();
  for (const Json& form : proof["forms"].items())
    EXPECT_EQ(form["verdict"].string(), "same") << form.dump_line();
  EXPECT_GT(proof["same"].integer(), 1500);
  EXPECT_GE(proof["operand_sets"].integer(), 100'000);
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
}

TEST(Prove, SelectsByMnemonic) {
  const Outcome outcome = run_workbench({"prove", "MUFU.RCP", "BREV", "--against", "recording"});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.all();
  EXPECT_CONTAINS(outcome.out, "6 of 6 forms gave the same bits as the recording of NVIDIA H200");

  const Outcome typo = run_workbench({"prove", "FFMAA", "--against", "recording"});
  EXPECT_EQ(typo.exit_code, 2);
  EXPECT_CONTAINS(typo.err, "did you mean 'FFMA'?");
}

TEST(Prove, NoticesAnotherRoundingMode) {
  const std::string word = recorded_line("FFMA.RZ R8, R16, R32, R40").substr(0, 32);
  const Outcome outcome = replay(word + recorded_line("FFMA R8, R16, R32, R40").substr(32));
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(outcome.json()["forms"][0]["form"].string(), "FFMA.RZ R8, R16, R32, R40");
  EXPECT_EQ(outcome.json()["forms"][0]["verdict"].string(), "different");
}

TEST(Prove, AFormWithoutADigestHasNotPassed) {
  const Outcome outcome = replay(recorded_line("FFMA R8, R16, R32, R40").substr(0, 32) + " -\n");
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_EQ(outcome.json()["unrecorded"].integer(), 1);
}

TEST(Prove, RejectsBadRecordings) {
  const std::pair<std::string, std::string> cases[] = {
      {"", "lists no instruction"},
      {"seed 1\nFFMA R8, R16, R32, R40\n", "mine.txt:2"},
      {"seed one\n", "mine.txt:1"},
      {"0000000003800000000000000000794d -\n", "`EXIT` is not an arithmetic instruction"},
  };
  for (const auto& [recording, message] : cases) {
    const Outcome outcome = replay(recording);
    EXPECT_EQ(outcome.exit_code, 2) << recording;
    EXPECT_CONTAINS(outcome.err, message);
  }
}

// The stand-in driver runs no machine code, so it is a GPU that gets everything wrong.
TEST(Prove, ShowsTheFirstDifferenceFromAGpu) {
  const Outcome outcome = run_workbench({"prove", "IABS", "--record", "new.txt"},
                                        {"LD_LIBRARY_PATH=" + build_path("stand-in").string()});
  EXPECT_EQ(outcome.exit_code, 1) << outcome.all();
  EXPECT_CONTAINS(outcome.out, "of 102400 operand sets differ; in set 0");
  EXPECT_CONTAINS(outcome.out, "0 of 3 forms");
  EXPECT_EQ(replay(read_text("new.txt")).json()["different"].integer(), 3);
}

TEST(Prove, OtherOperandsNeedAGpu) {
  const Outcome outcome =
      run_workbench({"prove", "--seed", "2"},
                    {"LD_LIBRARY_PATH=" + build_path("stand-in").string(), "STAND_IN_GPUS=0"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_CONTAINS(outcome.err, "no GPU for sm_90");
}

}  // namespace
}  // namespace workbench::test

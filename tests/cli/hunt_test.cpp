#include <fmt/core.h>

#include "base/cuda_tools.hpp"
#include "base/text.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

// The real ptxas, after a line of shell that may spoil or refuse the PTX in "$file".
void write_faulty_ptxas(std::string_view fault) {
  write_program("bad/ptxas",
                fmt::format("#!/bin/sh\nfor word; do case $word in *.ptx) file=$word;; esac; done\n"
                            "if [ -n \"$file\" ]; then {}; fi\nexec {} \"$@\"\n",
                            fault, shell_quote(require_cuda_tool("ptxas").string())));
}

Outcome with_faulty_ptxas(std::vector<std::string> words) {
  words.insert(words.end(), {"--toolchain", "bad/ptxas", "--device", "emu"});
  return run_workbench(words);
}

constexpr std::string_view source =
    "__global__ void k(unsigned* y, const unsigned* x, int n) {\n"
    "  __shared__ unsigned tile[1024];\n"
    "  int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "  tile[threadIdx.x] = i < n ? x[i] : 0;\n"
    "  __syncthreads();\n"
    "  unsigned sum = tile[0];\n"
    "  for (int step = 0; step < n % 5 + 1; ++step) sum = sum * 31 + (tile[threadIdx.x] >> step);\n"
    "  if (i < n) y[i] = (__popc(sum) + i) * sum;\n}\n";

TEST(Reduce, ShrinksCodeLaunchAndInputsAndWritesAReport) {
  write_file("k.cu", source);
  write_faulty_ptxas("sed -i s/popc/clz/ \"$file\"");
  const Outcome outcome =
      with_faulty_ptxas({"reduce", "k.cu", "-o", "é b/small.ptx", "--format", "json"});
  ASSERT_EQ(outcome.exit_code, 0) << outcome.all();
  EXPECT_EQ(outcome.json()["cause"].string(), "mismatch in popc");
  EXPECT_LE(outcome.json()["instructions"].integer(), 5);
  EXPECT_CONTAINS(read_text("é b/small.toml"), "block = 1\n");
  for (const char* part :
       {"workbench run small.toml --toolchain bad/ptxas", "popc.b32", "| expected |", "EXIT"})
    EXPECT_CONTAINS(read_text("é b/small.md"), part);
  EXPECT_EQ(run_workbench({"run", "é b/small.toml", "--device", "emu"}).exit_code, 0);
  EXPECT_CONTAINS(with_faulty_ptxas({"reduce", "é b/small.toml", "-o", "é b/small.ptx"}).err,
                  "would overwrite");
}

TEST(Reduce, ServesACrashOfTheCompiler) {
  write_file("k.cu", source);
  write_faulty_ptxas("! grep -q popc \"$file\" || kill -SEGV $$");
  const Json small = with_faulty_ptxas({"reduce", "k.cu", "--format", "json"}).json();
  EXPECT_EQ(small["cause"].string(), "compiler crash in popc");
  EXPECT_LE(small["instructions"].integer(), 5);
}

TEST(Reduce, RefusesWhatIsNotTheToolchainsFault) {
  const auto refusal = [](const std::string& buffer) {
    const Outcome outcome =
        run_workbench({"reduce", "k.cu", "--device", "emu", "--grid", "1", "--block", "8", "--arg",
                       buffer, "--arg", "in:u32[8]", "--arg", "s32=8"});
    EXPECT_EQ(outcome.exit_code, 2);
    return outcome.err;
  };
  write_file("k.cu", source);
  EXPECT_CONTAINS(refusal("out:u32[8]"), "it passes, so there is nothing to reduce");
  EXPECT_CONTAINS(refusal("out:u32[7]"), "cannot lay that to the toolchain");
  EXPECT_FALSE(fs::exists("reduced.ptx"));
  write_file("reduced.md", "my notes");
  EXPECT_CONTAINS(refusal("out:u32[8]"), "would overwrite reduced.md");
}

Json without_time(const Outcome& outcome) { return outcome.json().set("seconds", 0); }

TEST(Hunt, GoesOnAfterACrashAndShardsOrASecondStartGiveTheSame) {
  write_faulty_ptxas("! grep -q abs.s32 \"$file\" || kill -SEGV $$");
  const auto hunt = [](std::vector<std::string> words) {
    words.insert(words.begin(), {"hunt", "--format", "json", "--programs"});
    return with_faulty_ptxas(words);
  };
  const Outcome whole = hunt({"24", "-o", "whole"});
  ASSERT_EQ(whole.exit_code, 1) << whole.all();
  EXPECT_EQ(whole.json()["programs"].integer(), 24);
  EXPECT_NE(whole.json()["findings"][0]["program"].integer() % 3, 0)
      << "a later shard must have it";
  EXPECT_GT(whole.json()["passed"].integer(), 12);
  EXPECT_CONTAINS(read_text("whole/compiler_crash-abs/reduced.ptx"), "abs.s32");

  hunt({"5", "-o", "a", "--shard", "1/3"});
  hunt({"24", "-o", "a", "--shard", "1/3"});
  EXPECT_CONTAINS(run_workbench({"merge", "a", "-o", "merged"}).err, "2/3");
  hunt({"24", "-o", "b", "--shard", "2/3"});
  hunt({"24", "-o", "c", "--shard", "3/3"});
  const Outcome merged =
      run_workbench({"merge", "a", "b", "c", "-o", "merged", "--format", "json"});
  EXPECT_EQ(merged.exit_code, 1);
  EXPECT_EQ(without_time(merged).dump(), without_time(whole).dump());
  EXPECT_EQ(read_text("merged/compiler_crash-abs/reduced.ptx"),
            read_text("whole/compiler_crash-abs/reduced.ptx"));
  EXPECT_CONTAINS(hunt({"24", "-o", "whole", "--seed", "2"}).err, "it holds another hunt");
}

TEST(Hunt, FindsAMiscompilationAndKeepsToWhatTheToolchainTakes) {
  write_faulty_ptxas("sed -i 's/\\bnot.b32/brev.b32/; s/sad[.]/glad./' \"$file\"");
  const Json found = with_faulty_ptxas({"hunt", "--programs", "24", "--format", "json"}).json();
  EXPECT_EQ(found["left_out"].items().size(), 1U);
  EXPECT_EQ(found["refused"].integer(), 0);
  EXPECT_EQ(found["findings"][0]["cause"].string(), "mismatch in not");
  EXPECT_EQ(with_faulty_ptxas({"run", "findings/mismatch-not/reduced.toml"}).exit_code, 1);
}

}  // namespace
}  // namespace workbench::test

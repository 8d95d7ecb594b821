#include "base/cuda_tools.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

// "good 12.1.1 12.1.1; wrong ..."
std::string ranges_of(const Json& kernel) {
  std::vector<std::string> ranges;
  for (const Json& range : kernel["ranges"].items())
    ranges.push_back(
        join({range["outcome"].string(), range["first"].string(), range["last"].string()}, " "));
  return join(ranges, "; ");
}

TEST(Bisect, ABugOfPtxasMayComeAndGo) {
  const fs::path mended = source_path(".tools/13.5/nvidia/cu13/bin/ptxas");
  if (!fs::exists(mended)) GTEST_SKIP() << "needs ptxas 13.5, which ./dev test installs";
  if (!contains(run_cuda_tool({"ptxas", "--version"}), "release 13.0"))
    GTEST_SKIP() << "needs ptxas 13.0";
  if (!run_process({{"python3", "-c", "import pip"}}).ok()) GTEST_SKIP() << "needs pip";
  const fs::path buggy = require_cuda_tool("ptxas");
  // Two real programs under four names, in the cache already. A folder stands for the index.
  for (const auto& [version, program] :
       {std::pair{"12.1.1", buggy}, {"12.2.9", mended}, {"12.2.10", buggy}, {"12.3.1", buggy}}) {
    make_folder(fs::path("cache/ptxas") / version);
    fs::create_symlink(program, fs::path("cache/ptxas") / version / "ptxas");
  }
  write_file("cache/ptxas/12.0.1/ptxas", "damaged");
  write_file("index/nvidia_cuda_nvcc_cu12-12.3.1-py3-none-any.whl", "");
  const Outcome outcome =
      run_workbench({"bisect", "--kernel", "absmax", "--from", "12", "--to", "12", "--device",
                     "emu", "--format", "json"},
                    {"WORKBENCH_CACHE_DIR=cache", "PIP_NO_INDEX=1", "PIP_FIND_LINKS=index"});
  EXPECT_EQ(outcome.exit_code, 1);
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(ranges_of(outcome.json()["kernels"][0]),
            "undecided 12.0.1 12.0.1; wrong 12.1.1 12.1.1; good 12.2.9 12.2.9; "
            "wrong 12.2.10 12.3.1");
}

TEST(Bisect, NvidiasWheelsDateAKnownBug) {
  if (std::getenv("WORKBENCH_TEST_NETWORK") == nullptr)
    GTEST_SKIP() << "needs the network: set WORKBENCH_TEST_NETWORK=1";
  const Outcome outcome = run_workbench(
      {"bisect", "--kernel", "absmax", "--from", "12.5.82", "--to", "12.6.68", "--arch", "sm_90"});
  EXPECT_CONTAINS(outcome.out, "Wrong in ptxas 12.6.20 to 12.6.68.");
}

class StackHistory : public testing::Test {
 protected:
  StackHistory() {
    fs::copy(source_path("tests/stand_in/stack"), "stack", fs::copy_options::recursive);
    git({"init", "--quiet"});
    write_file("k.toml",
               "grid = 1\nblock = 1\nargs = ['out:u32[1]']\nreference = 'function reference(out) "
               "out[0] = 7 end'\n");
  }

  static std::string git(std::vector<std::string> words) {
    words.insert(words.begin(), {"git", "-C", "stack/openptxas", "-c", "user.name=test", "-c",
                                 "user.email=test@example.org", "-c", "commit.gpgsign=false"});
    return run_process({words}).out;
  }

  static void commit(const std::string& subject) {
    git({"add", "--all"});
    git({"commit", "--quiet", "--allow-empty", "--message", subject});
  }

  // From now on the stand-in's code for the kernel stores that value.
  static void teach(const std::string& value) {
    write_file("k.ptx",
               ".version 8.7\n.target sm_120\n.address_size 64\n.entry fill(.param .u64 p) {\n"
               ".reg .u64 a;\nld.param.u64 a, [p];\nst.global.u32 [a], " +
                   value + ";\n}\n");
    run_cuda_tool({"ptxas", "-arch=sm_120", "-o", "stack/openptxas/sass/fill.cubin", "k.ptx"});
  }

  static Outcome bisect(std::vector<std::string> words) {
    words.insert(words.begin(),
                 {"bisect", "k.toml", "--toolchain", "openptxas", "--device", "emu"});
    return run_workbench(words, {"FORGE_WORKBENCH_STACK_ROOT=stack"});
  }
};

TEST_F(StackHistory, TheCommitIsFoundAndTheCheckoutIsLeftAlone) {
  commit("Lack the kernel");
  teach("7");
  commit("Add the kernel");
  commit("Change nothing");
  teach("8");
  commit("Store eight");
  commit("Go on");
  teach("7");
  const std::string state = git({"status", "--porcelain=v2", "--branch", "--ignored"});

  const Outcome found = bisect({});
  EXPECT_EQ(found.exit_code, 1) << found.all();
  EXPECT_CONTAINS(found.out, "from \"good\" to \"wrong\" at this commit:\n    " +
                                 git({"rev-parse", "HEAD~1"}).substr(0, 10));
  EXPECT_EQ(git({"status", "--porcelain=v2", "--branch", "--ignored"}), state);

  const Outcome early = bisect({"--to", "HEAD~3", "--format", "json"});
  EXPECT_EQ(early.exit_code, 0) << early.all();
  const Json change = early.json()["kernels"][0]["change"];
  EXPECT_EQ(change["from"].string(), "cannot_build");
  EXPECT_EQ(change["commits"][0]["subject"].string(), "Add the kernel");

  EXPECT_CONTAINS(bisect({"--from", "HEAD", "--to", "HEAD~1"}).err, "does not come before");
  EXPECT_CONTAINS(bisect({"--from", "gone"}).err, "it has no commit 'gone'");
}

TEST(Bisect, TheOldFlagsAreAnsweredWithTheNewCommand) {
  const Outcome outcome = run_workbench({"bisect", "--kernel", "add", "--good", "v1", "--bad=v2"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_CONTAINS(outcome.err,
                  "`workbench bisect --kernel add --toolchain openptxas --from v1 --to v2`");
}

}  // namespace
}  // namespace workbench::test

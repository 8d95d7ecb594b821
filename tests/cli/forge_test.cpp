#include "support/support.hpp"

namespace workbench::test {
namespace {

using Words = std::vector<std::string>;

// The stand-in Forge takes the text of PTX kernels for its language.
std::string kernel_text(const std::string& name, const std::string& operation = "add") {
  return ".visible .entry " + name + R"((.param .u64 out_data, .param .u64 out_len, .param .u64 n) {
  .reg .pred %p; .reg .u32 %r<4>; .reg .u64 %rd<5>;
  ld.param.u64 %rd0, [out_data];
  ld.param.u64 %rd1, [n];
  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;
  mad.lo.u32 %r3, %r0, %r1, %r2;
  cvt.u64.u32 %rd2, %r3;
  setp.ge.u64 %p, %rd2, %rd1;
  @%p ret;
  mad.lo.u64 %rd3, %rd2, 8, %rd0;
  )" + operation +
         R"(.u64 %rd4, %rd2, %rd2;
  st.global.u64 [%rd3], %rd4;
  ret;
}
)";
}

class Forge : public testing::Test {
 protected:
  Forge() {
    write_program(program, read_text(source_path("tests/stand_in/stack/forge/forge.sh")));
    write_file(demo, kernel_text("devfn_trigger"));
  }

  static Outcome run(Words words, const std::string& z3 = "/bin/true") {
    words.insert(words.begin(), {"forge", "run", "--device", "emu"});
    return run_workbench(
        words, {"FORGE_WORKBENCH_STACK_ROOT=stack", "FORGE_Z3=" + z3, "WORKBENCH_CACHE_DIR=cache",
                "FORGE_RUNS=" + fs::absolute("runs").string()});
  }

  static Json run_json(Words words, int exit_code) {
    words.insert(words.end(), {"--format", "json"});
    const Outcome outcome = run(words);
    EXPECT_EQ(outcome.exit_code, exit_code) << outcome.all();
    return outcome.json();
  }

  static std::string stages_of(const Json& artifact) {
    Words stages;
    for (const auto& stage : artifact["stages"].items())
      stages.push_back(stage["name"].string() + "=" + stage["status"].string());
    return join(stages, " ");
  }

  static std::size_t runs() { return read_text("runs").size() / std::string_view("run\n").size(); }

  static constexpr const char* program = "stack/forge/_build/default/bin/main.exe";
  static constexpr const char* demo = "stack/forge/demos/1098_devfn_trigger.fg";
};

TEST_F(Forge, ATargetGoesToACheckedResultAndLeavesTheCheckoutClean) {
  const Json artifact = run_json({"--target", "devfn_trigger", "--compare", "ptxas -O0"}, 0);
  EXPECT_EQ(stages_of(artifact),
            "forge_compile=PASS ptxas_assemble=PASS ptxas_compile=PASS gpu_correctness=PASS");
  EXPECT_EQ(artifact["schema"].string(), "workbench.forge_run/v1");
  EXPECT_EQ(artifact["checked_against"].string(), "reference");
  EXPECT_EQ(artifact["stages"][0]["stdout_tail"][0].string(), "all obligations discharged");
  EXPECT_GT(artifact["artifacts"]["ours_cubin_size"].integer(), 0);

  fs::path saved = artifact["artifacts"]["forge_ptx_cached"].string();
  EXPECT_CONTAINS(read_text(saved), ".target sm_90");
  EXPECT_CONTAINS(saved.string(), "_forge_devfn_trigger.ptx");
  EXPECT_EQ(read_text(saved.replace_extension(".json")), artifact.dump());
  EXPECT_EQ(std::distance(fs::directory_iterator("stack/forge/demos"), {}), 1);
}

TEST_F(Forge, EachFailureIsStoredWithItsStage) {
  const auto stages_for = [](const std::string& text) {
    write_file(demo, text);
    return stages_of(run_json({"--target", "devfn_trigger"}, 1));
  };
  EXPECT_EQ(stages_for(kernel_text("devfn_trigger", "mul.lo")),
            "forge_compile=PASS ptxas_assemble=PASS gpu_correctness=FAIL");
  EXPECT_EQ(stages_for(kernel_text("devfn_trigger", "frob")),
            "forge_compile=PASS ptxas_assemble=FAIL gpu_correctness=SKIPPED");
  EXPECT_EQ(stages_for("// no kernel"), "forge_compile=FAIL");
  EXPECT_EQ(stages_for("unprovable"), "forge_compile=FAIL");
  EXPECT_CONTAINS(run({demo}).out, "1098_devfn_trigger.fg:1:1: cannot prove it");
}

TEST_F(Forge, PtxIsCachedUntilAModuleOrTheCompilerChanges) {
  write_file("my files/é.fg", "use std::twice;\n");
  write_file("stack/forge/demos/std/twice.fg", kernel_text("twice"));
  const Words words = {"my files/é.fg", "--mode", "static"};
  const Json first = run_json(words, 0), second = run_json(words, 0);
  EXPECT_EQ(runs(), 1U);
  EXPECT_TRUE(second["stages"][0]["cached"].boolean());
  EXPECT_EQ(second["stages"][0]["duration_ms"].number(),
            first["stages"][0]["duration_ms"].number());
  EXPECT_TRUE(second["ours"]["cached"].boolean());
  EXPECT_EQ(second["ours"]["compile_ms"].number(), first["ours"]["compile_ms"].number());

  write_file("my files/std/twice.fg", kernel_text("nearer"));
  EXPECT_EQ(run_json(words, 0)["entry"].string(), "nearer");
  write_program(program, read_text(program) + "# edited\n");
  run_json(words, 0);
  EXPECT_EQ(runs(), 3U);
}

TEST_F(Forge, AnyFileIsCheckedAgainstABaselineOrItsOwnManifest) {
  write_file("two.fg", kernel_text("doubled") + kernel_text("squared", "mul.lo"));
  const Json both = run_json({"two.fg", "--compare", "ptxas -O0"}, 0);
  EXPECT_EQ(both["summary"]["passed"].integer(), 2);
  EXPECT_EQ(run_json({"two.fg"}, 0)["kernels"][0]["checked_against"].string(), "interpreter");

  write_file("squares.lua", "function reference(out) for i = 0, 7 do out[i] = i * i end end");
  write_file("mine.toml",
             "source = 'two.fg'\nentry = 'squared'\nblock = 32\n"
             "args = ['out:u64[8]', 'u64=8', 'u64=8']\nreference = 'squares.lua'\n");
  EXPECT_EQ(run_json({"mine.toml"}, 0)["verdict"].string(), "PASS");
  EXPECT_EQ(run_json({"mine.toml", "--entry", "doubled"}, 1)["verdict"].string(), "WRONG");
}

TEST_F(Forge, ACallThatWasLeftOutIsNoted) {
  write_file(demo, kernel_text("k") + "// UNRESOLVED device fn my_shuffle (stub)\n");
  EXPECT_CONTAINS(run({demo, "--mode", "static"}).out, "Forge left out a call to my_shuffle");
}

TEST_F(Forge, APrefixRunsItElsewhere) {
  fs::rename(program, "inside");
  write_program("enter", "#!/bin/sh\ncd \"$1\" && [ \"$2\" = /in/forge ] && FORGE_Z3=/bin/true " +
                             shell_quote(fs::absolute("inside").string()) + " \"$3\" \"$4\"\n");
  write_file("workbench.toml",
             "[forge]\nprefix = ['./enter', '{folder}']\nprogram = '/in/forge'\n");
  const Outcome outcome = run({"--target", "devfn_trigger"}, "/no/z3");
  EXPECT_EQ(outcome.exit_code, 0) << outcome.all();
}

TEST_F(Forge, WhatIsMissingIsNamed) {
  const auto expect_refusal = [](const Outcome& outcome, std::string_view message) {
    EXPECT_EQ(outcome.exit_code, 2);
    EXPECT_CONTAINS(outcome.err, message);
  };
  expect_refusal(run({}), "--target");
  expect_refusal(run({"--target", "reduce_stp"}), "did you mean 'reduce_step'");
  expect_refusal(run({"--target", "reduce_step"}), "demos/205_gpu_reduce.fg: cannot read it");
  expect_refusal(run({demo}, "/no/z3"), "FORGE_Z3 is '/no/z3'");
  fs::remove(program);
  expect_refusal(run({demo}), program);
  fs::remove_all("stack/forge");
  expect_refusal(run({"--target", "reduce_step"}), "no checkout (with demos) at /");
}

TEST(ForgeList, NeedsNoCheckout) {
  EXPECT_CONTAINS(run_workbench({"forge", "list"}).out, "source: demos/205_gpu_reduce.fg\n");
  EXPECT_GE(run_workbench({"forge", "list", "--format", "json"}).json()["targets"].items().size(),
            3U);
}

TEST(RealForge, EveryTargetPasses) {
  const char* root = std::getenv("WORKBENCH_TEST_STACK_ROOT");
  if (root == nullptr || !fs::exists(fs::path(root) / "forge/_build/default/bin/main.exe"))
    GTEST_SKIP() << "needs FORGE_WORKBENCH_STACK_ROOT, with Forge built";
  const Json list = run_workbench({"forge", "list", "--format", "json"}).json();
  for (const auto& target : list["targets"].items()) {
    const Outcome outcome = run_workbench(
        {"forge", "run", "--target", target["target"].string(), "--toolchain", "ptxas"},
        {std::string("FORGE_WORKBENCH_STACK_ROOT=") + root});
    EXPECT_EQ(outcome.exit_code, 0) << outcome.all();
  }
}

}  // namespace
}  // namespace workbench::test

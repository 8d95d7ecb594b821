#include "toolchain/stack.hpp"

#include "cubin/cubin.hpp"
#include "helpers.hpp"
#include "toolchain/scratch.hpp"
#include "toolchain/survey.hpp"

namespace workbench::toolchain {
namespace {

class StandInStack : public testing::Test {
 protected:
  StandInStack() {
    fs::copy(test::source_path("tests/stand_in/stack"), "stack", fs::copy_options::recursive);
  }

  // Gives the stand-in assembler its code for a kernel.
  static Bytes teach(const std::string& name) {
    Bytes cubin = build_with("ptxas", source_of(name), sm_120).cubin;
    write_file("stack/openptxas/sass/" + name + ".cubin", cubin);
    return cubin;
  }

  static Source source_of(std::string_view name, std::string_view body = "") {
    return {.name = "k.ptx", .content = ptx_header + ptx_kernel(name, body)};
  }

 private:
  Variable root_{"FORGE_WORKBENCH_STACK_ROOT", "stack"};
  Variable cache_{"WORKBENCH_CACHE_DIR", "cache"};
};

TEST_F(StandInStack, OpenPtxasSeesNoNameAndStartsNoProgram) {
  const Bytes own = teach("famous");
  const Build build = build_with(default_catalog_toolchain(), source_of("famous"), sm_120);
  EXPECT_EQ(stages_of(build), "openptxas");
  EXPECT_EQ(build.error, "");
  EXPECT_EQ(build.borrowed, "");
  EXPECT_EQ(build.cubin, own);
  EXPECT_FALSE(fs::exists("stack/openptxas/sass/__pycache__"));
}

TEST_F(StandInStack, PastedCodeAndDroppedInstructionsAreLabelled) {
  teach("plain");
  write_file("stack/openptxas/tools/template_engine/generated/atom.json", "{}");
  const auto assembler = make_toolchain("openptxas");
  const auto label = [&](std::string_view body) {
    return assembler->build(source_of("plain", body), sm_120, 300).borrowed;
  };
  EXPECT_EQ(label("// template"), "OpenPTXas pasted stored ptxas code, from atom.json");
  EXPECT_CONTAINS(label("// unknown"),
                  "dropped an instruction (unimplemented PTX instruction: frob)");
  EXPECT_EQ(label(""), "");
}

TEST_F(StandInStack, OneProcessServesUntilItHangsOrCrashes) {
  const auto assembler = make_toolchain("openptxas");
  const auto error = [&](std::string_view body, double timeout_s = 300) {
    return assembler->build(source_of("plain", body), sm_120, timeout_s).error;
  };
  const std::string process = error("// process 1");
  EXPECT_CONTAINS(error("// refuse"), "openptxas failed: SyntaxError: line 1: refused (parser.py:");
  EXPECT_EQ(error("// process 2"), process);
  EXPECT_CONTAINS(error("// hang", 0.2), "openptxas did not finish");
  EXPECT_CONTAINS(error("// crash"), "openptxas crashed (Aborted)");
  EXPECT_CONTAINS(error("// process 3"), "RuntimeError");
  EXPECT_NE(error("// process 3"), process);
}

TEST_F(StandInStack, AnExceptionIsACrashUnlessItRefusesTheSource) {
  const auto assembler = make_toolchain("openptxas");
  EXPECT_TRUE(assembler->one_kernel_a_cubin());
  for (const bool cached : {false, true}) {
    const Build refused = assembler->build(source_of("plain", "// refuse"), sm_120, 300);
    const Build raised = assembler->build(source_of("plain", "// process"), sm_120, 300);
    EXPECT_EQ(refused.failure, Failure::rejected);
    EXPECT_EQ(raised.failure, Failure::crashed);
    EXPECT_EQ(raised.cached, cached);
  }
}

TEST_F(StandInStack, AnEditOfTheSameSizeAndTimeTakesEffect) {
  teach("plain");
  EXPECT_EQ(build_with("openptxas", source_of("plain"), sm_120).error, "");
  const fs::path file = "stack/openptxas/sass/pipeline.py";
  const auto time = fs::last_write_time(file);
  std::string text = read_text(file);
  replace_all(text, "  # own work", "[:100]      ");
  write_file(file, text);
  fs::last_write_time(file, time);
  EXPECT_NE(build_with("openptxas", source_of("plain"), sm_120).error, "");

  write_file(file, "def broken(:\n");
  EXPECT_CONTAINS(build_with("openptxas", source_of("plain"), sm_120).error,
                  "it cannot be loaded: SyntaxError");
}

TEST_F(StandInStack, OpenPtxasBuildsTheWantedKernelOfMany) {
  const Bytes first = teach("first_one"), second = teach("_Z6secondPj");
  Source source = source_of("first_one");
  source.content += ptx_kernel("_Z6secondPj");
  EXPECT_EQ(build_with("openptxas", source, sm_120).cubin, first);
  source.entry = "second";
  const Build build = build_with("openptxas", source, sm_120);
  EXPECT_EQ(build.cubin, second);
  EXPECT_EQ(build.entries.size(), 2U);
  EXPECT_EQ(build_with("openptxas", source, sm_90).error,
            "openptxas builds only for sm_120, not sm_90");
}

TEST_F(StandInStack, AChainNamesTheStageThatFailed) {
  const Bytes own = teach("plain");
  const Source good = source_file("good.cu", ptx_kernel("plain"));
  EXPECT_EQ(build_with("opencuda+openptxas", good, sm_120).cubin, own);
  const Build older = build_with("opencuda+ptxas -O1", good, sm_90);
  EXPECT_EQ(stages_of(older), "opencuda ptxas");
  EXPECT_EQ(older.error, "");

  const auto error = [](std::string_view text) {
    return build_with("opencuda+ptxas", source_file("k.cu", text)).error;
  };
  EXPECT_CONTAINS(error("template"), "opencuda failed: SyntaxError: unexpected 'template'");
  EXPECT_EQ(error("// nothing"), "opencuda wrote no kernel");
  EXPECT_CONTAINS(error(ptx_kernel("plain", "frob;")),
                  "ptxas exited with 255: ptxas the PTX of k.cu");
}

TEST_F(StandInStack, CommitsAreReadFromLooseRefsPackedRefsAndWorktrees) {
  const auto git = [](std::vector<std::string> words) {
    words.insert(words.begin(), {"git", "-C", "stack/openptxas", "-c", "user.name=test", "-c",
                                 "user.email=test@example.org", "-c", "commit.gpgsign=false"});
    return run_process({words}).out;
  };
  EXPECT_EQ(
      stack_commits().dump_line(),
      Json::object({{"openptxas", "(unknown)"}, {"forge", "(missing)"}, {"opencuda", "(unknown)"}})
          .dump_line());
  git({"init"});
  git({"commit", "--allow-empty", "-m", "first"});
  const std::string commit = git({"rev-parse", "HEAD"}).substr(0, 10);
  ASSERT_EQ(commit.size(), 10U);
  EXPECT_EQ(stack_commits()["openptxas"].string(), commit);
  git({"worktree", "add", "-b", "other", "../other"});
  git({"pack-refs", "--all"});
  EXPECT_EQ(make_toolchain("openptxas")->version(), commit);
  EXPECT_EQ(commit_of("stack/other"), commit);
}

TEST(Stack, AMissingPartSaysWhereItWasLookedFor) {
  make_folder("empty");
  const Variable root("FORGE_WORKBENCH_STACK_ROOT", "empty");
  EXPECT_EQ(default_catalog_toolchain(), "ptxas");
  EXPECT_CONTAINS(test::error_of([] { make_toolchain("opencuda+ptxas"); }),
                  fs::absolute("empty/opencuda").string());
  const auto findings = survey();
  EXPECT_TRUE(findings.front().found);
  EXPECT_FALSE(findings.back().found);
  EXPECT_CONTAINS(findings.back().problem, "empty/VortexSTARK");

  const Variable misspelt("FORGE_WORKBENCH_STACK_ROOT", "emtpy");
  EXPECT_CONTAINS(test::error_of(default_catalog_toolchain),
                  "emtpy: the stack's root is not a folder");
}

TEST(Stack, IsFoundBesideTheCurrentFolderOrThroughTheSettings) {
  const Variable root("FORGE_WORKBENCH_STACK_ROOT", "");
  make_folder("forge/demos");
  make_folder("elsewhere/forge/demos");
  make_folder("mine");
  fs::current_path("mine");
  EXPECT_TRUE(fs::equivalent(require_checkout(forge_part), "../forge"));
  write_file("../workbench.toml", "stack_root = 'elsewhere'\n");
  EXPECT_TRUE(fs::equivalent(require_checkout(forge_part), "../elsewhere/forge"));
}

TEST(RealStack, OpenPtxasGivesItsCommandLinesBytesButNoStoredCodeForAName) {
  const char* real = std::getenv("WORKBENCH_TEST_STACK_ROOT");
  if (real == nullptr) GTEST_SKIP() << "needs FORGE_WORKBENCH_STACK_ROOT";
  const Variable root("FORGE_WORKBENCH_STACK_ROOT", real);
  const auto both_ways = [](std::string_view name) {
    std::string text = ptx_header + ptx_kernel(name);
    replace_all(text, ".u64 p)", ".u64 p, .param .u32 n)");
    const Build build = build_with("openptxas", source_file("k.ptx", text), sm_120);
    run_process({{"python3", "-B", require_checkout(openptxas_part) / "__main__.py", "k.ptx",
                  "--out", "k.cubin"}});
    EXPECT_EQ(cubin::parse_cubin({"k", build.cubin}).kernels.at(0).name, name);
    return build.cubin == read_file("k.cubin");
  };
  EXPECT_TRUE(both_ways("k"));
  EXPECT_FALSE(both_ways("r1_minmax"));
}

}  // namespace
}  // namespace workbench::toolchain

#include "base/cuda_tools.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

constexpr std::string_view kernel = "__global__ void fill(int* out) { out[threadIdx.x] = 7; }\n";

TEST(Toolchain, ACachedRunStartsNoCompilerUntilTheCompilerChanges) {
  write_program("as/run", "#!/bin/sh\necho run >> calls\nexec " +
                              shell_quote(require_cuda_tool("ptxas").string()) + " \"$@\"\n");
  write_file("workbench.toml",
             "[toolchains.mine]\nfiles = ['as']\n"
             "command = 'as/run -arch={arch} -o {output} {input}'\n");
  write_file("k.cu", kernel);
  const auto build = [] {
    return run_workbench(
               {"run", "k.cu", "--toolchain", "mine", "--mode", "static", "--format", "json"},
               {"WORKBENCH_CACHE_DIR=cache"})
        .json()["ours"];
  };
  const Json first = build(), second = build();
  EXPECT_FALSE(first["cached"].boolean());
  EXPECT_TRUE(second["cached"].boolean());
  EXPECT_EQ(second["compile_ms"].number(), first["compile_ms"].number());
  EXPECT_EQ(read_text("calls"), "run\n");

  write_file("as/new part", "");
  EXPECT_FALSE(build()["cached"].boolean());
}

TEST(Toolchain, OneThatMisbehavesFailsTheKernelAndOneThatIsMissingIsAnError) {
  write_file("k.cu", kernel);
  const auto run_with = [](const std::string& script) {
    if (!script.empty()) write_program("as", "#!/bin/sh\n" + script + "\n");
    return run_workbench({"run", "k.cu", "--toolchain", "./as", "--mode", "static"});
  };
  EXPECT_EQ(run_with("").exit_code, 2);
  for (const char* script : {"kill -SEGV $$", "echo rubbish > $3", "exit 0"}) {
    const Outcome outcome = run_with(script);
    EXPECT_EQ(outcome.exit_code, 1);
    EXPECT_CONTAINS(outcome.out, "BUILD_FAIL");
  }
}

TEST(Toolchain, AProjectsFolderIsASuiteDespiteItsOtherTomlFiles) {
  write_file("cuda/k.cu", kernel);
  write_file("cuda/tool/Cargo.toml", "[package]\nname = 'tool'\n[[bin]]\nname = 'tool'\n");
  EXPECT_EQ(run_workbench({"run", "cuda", "--mode", "static"}).exit_code, 0);
  write_file("cuda/k.toml", "[kernel]\nblock = 32\n");
  EXPECT_CONTAINS(run_workbench({"run", "cuda", "--mode", "static"}).err, "unknown key 'kernel'");
}

TEST(Toolchain, AFoldersFileOfTemplatesIsNoBuildFailure) {
  write_file("cuda/k.cu", kernel);
  write_file("cuda/helper.cu", "template <class T> __global__ void clear(T* out) { *out = 0; }");
  const Outcome run = run_workbench({"run", "cuda", "--toolchain", "nvrtc", "--mode", "static"});
  EXPECT_EQ(run.exit_code, 0) << run.all();
  write_file("cuda/lost.cu", "// from a template\n#if 0\n__global__ void lost() {}\n#endif");
  EXPECT_EQ(run_workbench({"run", "cuda", "--toolchain", "nvrtc", "--mode", "static"}).exit_code,
            1);
}

}  // namespace
}  // namespace workbench::test

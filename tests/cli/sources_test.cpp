#include <algorithm>

#include "support/support.hpp"

namespace workbench::test {
namespace {

using Words = std::vector<std::string>;

std::string ptx_with(const Words& entries) {
  std::string text = ".version 8.0\n.target sm_90\n.address_size 64\n";
  for (const std::string& entry : entries)
    text += ".visible .entry " + entry + "(.param .u64 p, .param .u32 n) { ret; }\n";
  return text;
}

Words files_in(const fs::path& folder) {
  Words names;
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    if (entry.is_regular_file()) names.push_back(entry.path().lexically_relative(folder));
  std::ranges::sort(names);
  return names;
}

TEST(SaveCode, WritesACatalogKernelThatRunsAgain) {
  const Json run =
      run_workbench({"run", "--kernel", "absmax", "--compare", "ptxas -O0", "--mode", "static",
                     "--arch", "sm_90", "--save-code", "mon code é", "--format", "json"})
          .json();
  EXPECT_EQ(files_in("mon code é"), (Words{"absmax.ptx", "absmax.toml", "baseline.cubin",
                                           "baseline.ptx", "candidate.cubin", "candidate.ptx"}));
  const auto built_from = [](const std::string& file) {
    return run_workbench({"run", "mon code é/" + file, "--mode", "static", "--arch", "sm_90",
                          "--format", "json"})
        .json()["ours"]["code_hash"]
        .string();
  };
  for (const char* file : {"absmax.toml", "candidate.ptx", "candidate.cubin"})
    EXPECT_EQ(built_from(file), run["ours"]["code_hash"].string()) << file;
  EXPECT_EQ(built_from("baseline.cubin"), run["ptxas"]["code_hash"].string());
  EXPECT_NE(run["ours"]["code_hash"].string(), run["ptxas"]["code_hash"].string());
}

TEST(SaveCode, EachBuildHasAFolderAndAnOldCubinIsPointedOut) {
  write_file("k/pair.ptx", ptx_with({"one", "two"}));
  write_file("k/lone.ptx", ptx_with({"lone"}));
  const Words command = {"run", "k", "--mode", "static", "--save-code", "code"};
  run_workbench(command);
  EXPECT_EQ(files_in("code"), (Words{"lone/candidate.cubin", "lone/candidate.ptx",
                                     "pair/candidate.cubin", "pair/candidate.ptx"}));
  write_file("k/lone.ptx", ptx_with({"lone"}) + "nonsense");
  EXPECT_CONTAINS(run_workbench(command).err, "code/lone/candidate.cubin is not from this run");
  EXPECT_CONTAINS(read_text("code/lone/candidate.ptx"), "nonsense");
}

TEST(Sources, InspectShowsWhatTheToolchainBuilds) {
  const std::string source = source_path("kernels/known-bugs/absmax.ptx");
  run_cuda_tool({"ptxas", "-O0", "-arch=sm_100", source, "-o", "absmax.cubin"});
  const std::string expected = run_workbench({"inspect", "absmax.cubin", "--format", "csv"}).out;
  EXPECT_CONTAINS(expected, "absmax");
  for (const std::string& kernel : Words{source, "absmax", "--kernel=absmax"})
    EXPECT_EQ(run_workbench({"inspect", kernel, "--toolchain", "ptxas -O0", "--arch", "sm_100",
                             "--format", "csv"})
                  .out,
              expected);
}

TEST(Sources, CheckTakesThemBesideBinaries) {
  write_file("pair.ptx", ptx_with({"one", "two"}));
  run_cuda_tool({"ptxas", "-arch=sm_90", "pair.ptx", "-o", "pair.cubin"});
  const Outcome outcome = run_workbench({"check", "pair.ptx", "absmax", "pair.cubin"});
  EXPECT_EQ(outcome.exit_code, 0) << outcome.err;
  EXPECT_CONTAINS(outcome.out, "5 clean, 0 with hazards");

  write_file("bad.ptx", ptx_with({"one"}) + "nonsense");
  const std::pair<Words, std::string> mistakes[] = {
      {{"check", "bad.ptx"}, "bad.ptx: the build with ptxas"},
      {{"check", "--kernel", "absmux"}, "did you mean 'absmax'?"},
      {{"inspect", "absmux"}, "no such file or catalog kernel"},
      {{"check", "pair.cubin", "--toolchain", "ptxas"}, "none is named"},
      {{"inspect"}, "name a binary"}};
  for (const auto& [words, message] : mistakes) {
    const Outcome refused = run_workbench(words);
    EXPECT_EQ(refused.exit_code, 2);
    EXPECT_CONTAINS(refused.err, message);
  }
}

// `stack` has OpenPTXas, which builds only the second of the two kernels in another way by its
// name.
void expect_only_second_marked(const std::string& stack, const std::string& second) {
  write_file("k.ptx", ptx_with({"plain", second}));
  const auto run = [&](const std::string& toolchain, const std::string& format) {
    return run_workbench(
        {"run", "k.ptx", "--toolchain", toolchain, "--mode", "static", "--format", format},
        {"FORGE_WORKBENCH_STACK_ROOT=" + stack, "WORKBENCH_CACHE_DIR=cache"});
  };
  const Json hidden = run("openptxas", "json").json()["kernels"];
  EXPECT_FALSE(hidden[0].has("hidden_name_changed_code"));
  EXPECT_TRUE(hidden[1]["hidden_name_changed_code"].boolean());
  EXPECT_CONTAINS(hidden[1]["notes"][0].string(), "--toolchain 'openptxas --keep-name'");
  EXPECT_CONTAINS(run("openptxas", "table").out, "changed OpenPTXas's code for k:" + second + "\n");

  const Json shown = run("openptxas --keep-name", "json").json()["kernels"];
  EXPECT_EQ(shown[0]["ours"]["cubin_hash"].string(), hidden[0]["ours"]["cubin_hash"].string());
  EXPECT_NE(shown[1]["ours"]["code_hash"].string(), hidden[1]["ours"]["code_hash"].string());
  EXPECT_CONTAINS(shown[1]["ours"]["borrowed"].string(), "pasted stored ptxas code");
  EXPECT_FALSE(shown[1].has("hidden_name_changed_code"));
}

TEST(HiddenName, AResultSaysWhenItChangedTheCode) {
  fs::copy(source_path("tests/stand_in/stack"), "stack", fs::copy_options::recursive);
  make_folder("stack/openptxas/tools/template_engine/generated");
  const auto teach = [](const std::string& entry, const char* level, const std::string& folder) {
    write_file("one.ptx", ptx_with({entry}));
    run_cuda_tool({"ptxas", "-arch=sm_120", level, "one.ptx", "-o",
                   "stack/openptxas/" + folder + "/" + entry + ".cubin"});
  };
  teach("plain", "-O0", "sass");
  teach("known", "-O0", "sass");
  teach("known", "-O3", "tools/template_engine/generated");
  expect_only_second_marked("stack", "known");
}

TEST(HiddenName, TheRealOpenPtxasHasCodeForAName) {
  const char* real = std::getenv("WORKBENCH_TEST_STACK_ROOT");
  if (real == nullptr) GTEST_SKIP() << "needs FORGE_WORKBENCH_STACK_ROOT";
  expect_only_second_marked(real, "r1_minmax");
}

}  // namespace
}  // namespace workbench::test

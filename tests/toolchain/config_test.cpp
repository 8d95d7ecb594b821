#include "toolchain/config.hpp"

#include <algorithm>

#include "helpers.hpp"

namespace workbench::toolchain {
namespace {

using test::error_of;
using test::write_program;

// An assembler that notes its arguments, and takes further flags from parts/flags.
void write_assembler() {
  write_file("tools/parts/flags", "-O3");
  write_program("tools/assemble", "#!/bin/sh\necho \"$@\" >> calls\nexec " +
                                      shell_quote(require_cuda_tool("ptxas").string()) +
                                      " $(cat tools/parts/flags) \"$@\"\n");
}

TEST(Config, ACommandRunsInItsFolderWithPlaceholdersAndFlags) {
  write_assembler();
  write_file("workbench.toml",
             "\xef\xbb\xbf[toolchains.mine]\r\narch = 'sm_90'\r\n"
             "command = \"tools/assemble {flags} '-arch={arch}' -o {output} {input}\"\r\n");
  make_folder("deep/down");
  fs::current_path("deep/down");
  const auto mine = make_toolchain("mine -v");
  EXPECT_EQ(mine->only_target(), sm_90);
  EXPECT_EQ(mine->build(ptx_file(), sm_90, 300).error, "");
  EXPECT_TRUE(read_text("../../calls").starts_with("-v -arch=sm_90 -o /"));
}

TEST(Config, ABuildIsReusedUntilAListedFileChanges) {
  const Variable cache("WORKBENCH_CACHE_DIR", "cache");
  write_assembler();
  write_file("workbench.toml",
             "[toolchains.mine]\nfiles = ['tools/parts']\n"
             "command = ['tools/assemble', '-arch=sm_{sm}', '-o', '{output}', '{input}']\n");
  const auto calls = [] { return std::ranges::count(read_text("calls"), '\n'); };
  const Build first = build_with("mine", ptx_file());
  EXPECT_EQ(build_with("mine", ptx_file()).cubin, first.cubin);
  EXPECT_EQ(calls(), 1);
  write_file("tools/parts/flags", "-O0");
  EXPECT_NE(build_with("mine", ptx_file()).cubin, first.cubin);
  EXPECT_EQ(calls(), 2);
}

TEST(Config, AFrontEndIsNeverCachedSinceItDoesNotSayWhatItRead) {
  const Variable cache("WORKBENCH_CACHE_DIR", "cache");
  write_program("front", "#!/bin/sh\necho run >> calls\ngrep -v '^#' \"$1\" > \"$2\"\n");
  write_file("workbench.toml",
             "[toolchains.front]\ninput = 'cuda'\noutput = 'ptx'\n"
             "command = './front {input} {output}'\nfiles = ['front']\n");
  const Source source = source_file("k.cu", ptx_header + ptx_kernel("k"));
  EXPECT_EQ(stages_of(build_with("front", source)), "front ptxas");
  EXPECT_EQ(build_with("front+ptxas -O0", source).error, "");
  EXPECT_EQ(read_text("calls"), "run\nrun\n");
}

TEST(Config, AFailureIsARejectionACrashOrAHang) {
  const auto traceback = [](const std::string& exception) {
    return "printf 'Traceback (most recent call last):\\n  File\\n" + exception + "' >&2; exit 1";
  };
  const std::pair<std::string, Failure> cases[] = {
      {"echo 'error: no such instruction' >&2; exit 255", Failure::rejected},
      {traceback("SyntaxError: line 3"), Failure::rejected},
      {traceback("ValueError: unsupported op"), Failure::rejected},
      {traceback("KeyError: 7"), Failure::crashed},
      {"echo 'fatal : (C7907) Internal compiler error.' >&2; exit 255", Failure::crashed},
      {"kill -SEGV $$", Failure::crashed},
      {"exit 139", Failure::crashed},
      {"exit 0", Failure::crashed},
      {"kill -KILL $$", Failure::none},
      {"sleep 600", Failure::hung}};
  for (const auto& [script, failure] : cases) {
    write_program("mine", "#!/bin/sh\n" + script + "\n");
    const double timeout_s = failure == Failure::hung ? 0.05 : 300;
    EXPECT_EQ(make_toolchain("./mine")->build(ptx_file(), sm_90, timeout_s).failure, failure)
        << script;
  }
}

TEST(Config, ASourceCanKeepOutOfTheCache) {
  const Variable cache("WORKBENCH_CACHE_DIR", "cache");
  Source source = ptx_file();
  const auto comes_from_cache = [&](bool is_cached) {
    source.is_cached = is_cached;
    return build_with("ptxas", source).cached;
  };
  EXPECT_FALSE(comes_from_cache(false));
  EXPECT_FALSE(comes_from_cache(true));
  EXPECT_FALSE(comes_from_cache(false));
  EXPECT_TRUE(comes_from_cache(true));
}

TEST(Config, ASideHasItsOwnEnvironment) {
  const Variable cache("WORKBENCH_CACHE_DIR", "cache"), outside("LEVEL", "-O2");
  write_program("as", "#!/bin/sh\nexec " + shell_quote(require_cuda_tool("ptxas").string()) +
                          " $LEVEL \"$@\"\n");
  write_file("workbench.toml",
             "[toolchains.mine]\nfiles = ['as']\nenv = { LEVEL = '-O0' }\n"
             "command = './as -arch={arch} -o {output} {input}'\n");
  const auto cubin = [](const char* spec) { return build_with(spec, ptx_file()).cubin; };
  ASSERT_NE(cubin("ptxas -O0"), cubin("ptxas -O3"));
  EXPECT_EQ(cubin("mine"), cubin("ptxas -O0"));
  EXPECT_EQ(cubin("LEVEL=-O3 mine"), cubin("ptxas -O3"));
  EXPECT_EQ(cubin("A=a+b LEVEL='-O0' ./as"), cubin("ptxas -O0"));
  EXPECT_EQ(make_toolchain("A='a b' mine")->variables(),
            (Variables{{"A", "a b"}, {"LEVEL", "-O0"}}));

  const Source cuda = source_file("k.cu", "__global__ void k(int* out) { *out = VALUE; }");
  EXPECT_CONTAINS(build_with("NVCC_APPEND_FLAGS=-DVALUE=77 ptxas", cuda).ptx, ", 77;");
}

TEST(Config, AToolchainMayStartFromAnyKindOfFile) {
  if (!find_program("llc")) GTEST_SKIP() << "needs llc";
  const std::string llc =
      "input = '.ll'\noutput = 'ptx'\n"
      "command = 'llc -march=nvptx64 -mcpu=sm_80 {input} -o {output}'\n";
  const std::string text =
      "\xef\xbb\xbf"
      "define ptx_kernel void @nothing() {\r\n  ret void\r\n}\r\n";
  EXPECT_CONTAINS(error_of([&] { source_file("k.LL", text); }), "`input` in workbench.toml");
  write_file("workbench.toml", "[toolchains.llc]\n" + llc);
  const Source source = source_file("k.LL", text);
  for (const char* spec : {"llc", "llc -O0+ptxas -O1", "ptxas -O0"}) {
    const Build build = build_with(spec, source);
    EXPECT_EQ(build.error, "");
    EXPECT_EQ(stages_of(build), "llc ptxas");
    EXPECT_EQ(build.entries, Words{"nothing"});
  }
  EXPECT_EQ(build_with("llc", source_file("bad.ll", "define")).failure, Failure::rejected);
  const Build cuda = build_with("llc", source_file("k.cu", "__global__ void k() {}"));
  EXPECT_CONTAINS(cuda.error, "llc takes .ll files");
  EXPECT_TRUE(cuda.could_not_run);

  write_file("workbench.toml", "[toolchains.one]\n" + llc + "[toolchains.two]\n" + llc);
  EXPECT_CONTAINS(build_with("ptxas", source).error, "name its toolchain: one or two");
}

TEST(Config, MistakesNameTheLine) {
  const std::string table = "[toolchains.mine]\n", command = "command = 'sh {input} {output}'\n";
  const std::pair<std::string, const char*> cases[] = {
      {table, "workbench.toml:1: 'mine' has no command"},
      {table + "comand = 'x'", "workbench.toml:2: unknown key 'comand'"},
      {table + "command = []", "workbench.toml:2: 'command' is empty"},
      {table + "command = 'sh {in} {output}'", "workbench.toml:2: unknown placeholder {in}"},
      {table + "command = 'sh {input}'", "workbench.toml:2: the command has no {output}"},
      {table + "command = 'sh {input} {output} -x{flags}'", "{flags} must be a word of its own"},
      {table + command + "input = 'c'", "workbench.toml:3: 'input' cannot be 'c'"},
      {table + command + "input = '.cubin'", "workbench.toml:3: 'input' cannot be '.cubin'"},
      {table + command + "env = { 'A=' = 'b' }", "workbench.toml:3: 'A=' cannot name a variable"},
      {table + command + "output = 'ptx'", "cannot go from PTX to PTX"},
      {table + command + "arch = '90'", "workbench.toml:3: '90' is not an architecture"},
      {table + command + "files = ['gone']", "gone: toolchain 'mine' lists it"},
      {table + "command = './gone {input} {output}'", "'./gone' is not a program"},
      {"[toolchain.mine]", "did you mean 'toolchains'"},
      {"[forge]\nprefix = 3", "workbench.toml:2: 'prefix' needs a list"}};
  for (const auto& [text, message] : cases) {
    write_file("workbench.toml", text);
    EXPECT_CONTAINS(error_of([] { make_toolchain("mine"); }), message);
  }
}

}  // namespace
}  // namespace workbench::toolchain

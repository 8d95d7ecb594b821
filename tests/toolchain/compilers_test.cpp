#include <fmt/core.h>
#include <rapidcheck.h>

#include "helpers.hpp"
#include "ptx/text.hpp"
#include "toolchain/config.hpp"

namespace workbench::toolchain {
namespace {

using test::error_of;
using test::write_program;
using Names = std::vector<std::string>;

constexpr std::string_view cuda_kernel =
    "extern \"C\" __global__ void fill(int* out) { out[threadIdx.x] = VALUE; }\n";

Source cuda_file(const fs::path& path, std::string_view before) {
  return source_file(path, std::string(before) + std::string(cuda_kernel));
}

// Builds with a script that gets ptxas's arguments: $3 is the output, $4 the input.
Build build_with_script(const std::string& body, double timeout_s = 300) {
  write_program("my ptxas", "#!/bin/sh\n" + body + "\n");
  return make_toolchain("./my ptxas")->build(ptx_file(), sm_90, timeout_s);
}

std::string real_ptxas() { return shell_quote(require_cuda_tool("ptxas").string()); }

TEST(Ptxas, BuildsWhatTheProgramItselfBuilds) {
  const Build build = build_with("ptxas -O0", ptx_file());
  test::run_cuda_tool({"ptxas", "-O0", "-arch=sm_90", "-o", "k.cubin", "k.ptx"});
  EXPECT_EQ(build.cubin, read_file("k.cubin")) << build.error;
  EXPECT_EQ(build.entries, Names{"store_tid"});
  EXPECT_GT(build.compile_ms, 0);
  EXPECT_NE(build_with("ptxas", ptx_file()).cubin, build.cubin);
  EXPECT_CONTAINS(test::run_cuda_tool({"ptxas", "--version"}),
                  "V" + make_toolchain("ptxas")->version() + "\n");
}

TEST(Ptxas, BrokenPtxShowsItsMessageWithTheUsersFile) {
  const Build build =
      build_with("ptxas", source_file("é x.ptx", ptx_header + ptx_kernel("k", "frob;")));
  EXPECT_CONTAINS(build.error, "ptxas é x.ptx, line 9");
  EXPECT_CONTAINS(build.error, "frob");
  EXPECT_TRUE(build.cubin.empty());
}

TEST(Ptxas, TakesFilesAsEditorsSaveThem) {
  const auto text = "\xef\xbb\xbf// café — .entry fake\r\n" + ptx_header + ptx_kernel("k");
  const Build build = build_with("ptxas", source_file("k.PTX", text));
  EXPECT_EQ(build.error, "");
  EXPECT_EQ(build.entries, Names{"k"});
}

TEST(Ptxas, OnlyGeneratedPtxHasItsVersionLowered) {
  const std::string text = ptx::with_version(ptx_header, "9.9") + ptx_kernel("k");
  EXPECT_EQ(build_with("ptxas", {.name = "generated", .content = text}).error, "");
  EXPECT_CONTAINS(build_with("ptxas", source_file("k.ptx", text)).error,
                  "Unsupported .version 9.9");
}

TEST(Program, IsNotBelieved) {
  const std::pair<std::string, std::string> cases[] = {
      {"exit 0", "my ptxas reported success, but wrote no cubin"},
      {"mkdir $3", "wrote no cubin"},
      {"echo rubbish > $3", "not a valid cubin"},
      {real_ptxas() + " \"$@\" && truncate -s 900 $3", "not a valid cubin"},
      {real_ptxas() + " -arch=sm_80 -o $3 $4", "a cubin for sm_80, not sm_90"},
      {"sed -i s/store_tid/other/ $4 && " + real_ptxas() + " \"$@\"",
       "without the entry 'store_tid'"},
      {"sed -i '4,$d' $4 && " + real_ptxas() + " \"$@\"", "wrote no kernel"},
      {"kill -SEGV $$", "crashed (Segmentation fault)"},
      {real_ptxas() + " \"$@\"; echo no licence; exit 3", "exited with 3: no licence"}};
  for (const auto& [script, message] : cases) {
    const Build build = build_with_script(script);
    EXPECT_CONTAINS(build.error, message);
    EXPECT_TRUE(build.cubin.empty());
  }
  EXPECT_CONTAINS(build_with_script("sleep 600", 0.2).error, "did not finish");
}

TEST(Program, IsNeverCachedSinceItsPartsAreUnknown) {
  write_program("inner", "#!/bin/sh\nexec " + real_ptxas() + " \"$@\"\n");
  EXPECT_EQ(build_with_script("./inner \"$@\"").error, "");
  write_program("inner", "#!/bin/sh\nexit 1\n");
  EXPECT_CONTAINS(build_with_script("./inner \"$@\"").error, "exited with 1");
}

TEST(Cuda, AFileGoesThroughNvccWhereThereIsOneAndBuiltInSourceThroughNvrtc) {
  const Source file = cuda_file("k.cu", "#define VALUE 1\n");
  EXPECT_EQ(stages_of(build_with("ptxas", file)), "nvcc ptxas");
  Source built_in = file;
  built_in.path.clear();
  EXPECT_EQ(stages_of(build_with("ptxas", built_in)), "nvrtc ptxas");
  const Variable no_nvcc("WORKBENCH_NVCC", "/nowhere");
  EXPECT_EQ(stages_of(build_with("ptxas", file)), "nvrtc ptxas");
}

TEST(Cuda, AFailureNamesTheStageAndTheUsersLine) {
  Source source = cuda_file("k.cu", "\n");
  source.defines = {"A", "B"};
  const Build build = build_with("nvrtc+ptxas", source);
  EXPECT_CONTAINS(build.error, "nvrtc failed: k.cu(2): error: identifier \"VALUE\"");
  EXPECT_EQ(stages_of(build), "nvrtc");
}

TEST(Cuda, EachCompilerFindsHeadersAndDefinesWhateverThePathHolds) {
  write_file("a,b $(x)/near.h", "#include <far.h>\n");
  write_file("in c/far.h",
             "#include <stdint.h>\n#define VALUE sum(PAIR)\n"
             "__device__ inline uint32_t sum(int a, int b) { return a + b; }\n");
  Source source = cuda_file("a,b $(x)/k.cu", "#include \"near.h\"\n");
  source.include_folders = {"in c"};
  source.defines = {"PAIR=4000,321"};
  Names specs = {"nvcc", "nvrtc"};
  if (find_program("clang++")) specs.emplace_back("clang");
  for (const auto& spec : specs) {
    const Build build = build_with(spec, source);
    EXPECT_EQ(build.error, "") << spec;
    EXPECT_CONTAINS(build.ptx, "4321");
    EXPECT_EQ(build.entries, Names{"fill"});
  }
}

TEST(Cuda, WithNoHostCompilerAFileGoesThroughNvrtc) {
  const Variable no_gcc("NVCC_CCBIN", "/nowhere/g++");
  const Source file = cuda_file("k.cu", "#define VALUE 1\n");
  EXPECT_EQ(stages_of(build_with("ptxas", file)), "nvrtc ptxas");
  EXPECT_TRUE(build_with("nvcc", file).could_not_run);
}

TEST(Cuda, NvrtcTakesTheUsualHostHeaders) {
  const std::string headers =
      "#include <cfloat>\n#include <climits>\n#include <cmath>\n#include <cstddef>\n"
      "#include <cstdint>\n#include <cstdio>\n#include <cstdlib>\n#include <cstring>\n"
      "static_assert(UINT32_MAX == ~0U && INT64_MIN < 0 && INT_MAX == 0x7fffffff, \"\");\n"
      "#define VALUE std::sqrt(out[0] * FLT_MIN) + std::size_t(1) + (out[1] < INFINITY)\n";
  for (const char* more : {"", "#include <cooperative_groups.h>\n#include <cuda_fp16.h>\n"})
    EXPECT_EQ(build_with("nvrtc", cuda_file("k.cu", headers + more)).error, "");
  const Source wide = source_file("w.cu", "#include <cstdint>\n__global__ void k(int64_t) {}");
  EXPECT_EQ(build_with("nvrtc", wide).entries, Names{"_Z1kl"});
}

TEST(Cuda, GencodeChoosesTheTarget) {
  const auto one = make_toolchain("nvcc -gencode arch=compute_80,code=sm_86");
  EXPECT_EQ(one->only_target(), Arch{86});
  const Build build = build_with(
      "nvcc -gencode=arch=compute_80,code=[sm_80,sm_90] -gencode arch=compute_120,code=sm_120",
      cuda_file("k.cu", "#define VALUE __CUDA_ARCH__ + 7000\n"));
  EXPECT_EQ(build.error, "");
  EXPECT_CONTAINS(build.ptx, "7800");
}

TEST(Cuda, AHungNvrtcTimesOutAndTheNextBuildWorks) {
  // Each level doubles the text that the preprocessor must read, and leaves nothing of it.
  std::string endless = "#define M0()\n";
  for (int i = 1; i <= 50; ++i) endless += fmt::format("#define M{0}() M{1}() M{1}()\n", i, i - 1);
  const auto nvrtc = make_toolchain("nvrtc");
  EXPECT_CONTAINS(nvrtc->build(cuda_file("a.cu", endless + "M50()\n"), sm_90, 0.3).error,
                  "nvrtc did not finish");
  EXPECT_EQ(nvrtc->build(cuda_file("b.cu", "#define VALUE 1\n"), sm_90, 300).error, "");
}

TEST(Cuda, AHeaderIsASource) {
  const Source header = source_file("k.cuh", "#pragma once\n__global__ void k(int* p) { *p = 1; }");
  for (const char* compiler : {"nvcc", "nvrtc"})
    EXPECT_EQ(build_with(compiler, header).entries, Names{"_Z1kPi"}) << compiler;
}

TEST(Cuda, HavingNoKernelDiffersFromAnError) {
  EXPECT_TRUE(build_with("nvrtc", source_file("a.cuh", "__device__ void f() {}")).has_no_kernel);
  EXPECT_FALSE(build_with("nvrtc", source_file("b.cuh", "__device__ void f() {")).has_no_kernel);
}

TEST(Cuda, TheEntryInstantiatesATemplate) {
  Source source =
      source_file("k.cu", "template <int N> __global__ void fill(int* out) { *out = N; }");
  EXPECT_CONTAINS(build_with("nvrtc", source).error, "wrote no kernel: name a template's instance");
  source.entry = "fill<4321>";
  EXPECT_EQ(build_with("nvrtc", source).entries, Names{"_Z4fillILi4321EEvPi"});
  source.entry = "fil<4321>";
  EXPECT_CONTAINS(build_with("nvrtc", source).error, "--entry(1): error");
}

TEST(Cuda, NdebugRemovesAssertions) {
  Source source = source_file("k.cu", "__global__ void check(int* in) { assert(*in == 1); }");
  EXPECT_CONTAINS(build_with("nvrtc", source).ptx, "__assertfail");
  source.defines = {"NDEBUG"};
  const Build build = build_with("nvrtc", source);
  EXPECT_TRUE(build.ok() && !contains(build.ptx, "__assertfail")) << build.error;
}

TEST(Cuda, AFrontEndGetsNoCreditForPtx) {
  const Build build = build_with("nvrtc", ptx_file());
  EXPECT_EQ(stages_of(build), "ptxas");
  EXPECT_CONTAINS(build.borrowed, "nvrtc had no part");
}

TEST(Source, BadFilesAreNamed) {
  EXPECT_CONTAINS(error_of([] { read_source("no.ptx"); }), "no.ptx: cannot read it");
  EXPECT_CONTAINS(error_of([] { source_file("k.cu", " \n"); }), "k.cu: the file is empty");
  EXPECT_CONTAINS(error_of([] { source_file("k.txt", "x"); }), "not a .ptx, .cu, .cuh or .cubin");
  EXPECT_CONTAINS(error_of([] { source_file("k.cubin", "text"); }), "k.cubin");
}

TEST(Source, ACubinPassesThroughForItsOwnArchitecture) {
  const Source cubin = source_file("k.cubin", text_of(build_with("ptxas", ptx_file()).cubin));
  EXPECT_EQ(required_arch(cubin), sm_90);
  EXPECT_EQ(text_of(build_with("nvcc", cubin).cubin), cubin.content);
  EXPECT_CONTAINS(build_with("ptxas", cubin, sm_120).error, "a cubin for sm_90, not sm_120");
  EXPECT_EQ(required_arch(ptx_file()), std::nullopt);
  EXPECT_EQ(required_arch({.content = "/* .target sm_80 */ .target sm_90a, debug"}),
            (Arch{90, 'a'}));
}

TEST(Spec, MistakesAreExplained) {
  const std::pair<const char*, const char*> cases[] = {
      {"ptxsa", "did you mean 'ptxas'"},       {"./nowhere/ptxas -O1", "there is no such file"},
      {"nvcc+", "a name is missing"},          {"ptxas+ptxas", "a chain is a compiler from CUDA"},
      {"ptxas '-O1", "a quote is not closed"}, {"openptxas", "no checkout"},
      {"opencuda -O3", "takes no flags"}};
  for (const auto& each : cases)
    EXPECT_CONTAINS(error_of([&] { make_toolchain(each.first); }), each.second);
}

TEST(Spec, APlusInAPathOrAFlagIsNoChain) {
  write_program("a+b/as", "#!/bin/sh\nexec " + real_ptxas() + " \"$@\"\n");
  EXPECT_EQ(stages_of(build_with("./a+b/as -O1", ptx_file())), "as");
  const Source source = cuda_file("k.cu", "#define VALUE 1\n");
  EXPECT_EQ(stages_of(build_with("nvrtc -std=c++20", source)), "nvrtc");
  EXPECT_EQ(stages_of(build_with("nvrtc -std=c++20+./a+b/as -O1", source)), "nvrtc as");
  EXPECT_EQ(make_toolchain("ptxas -arch=sm_86")->only_target(), Arch{86});
}

TEST(Text, QuotedWordsComeBack) {
  EXPECT_TRUE(rc::check([](const Names& words) {
    Names quoted;
    for (const auto& word : words) quoted.push_back(shell_quote(word));
    RC_ASSERT(split_words(join(quoted, " "), "test") == words);
  }));
}

}  // namespace
}  // namespace workbench::toolchain

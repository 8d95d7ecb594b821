#include <fmt/core.h>

#include <set>

#include "base/files.hpp"
#include "cli/inferred.hpp"

namespace workbench::test {
namespace {

constexpr int seeds = 5, many_seeds = 20;

const Words against_o0 = {"--compare", "ptxas -O0"};

std::string sample(const std::string& name) { return source_path("tests/data/inference") / name; }

struct Sample {
  std::string file;
  u64 least_threads = 0;
  std::string flags;  // a part of the launch
};

void PrintTo(const Sample& one, std::ostream* out) { *out << one.file; }

void expect_full_pass(const Sample& one) {
  for (int seed = 1; seed <= seeds; ++seed) {
    const Json record = run_emulated(Words{one.file} + against_o0, seed).json();
    ASSERT_TRUE(has_verdict(record, "PASS"));
    EXPECT_GE(count_after("--grid", record) * count_after("--block", record), one.least_threads);
    EXPECT_CONTAINS(join(launch_of(record), " "), one.flags);
    EXPECT_GT(record["coverage"].number(), 0.9);
  }
}

class BareFile : public testing::TestWithParam<Sample> {};

TEST_P(BareFile, PassesOnAFullLaunch) {
  const auto& [file, least_threads, flags] = GetParam();
  expect_full_pass({sample(file), least_threads, flags});
}

INSTANTIATE_TEST_SUITE_P(
    Inferred, BareFile,
    testing::Values(Sample{"glued.ptx", 512, "out:f32"}, Sample{"compute120.ptx", 512, "out:f32"},
                    Sample{"targets3.ptx", 512, "out:f32"}, Sample{"pragma.ptx", 512, "out:f32"},
                    Sample{"dyn_tab.ptx", 512, "--shared"}, Sample{"vtid.ptx", 512, "out:f32"},
                    Sample{"cache_hint.ptx", 512, "out:f32"},
                    Sample{"mma_no_tid.ptx", 32, "out:f32[1]"},
                    Sample{"atom_max_only.ptx", 32, "inout:u32[1]"},
                    Sample{"struct_ptr.cu", 256, "{in:f32["},
                    Sample{"no_atomics.cu", 256, "--block 256"}));

TEST(Inference, FindsTheOutputInUnoptimisedPtxFromClang) {
  const auto clang = find_program("clang++");
  if (!clang) GTEST_SKIP() << "needs clang++";
  const ProcessResult built = run_process(
      {.arguments = {*clang, "-xcuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80", "-nocudainc",
                     "-nocudalib", "-S", "-O0", "-o", "k.ptx", sample("o0_role.cu")}});
  ASSERT_TRUE(built.ok()) << built.err;
  expect_full_pass({"k.ptx", 256, "--arg out:"});
}

TEST(Inference, AStructOfPointersCanBeGiven) {
  const Words call = {sample("struct_ptr.cu"),
                      "--grid",
                      "1",
                      "--block",
                      "64",
                      "--arg",
                      "{in:f32[50], out:f32[50], s32=50}"};
  const Json record = run_emulated(call + against_o0).json();
  EXPECT_TRUE(has_verdict(record, "PASS"));
  EXPECT_FALSE(record["inferred"].boolean());
}

TEST(Inference, AWorkspaceThatDiffersIsUndecidedUntilItIsNamed) {
  const Words pair = {sample("scratch_new.cu"), "--baseline", sample("scratch_old.cu")};
  for (int seed = 1; seed <= seeds; ++seed) {
    const Outcome open = run_emulated(pair, seed);
    EXPECT_EQ(open.exit_code, 2) << open.json()["reason"].string();
    EXPECT_EQ(open.json()["finding"]["kind"].string(), "undecided");
    EXPECT_CONTAINS(open.json()["reason"].string(), "=scratch");
    EXPECT_TRUE(
        has_verdict(run_emulated(pair + Words{"--arg", "tmp=scratch"}, seed).json(), "PASS"));
  }
  EXPECT_TRUE(has_verdict(run_emulated(pair + Words{"--arg", "tmp=out"}).json(), "WRONG"));
}

TEST(Inference, StressHoldsAKernelWithNoAtomicsToTheSameBits) {
  for (int seed = 1; seed <= seeds; ++seed) {
    const Outcome outcome =
        run_workbench(Words{"stress", sample("no_atomics.cu"), "--device", "emu", "--launches",
                            "20", "--format", "json", "--seed", std::to_string(seed)});
    ASSERT_EQ(outcome.exit_code, 0) << outcome.all();
    EXPECT_EQ(outcome.json()["within_tolerance"].dump_line(), "[]");
  }
}

TEST(Inference, FindsKnownBugsInTheirBareFiles) {
  if (!contains(run_cuda_tool({"ptxas", "--version"}), "release 13.0"))
    GTEST_SKIP() << "needs ptxas 13.0";
  const Words names = {"absmax",      "cnot_funnel",         "max_of_steps",      "mixed_min_max",
                       "mul_hi_loop", "neg16_widen",         "prmt_sign_mask",    "rot_sub64",
                       "sat_sub_add", "select_by_low_words", "shifted_out_carry", "slct_constant"};
  fs::create_directory("bare");
  for (const std::string& name : names)
    fs::copy(source_path("kernels/known-bugs/" + name + ".ptx"), "bare");
  for (int seed = 1; seed <= many_seeds; ++seed) {
    const Json suite = run_emulated(Words{"bare"} + against_o0, seed).json();
    ASSERT_EQ(suite["kernels"].items().size(), names.size());
    for (const Json& record : suite["kernels"].items()) {
      const std::string name = record["kernel"].string();
      // The two builds differ there too, but PTX allows both.
      EXPECT_TRUE(has_verdict(record, name == "neg16_widen" ? "SKIPPED" : "WRONG"))
          << name << ", seed " << seed;
      EXPECT_TRUE(record["inferred"].boolean());
    }
  }
}

TEST(Inference, MeetsOneBadValueOfSixteenBits) {
  const Words places = {"low", "middle", "high"};
  for (int seed = 1; seed <= many_seeds; ++seed) {
    const std::string size = seed % 2 == 0 ? "" : "_sized";
    const Words pair = {source_path("tests/data/kernels/rare_values.cu"), "--entry",
                        places[seed % 3] + size, "--baseline-entry", "right" + size};
    const Json record = run_emulated(pair, seed).json();
    EXPECT_TRUE(has_verdict(record, "WRONG"));
    if (seed > 2) continue;
    EXPECT_TRUE(has_verdict(run_emulated(pair + launch_of(record), seed).json(), "WRONG"));
  }
}

constexpr std::string_view scale = R"(__global__ void scale(float* y, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}
)";

void write_zeros(const std::string& name, std::string_view type, std::size_t bytes) {
  const std::string header = fmt::format(
      "{:117}\n", fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': (64,), }}", type));
  write_file(name, std::string("\x93NUMPY\1\0\x76\0", 10) + header + std::string(64 * bytes, '\0'));
}

TEST(Inference, AnArrayOfAnotherTypeThanItsParameterIsRefused) {
  write_file("k.cu", scale);
  write_zeros("single.npy", "<f4", 4);
  write_zeros("double.npy", "<f8", 8);
  const auto whole = [](const std::string& input) {
    return Words{"k.cu",        "--grid", "1",   "--block", "64",    "--arg",
                 "out:f32[64]", "--arg",  input, "--arg",   "s32=64"} +
           against_o0;
  };
  const auto partial = [](const std::string& input) {
    return Words{"k.cu", "--arg", "x=" + input, "--arg", "n=64"} + against_o0;
  };
  for (const Words& words : {whole("in:@single.npy"), partial("in:@single.npy")})
    EXPECT_TRUE(has_verdict(run_emulated(words).json(), "PASS"));
  for (const Words& words : {whole("in:@double.npy"), partial("in:@double.npy")}) {
    const Outcome outcome = run_emulated(words);
    EXPECT_EQ(outcome.exit_code, 2);
    for (const char* part : {"double.npy", "f64", "f32"}) EXPECT_CONTAINS(outcome.err, part);
  }
}

TEST(Inference, OneArgumentIsGivenAndTheRestFollowsItInEachFileOfAFolder) {
  write_file("d/a.cu", scale);
  write_file("d/b.cu", std::string(scale) +
                           "__global__ void fill(int n, int* y) {"
                           "for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = i; }");
  const Json suite = run_emulated(Words{"d", "--arg", "n=1000"} + against_o0).json();
  std::set<std::string> names;
  for (const Json& record : suite["kernels"].items()) {
    names.insert(record["full_name"].string());
    EXPECT_TRUE(has_verdict(record, "PASS"));
    EXPECT_CONTAINS(join(launch_of(record), " "), "32[1000]");
    EXPECT_CONTAINS(join(launch_of(record), " "), "--arg s32=1000");
  }
  EXPECT_EQ(names, (std::set<std::string>{"a:scale", "b:fill", "b:scale"}));
}

TEST(Inference, AMismatchInAHeaderNamesTheStoreAndItsThread) {
  write_file("old.cuh", scale);
  write_file("new.cuh", R"(__global__ void scale(float* y, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n)
    y[i] = (i == 300 ? 3 : 2) * x[i];
})");
  const Words pair = {"new.cuh", "--baseline", "old.cuh", "--arg", "n=1000"};
  const Json record = run_emulated(pair).json();
  const Json& finding = record["finding"];
  EXPECT_TRUE(has_verdict(record, "WRONG"));
  EXPECT_EQ(record["full_name"].string(), "new:scale");
  EXPECT_EQ(record["mismatch"]["total"].integer(), 1000);
  EXPECT_EQ(finding["kind"].string(), "mismatch");
  EXPECT_EQ(finding["line"].integer(), 4);
  EXPECT_EQ(finding["thread"].integer(), 300);
  EXPECT_CONTAINS(finding["instruction"].string(), "STG");

  const Outcome shown = run_workbench(Words{"run", "--device", "emu"} + pair);
  EXPECT_CONTAINS(shown.out, "new.cuh:4");
  EXPECT_CONTAINS(shown.out, "y[i] = (i == 300 ? 3 : 2) * x[i];");
}

}  // namespace
}  // namespace workbench::test

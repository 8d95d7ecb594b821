#include <fmt/core.h>
#include <algorithm>
#include <cstdlib>

#include "support/binaries.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

using Names = std::vector<std::string>;

Outcome inspect(const Bytes& content, Names flags = {}) {
  write_file("my lib é.bin", content);
  flags.insert(flags.begin(), {"inspect", "my lib é.bin"});
  return run_workbench(flags, {"PATH=/nowhere"});
}

Names column(const Json& records, std::string_view key) {
  Names values;
  for (const Json& record : records.items()) values.push_back(record[key].string());
  return values;
}

Names kernels_matching(const std::string& pattern) {
  const Outcome outcome =
      inspect(sample_cubin(), {"--kernel", pattern, "--sort", "name", "--format", "json"});
  return column(outcome.json()["kernels"], "demangled");
}

void expect_refusal(const Outcome& outcome, std::string_view cause) {
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_EQ(outcome.out, "");
  EXPECT_CONTAINS(outcome.err, cause);
}

TEST(Inspect, ListsKernelsWithTheirFigures) {
  EXPECT_CONTAINS(inspect(sample_cubin()).out, "void filters::scale<float>(float*, float)");
  const Json kernels =
      inspect(sample_fatbin("size"), {"--arch", "sm_80", "--sort", "regs", "--format", "json"})
          .json()["kernels"];
  ASSERT_EQ(kernels.items().size(), 4);
  const Json& busy = kernels[0];
  EXPECT_EQ(busy["kernel"].string(), "busy");
  EXPECT_EQ(busy["arch"].string(), "sm_80");
  EXPECT_EQ(busy["stack_bytes"].integer(), 80);
  EXPECT_EQ(busy["shared_bytes"].integer(), 256);
  EXPECT_EQ(busy["constant_bytes"].integer(), 0x160 + 24);
  EXPECT_EQ(busy["parameters"][2]["offset"].integer(), 16);
  EXPECT_EQ(busy["code_bytes"].integer(), 16 * busy["sass_total"].integer());
}

TEST(Inspect, SelectsKernelsByPartOrPattern) {
  const std::string floats = "void filters::scale<float>(float*, float)";
  const std::string ints = "void filters::scale<int>(int*, int)";
  EXPECT_EQ(kernels_matching("scale"), (Names{floats, ints}));
  EXPECT_EQ(kernels_matching("(float*"), Names{floats});
  EXPECT_EQ(kernels_matching("filters::*<i?t>"), Names{ints});
  EXPECT_EQ(kernels_matching("5clear"), Names{"filters::clear(int*)"});
}

TEST(Inspect, EveryViewTakesAKernelAndEveryFormat) {
  for (const char* view : {"--res-usage", "--nv-info"}) {
    const auto show = [&](const char* format) {
      return inspect(sample_fatbin("speed"), {view, "--kernel", "clear", "--format", format});
    };
    EXPECT_CONTAINS(show("table").out, "== my lib é.2.sm_90.cubin ==");
    EXPECT_EQ(column(show("json").json()["cubins"], "arch"), (Names{"sm_80", "sm_90"}));
    const std::string csv = show("csv").out;
    EXPECT_EQ(csv.rfind("cubin,arch,"), 0);
    EXPECT_CONTAINS(csv, "_ZN7filters5clearEPi");
    EXPECT_FALSE(contains(csv, ".busy") || contains(csv, ",busy")) << csv;
  }
}

TEST(Inspect, QuotesNamesInCsv) {
  EXPECT_CONTAINS(inspect(sample_cubin(), {"--format", "csv"}).out,
                  ",\"void filters::scale<int>(int*, int)\",my lib é.bin,sm_90,");
}

TEST(Inspect, ListsAndExtractsUnderEveryCompression) {
  ASSERT_TRUE(inspect(sample_fatbin("none"), {"--extract", "none"}).ok());
  for (const auto& [mode, codec] : {std::pair{"speed", "lz4"}, {"size", "zstd"}}) {
    const Json images =
        inspect(sample_fatbin(mode), {"--list", "--format", "json"}).json()["images"];
    EXPECT_EQ(column(images, "kind"), (Names{"cubin", "cubin", "ptx"}));
    EXPECT_EQ(column(images, "compression"), Names(3, codec));
    EXPECT_CONTAINS(inspect(sample_fatbin(mode), {"--extract", mode}).out, "wrote 3 files");
    for (const std::string& name : column(images, "name"))
      EXPECT_EQ(read_file(fs::path(mode) / name), read_file(fs::path("none") / name)) << name;
  }
  run_cuda_tool({"ptxas", "-arch=sm_90", "size/my lib é.1.sm_90.ptx", "-o", "again.cubin"});
}

TEST(Inspect, ReadsSharedLibrariesAndExecutables) {
  write_file("module.o",
             compile_sample({"nvcc", "-c", "-arch=sm_120f", "-Xcompiler=-fPIC"}, "module.cu"));
  write_file("main.c", "int main() { return 0; }");
  for (const char* option : {"-shared", "main.c"}) {
    ASSERT_TRUE(
        run_process({{"gcc", option, "module.o", "-Wl,--warn-unresolved-symbols", "-o", "linked"}})
            .ok());
    const Outcome outcome = inspect(read_file("linked"), {"--arch", "sm_120", "--format", "json"});
    EXPECT_EQ(column(outcome.json()["kernels"], "arch"), Names(4, "sm_120f"));
  }
}

TEST(Inspect, ReportsABadCubinAndReadsTheRest) {
  const Bytes fatbin = sample_fatbin("none");
  const auto cubin =
      inspect(fatbin, {"--list", "--format", "json"}).json()["images"][0]["offset"].integer();
  const Outcome outcome =
      inspect(with_value(fatbin, cubin + 40, u64{1} << 40), {"--format", "json"});
  EXPECT_EQ(outcome.exit_code, 2);
  EXPECT_CONTAINS(outcome.err, "my lib é.bin(my lib é.1.sm_80.cubin)+0x28: the section table");
  EXPECT_EQ(column(outcome.json()["kernels"], "arch"), Names(4, "sm_90"));
  EXPECT_EQ(outcome.json()["problems"].items().size(), 1);
}

TEST(Inspect, EveryViewReportsAClaimOfTerabytes) {
  constexpr u64 first_inflated_size = 16 + 56;
  const Bytes bomb = with_value(sample_fatbin("size"), first_inflated_size, u64{1} << 42);
  for (const char* view : {"--list", "--extract=out", "--res-usage", "--nv-info", "--sort=regs"}) {
    const Outcome outcome = inspect(bomb, {view});
    EXPECT_EQ(outcome.exit_code, 2) << view;
    EXPECT_CONTAINS(outcome.err, "claims to inflate to 4398046511104 bytes");
    EXPECT_NE(outcome.out, "") << view;
  }
}

TEST(Inspect, AnEmptyAnswerIsAnError) {
  expect_refusal(inspect({}), "the file is empty");
  expect_refusal(inspect(Bytes(100, 'x')), "this is not a CUDA binary");
  expect_refusal(run_workbench({"inspect", build_path("workbench")}), "holds no device code");
  expect_refusal(inspect(sample_fatbin("size"), {"--arch", "sm_75"}), "it has sm_80, sm_90");
  for (const char* view : {"--list", "--res-usage", "--nv-info", "--sort=regs"})
    expect_refusal(inspect(sample_cubin(), {view, "--kernel", "gemm", "--format", "json"}),
                   "no kernel matches 'gemm'");
  expect_refusal(inspect(compile_sample({"nvcc", "-fatbin", "-arch=compute_80", "-code=compute_80"},
                                        "module.cu")),
                 "the device code is all PTX");
}

TEST(Inspect, RefusesFlagsThatClash) {
  expect_refusal(inspect(sample_cubin(), {"--list", "--nv-info"}), "choose one of");
  expect_refusal(inspect(sample_cubin(), {"--res-usage", "--sort", "regs"}), "--sort orders");
}

TEST(Inspect, ReadsTheCubinsOfOpenPtxas) {
  const char* stack = std::getenv("WORKBENCH_TEST_STACK_ROOT");
  if (stack == nullptr) GTEST_SKIP() << "needs FORGE_WORKBENCH_STACK_ROOT";
  const fs::path checkout = fs::path(stack) / "openptxas";
  ASSERT_TRUE(run_process({{"python3", "-B", checkout / "__main__.py",
                            checkout / "examples/vector_add.ptx", "--out", "k.cubin"}})
                  .ok());
  const Json kernel = inspect(read_file("k.cubin"), {"--format", "json"}).json()["kernels"][0];
  EXPECT_EQ(kernel["kernel"].string(), "vector_add");
  EXPECT_EQ(kernel["arch"].string(), "sm_120");
  EXPECT_EQ(kernel["parameter_count"].integer(), 4);
  EXPECT_CONTAINS(inspect(read_file("k.cubin"), {"--nv-info"}).out, "EIATTR_REGCOUNT");
}

TEST(Inspect, DemanglesStaticKernelsOfRelocatableCode) {
  write_file("static.cu",
             "static __global__ void fill(int* p) { *p = 1; }\n"
             "void launch(int* p) { fill<<<1, 1>>>(p); }\n");
  run_cuda_tool({"nvcc", "-arch=sm_90", "-rdc=true", "-cubin", "static.cu"});
  const Json kernel =
      run_workbench({"inspect", "static.cubin", "--format", "json"}).json()["kernels"][0];
  EXPECT_EQ(kernel["demangled"].string(), "fill(int*)");
}

TEST(Inspect, AnUnknownAbiIsAnError) {
  constexpr u64 abi_version_at = 8;
  expect_refusal(inspect(with_value(sample_cubin(), abi_version_at, u8{9})), "ABI version 9");
}

TEST(Inspect, ShowsAFamilyTarget) {
  const Bytes cubin = compile_sample({"ptxas", "-arch=sm_120f"}, "rare_attributes.ptx");
  EXPECT_EQ(column(inspect(cubin, {"--format", "json"}).json()["kernels"], "arch").at(0),
            "sm_120f");
}

TEST(Inspect, CountsSpillsAsPtxasDoes) {
  for (const char* arch : {"-arch=sm_80", "-arch=sm_90", "-arch=sm_120"}) {
    const std::string log = run_cuda_tool({"ptxas", "-v", arch, "-maxrregcount=24", "-o", "k.cubin",
                                           source_path("kernels/registers/register_spill.ptx")});
    const Json kernel = inspect(read_file("k.cubin"), {"--format", "json"}).json()["kernels"][0];
    EXPECT_GT(kernel["spill_store_bytes"].integer(), 0);
    EXPECT_CONTAINS(log, fmt::format(" {} bytes spill stores, {} bytes spill loads",
                                     kernel["spill_store_bytes"].integer(),
                                     kernel["spill_load_bytes"].integer()));
  }
}

}  // namespace
}  // namespace workbench::test

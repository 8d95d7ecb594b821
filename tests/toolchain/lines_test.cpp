#include "toolchain/lines.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <set>

#include "cubin/names.hpp"
#include "helpers.hpp"

namespace workbench::toolchain {
namespace {

using testing::ElementsAre;

// The low 9 bits of an instruction, which are the same on sm_90 and sm_120.
enum Opcode { stg = 0x186, shfl = 0x189, bar = 0x11d };

std::string shown(const std::optional<Line>& line) {
  return line ? fmt::format("{}:{}: {}", line->file, line->number, line->text) : "none";
}

struct Lines {
  Lines(std::string_view spec, const Source& source, Arch arch = sm_90) {
    const auto toolchain = make_toolchain(spec);
    build = toolchain->build(source, arch, 300);
    EXPECT_EQ(build.error, "");
    const cubin::Cubin made = cubin::parse_cubin({"made", build.cubin});
    const cubin::Kernel& kernel = cubin::find_kernel(made, "k");
    code = kernel.code;
    LinedCubins cubins;
    table = find_lines(*toolchain, source, arch, build, kernel.name, 300, cubins);
  }

  std::set<std::string> of(Opcode opcode) const {
    std::set<std::string> lines;
    for (u32 offset = 0; offset < code.size(); offset += 16)
      if ((ByteReader{"code", code}.read<u16>(offset) & 0x1ff) == opcode)
        lines.insert(shown(table.at(offset)));
    return lines;
  }

  Build build;
  ByteSpan code;
  LineTable table;
};

Source cuda_file() {
  write_file("code/sum.cuh", R"(__device__ __forceinline__ float pair_sum(float v) {
  return v + __shfl_xor_sync(~0u, v, 1);
}
)");
  Source source = source_file("code/k.cu", R"(#include "sum.cuh"
__global__ void other(int* p) { *p = 1; }
__global__ void k(float* y) {
  float v = pair_sum(y[threadIdx.x]);
  __syncthreads();
  y[threadIdx.x] = v / y[SIZE];
}
)");
  source.defines = {"SIZE=64"};
  return source;
}

const std::string barrier = "code/k.cu:5: __syncthreads();";
const std::string store = "code/k.cu:6: y[threadIdx.x] = v / y[SIZE];";

TEST(Lines, CudaHasTheUsersFilesAndLines) {
  for (const auto& [spec, arch] : {std::pair{"ptxas", sm_90}, {"nvcc", sm_120}, {"nvrtc", sm_90}}) {
    SCOPED_TRACE(spec);
    const Lines lines(spec, cuda_file(), arch);
    EXPECT_THAT(lines.of(stg), ElementsAre(store));
    EXPECT_THAT(lines.of(bar), ElementsAre(barrier));
    EXPECT_THAT(lines.of(shfl),
                ElementsAre("code/sum.cuh:2: return v + __shfl_xor_sync(~0u, v, 1);"));
    EXPECT_EQ(shown(lines.table.start), "code/k.cu:3: __global__ void k(float* y) {");
    // The division's slow path comes last, and is ptxas's own code.
    EXPECT_EQ(shown(lines.table.at(lines.code.size() - 16 * 24)), "none");
  }
}

TEST(Lines, ClangKeepsItsCodeAtO0AndNamesTheCallOfItsHeaders) {
  if (!find_program("clang")) GTEST_SKIP() << "no clang";
  const Lines lines("clang+ptxas -O0", cuda_file());
  EXPECT_THAT(lines.of(bar), ElementsAre(barrier));
  EXPECT_THAT(lines.of(shfl), ElementsAre("code/k.cu:4: float v = pair_sum(y[threadIdx.x]);"));
}

TEST(Lines, EmbeddedSourceInAnAnonymousNamespace) {
  const Source source{Source::Kind::cuda, "catalog/k.cu",
                      "namespace {\n__global__ void k(int* p) {\n  *p = 1;\n}\n}\n"
                      "void* keep() { return (void*)k; }\n"};
  EXPECT_THAT(Lines("nvcc", source).of(stg), ElementsAre("catalog/k.cu:3: *p = 1;"));
}

TEST(Lines, HandWrittenPtxHasItsOwnLines) {
  const Source source = source_file(
      "k.ptx", "/* two\n lines */\n\n" + ptx_header + ptx_kernel("first") + ptx_kernel("k"));
  for (const char* spec : {"ptxas", "ptxas -O0"}) {
    const Lines lines(spec, source, sm_120);
    EXPECT_THAT(lines.of(stg), ElementsAre("k.ptx:22: st.global.u32 [%rd1], %r1;"));
    EXPECT_EQ(shown(lines.table.start), "k.ptx:16: .visible .entry k(.param .u64 p) {");
  }
}

TEST(Lines, TritonsPtxLeadsToThePythonOrElseToItself) {
  const std::string ptx = ptx_header + ptx_kernel("k", ".loc 2 9 1\nbar.sync 0;\n.loc 1 2 4") +
                          ".file 1 \"/elsewhere/add.py\"\n"
                          ".file 2 \"/env/site-packages/triton/language/standard.py\"\n";
  const Source source = source_file("k.ptx", ptx);
  EXPECT_THAT(Lines("ptxas", source).of(stg), ElementsAre("/elsewhere/add.py:2: "));
  write_file("add.py", "def k(p):\n    tl.store(p, i)\n");
  const Lines lines("ptxas", source);
  EXPECT_THAT(lines.of(stg), ElementsAre("add.py:2: tl.store(p, i)"));
  EXPECT_THAT(lines.of(bar), ElementsAre("k.ptx:10: bar.sync 0;"));
}

TEST(Lines, ACubinHasThoseItWasBuiltWith) {
  const Source source = cuda_file();
  const Source plain = source_file("k.cubin", text_of(build_with("nvcc", source).cubin));
  EXPECT_THAT(Lines("ptxas", plain).of(stg), ElementsAre("none"));
  test::run_cuda_tool({"nvcc", "-cubin", "-lineinfo", "-arch=sm_90", "-DSIZE=64", "code/k.cu"});
  EXPECT_THAT(Lines("ptxas", read_source("k.cubin")).of(stg), ElementsAre(store));
  write_file("code/k.cu", "\n" + source.content);
  EXPECT_THAT(Lines("ptxas", read_source("k.cubin")).of(stg), ElementsAre("code/k.cu:6: "));
}

TEST(Lines, OtherCodeGivesNoLineRatherThanAWrongOne) {
  const Source source = source_file("k.ptx", ptx_header + ptx_kernel("k"));
  Lines lines("ptxas -O0", source);
  LinedCubins cubins;
  lines.table =
      find_lines(*make_toolchain("ptxas -O3"), source, sm_90, lines.build, "k", 300, cubins);
  EXPECT_THAT(lines.of(stg), ElementsAre("none"));
}

TEST(Lines, ACompilerWithoutThemGivesTheStart) {
  test::write_program("assembler", fmt::format("#!/bin/sh\nexec '{}' \"$@\"\n",
                                               require_cuda_tool("ptxas").string()));
  const Lines lines("./assembler", cuda_file());
  EXPECT_TRUE(lines.table.rows.empty());
  EXPECT_EQ(shown(lines.table.start), "code/k.cu:3: __global__ void k(float* y) {");
}

TEST(Lines, OfAnError) {
  write_file("h.cuh", "first\nsecond\n");
  const Source cuda = source_file("k (1).cu", "one\ntwo\n"), ptx = source_file("k.ptx", "a\nb\n");
  const auto line = [](const Source& source, const char* error) {
    return shown(line_of_error(source, {.error = error}));
  };
  EXPECT_EQ(line(cuda, "nvcc exited with 1: k (1).cu(1): warning: x\nk (1).cu(2): error: y"),
            "k (1).cu:2: two");
  EXPECT_EQ(line(cuda, "clang exited with 1: ./h.cuh:2:7: error: y"), "h.cuh:2: second");
  EXPECT_EQ(line(cuda, "ptxas exited with 255: ptxas the PTX of k (1).cu, line 2; error   : y"),
            "none");
  EXPECT_EQ(line(ptx, "ptxas exited with 255: ptxas k.ptx, line 2; fatal   : y"), "k.ptx:2: b");
  EXPECT_EQ(line(ptx, "ptxas timed out"), "none");
}

}  // namespace
}  // namespace workbench::toolchain

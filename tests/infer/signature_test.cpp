#include "infer/signature.hpp"

#include <fmt/core.h>

#include "base/random.hpp"
#include "cubin/names.hpp"
#include "ptx/parse.hpp"
#include "support/support.hpp"

namespace workbench::infer {
namespace {

using Names = std::vector<std::string>;
using test::run_cuda_tool;
using test::source_path;

std::string describe(const Slot& slot, bool is_member) {
  constexpr const char* atomics[] = {"", " raising", " lowering"};
  constexpr const char* elements[] = {"", " lengths", " gather", " shared", " offsets", " scatter"};
  std::string text = is_member ? fmt::format("+{} ", slot.offset) : "";
  text += fmt::format("{}{}{}{}{}{}{}", name_of(slot.type),
                      slot.kind == Slot::Kind::pointer ? "*" : "", slot.is_read ? "r" : "",
                      slot.is_written ? "w" : "", atomics[static_cast<int>(slot.atomic)],
                      elements[static_cast<int>(slot.elements)], slot.is_used ? "" : " unused");
  for (const u64 value : slot.tested_values) text += fmt::format(" =={}", value);
  if (slot.divisor) text += fmt::format(" /{}", *slot.divisor);
  if (slot.length_of) text += fmt::format(" length of {}", *slot.length_of);
  return text;
}

std::string describe(const Signature& signature) {
  Names slots;
  for (const Slot& slot : signature.slots)
    slots.push_back(describe(slot, signature.is_struct[slot.parameter]));
  std::string text = join(slots, ", ") + ";";
  for (const auto& [name, axes] :
       {std::pair("tid", signature.thread_axes), std::pair("ctaid", signature.block_axes),
        std::pair("ntid", signature.block_size_axes),
        std::pair("nctaid", signature.grid_size_axes)})
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (axes[axis]) text += fmt::format(" {}.{}", name, "xyz"[axis]);
  return text + (signature.has_dynamic_shared ? " dynamic" : "") +
         (signature.needs_whole_warps ? " warps" : "") +
         (signature.is_order_dependent ? " order" : "");
}

Signature signature_of(std::string_view text, std::string_view name = "k",
                       std::string_view cuda = "") {
  const ptx::Module module = ptx::parse(text, "k.ptx");
  return find_signature({}, {.name = name}, {&module, cuda});
}

Names names_of(const Signature& signature) {
  Names names;
  for (const Slot& slot : signature.slots) names.push_back(slot.name);
  return names;
}

const fs::path samples = source_path("tests/infer/data/signatures.cu");

void expect_samples(const std::string& text) {
  const ptx::Module module = ptx::parse(text, "made.ptx");
  const std::string source = read_text(samples);
  int kernels = 0;
  for (const ptx::Function* function : module.functions()) {
    if (!function->is_entry) continue;
    ++kernels;
    const std::string lead = fmt::format("// {}: ", function->name);
    const auto start = source.find(lead) + lead.size();
    EXPECT_EQ(lead + describe(find_signature({}, {.name = function->name}, {&module})),
              lead + source.substr(start, source.find('\n', start) - start));
  }
  EXPECT_GT(kernels, 10);
}

TEST(Signature, OfWhatNvccMakes) {
  for (const char* flag : {"-lineinfo", "-G"}) {
    SCOPED_TRACE(flag);
    run_cuda_tool({"nvcc", "-ptx", "-arch=sm_90", flag, "-o", "made.ptx", samples});
    expect_samples(read_text("made.ptx"));
  }
}

TEST(Signature, OfWhatClangMakes) {
  const auto clang = find_program("clang++");
  if (!clang) GTEST_SKIP() << "needs clang++";
  for (const char* level : {"-O0", "-O3"}) {
    SCOPED_TRACE(level);
    expect_samples(
        run_process({.arguments = {*clang, "-xcuda", "--cuda-device-only", "--cuda-gpu-arch=sm_80",
                                   "-nocudainc", "-nocudalib", "-S", "-o-", level, samples}})
            .out);
  }
}

TEST(Signature, OfWhatTritonMakes) {
  EXPECT_EQ(
      describe(signature_of(read_text(source_path("tests/ptx/data/triton_lookup.ptx")), "lookup")),
      "f16*w, bf16*r, s64*r gather, s32*r lengths, f32, s32, u32*r unused, u32*r unused; "
      "tid.x ctaid.x");
}

TEST(Signature, OfOddlyWrittenPtx) {
  SKIP_WITHOUT_SHARED("cases/inference");
  const std::string usual = "f32*w, f32*r, u32; tid.x ctaid.x ntid.x";
  const std::pair<std::string, std::string> cases[] = {{"glued", usual},
                                                       {"compute120", usual},
                                                       {"targets3", usual},
                                                       {"pragma", usual},
                                                       {"vtid", usual},
                                                       {"cache_hint", usual},
                                                       {"dyn_tab", usual + " dynamic"},
                                                       {"mma_no_tid", "f32*w; warps"},
                                                       {"atom_max_only", "u32*rw raising; tid.x"}};
  for (const auto& [name, expected] : cases) {
    const std::string text = read_text(test::shared_path("cases/inference/" + name + ".ptx"));
    EXPECT_EQ(describe(signature_of(text)), expected) << name;
  }
}

// Untyped loads, guards, braces, comments and line markers.
const std::string untyped = R"(
.visible .entry other(.param .u32 unused) { ret; }
.visible .entry k(.param .u64 .ptr .global .align 1 out, .param .u64 in, // a comment; with a semicolon
                  .param .u64 offset, .param .align 4 .b8 pair[8], .param .u64 out_len)
.reqntid 128
{
  .reg .b32 %r<9>; .reg .b64 %rd<9>; .reg .pred %p1;
  ld.param.b64 %rd1, [out];
  ld.param.b64 %rd2, [in];
  cvta.to.global.u64 %rd2, %rd2;
  ld.param.b64 %rd3, [offset];
  .loc 1 7 3
  add.s64 %rd4, %rd3, %rd2;
$L__again:
  @%p1 ld.global.b32 { %r1 }, [ %rd4 + 0 ];
  ld.param.b32 %r2, [pair+4];
  { mul.f32 %r3, %r1, %r2; } /* st.global.b32 [%rd2], %r3; */
  @!%p1 st.global.b32 [ %rd1 + 0 ], { %r3 };
  mov.u32 %r4, %tid.y;
  ret;
})";

TEST(Signature, FindsRolesAndTypesFromUse) {
  const Signature signature = signature_of(untyped);
  EXPECT_EQ(describe(signature), "f32*w, f32*r, s64, +4 f32, u64 unused length of 0;");
  EXPECT_EQ(names_of(signature), (Names{"out", "in", "offset", "pair+4", "out_len"}));
  EXPECT_EQ(signature.parameter_sizes, (std::vector<u32>{8, 8, 8, 8, 8}));
}

TEST(Signature, APointerThatIsLostSightOfMayBeWritten) {
  EXPECT_EQ(describe(signature_of(
                ".entry k(.param .u64 p) { .reg .b64 a; ld.param.b64 a, [p]; frob [a], %tid.y; }")),
            "u32*rw; tid.y");
}

TEST(Signature, DamagedTextNeverBreaksIt) {
  Random random(1);
  for (int round = 0; round < 3000; ++round) {
    std::string text = untyped;
    for (int cut = 0; cut < 3; ++cut) {
      const std::string moved = text.substr(random.below(text.size()), random.below(9));
      const u64 at = random.below(text.size());
      text.replace(at, random.below(9), moved);
    }
    const ptx::Module module = ptx::parse(text, "k.ptx");
    if (const ptx::Function* kernel = module.find_function("k")) {
      EXPECT_EQ(find_signature({}, {.name = "k"}, {&module, text}).is_struct.size(),
                kernel->parameters.size());
    }
  }
}

const std::string declared = R"(
#include <cuda_bf16.h>
#include <cuda_fp8.h>
namespace space {
template <typename T, int N>
__global__ void __launch_bounds__(64) typed(T* __restrict__ a, const __nv_bfloat162* b /* , c */,
    const __nv_fp8x4_e5m2* c, const bool mask[], float4* d, size_t n, bool flag, int2 at) {}
template __global__ void typed<__half2, (1 > 0)>(__half2*, const __nv_bfloat162*,
    const __nv_fp8x4_e5m2*, const bool*, float4*, size_t, bool, int2);
}
extern "C" __global__ void plain(float* out, const float* in, long long n, float scale) {
  long long i = blockIdx.y * blockDim.y + threadIdx.y;
  for (; i < n; i += gridDim.y) out[i] = in[i] * scale;
})";

TEST(Signature, TakesTypesFromTheMangledNameAndNamesFromTheSource) {
  write_file("k.cu", declared);
  run_cuda_tool({"nvcc", "-cubin", "-arch=sm_90", "-o", "k.cubin", "k.cu"});
  const Bytes bytes = read_file("k.cubin");
  const cubin::Cubin cubin = cubin::parse_cubin({"k.cubin", bytes});
  const Signature typed = find_signature(cubin, find_kernel(cubin, "typed"), {.cuda = declared});
  EXPECT_EQ(describe(typed),
            "f16*rw, bf16*r, e5m2*r, bool*r, f32*rw, u64, bool, +0 s32, +4 s32; order");
  EXPECT_EQ(names_of(typed), (Names{"a", "b", "c", "mask", "d", "n", "flag", "at+0", "at+4"}));

  // With neither source nor PTX, there is still the disassembly.
  const Signature plain = find_signature(cubin, find_kernel(cubin, "plain"), {});
  EXPECT_EQ(describe(plain), "f32*rw, f32*rw, u64, f32; tid.y ctaid.y ntid.y nctaid.y order");
  EXPECT_EQ(plain.slots[1].name, "argument 1");
}

}  // namespace
}  // namespace workbench::infer

#include "prove/warpgroup_probe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "toolchain/toolchain.hpp"

namespace workbench::prove {
namespace {

constexpr u32 threads = 128, most_results = 16;

class Form {
 public:
  explicit Form(std::string_view text) : parts_(split(text, '+')) {
    const std::vector<std::string> known = {"registers",  "swizzle32",  "swizzle64", "swizzle128",
                                            "transposeA", "transposeB", "negateA",   "negateB",
                                            "clear",      "shifted"};
    for (const std::string_view option : std::span(parts_).subspan(1))
      if (std::ranges::count(known, option) == 0)
        throw Error("prove", fmt::format("{} has the unknown option {}", text, option),
                    "choose among " + join(known, ", "));
  }

  std::string instruction() const {
    const std::string_view name = parts_[0];
    const bool is_wide = name.ends_with("f16"),
               is_float = !name.ends_with('8') && !name.ends_with("popc");
    const bool in_f16 = contains(name, "k16.f16") || contains(name, "k32.f16");
    std::vector<std::string> results;
    for (u32 i = 0; i < (in_f16 ? most_results / 2 : most_results); ++i)
      results.push_back(fmt::format("r{}", i));
    std::string text = fmt::format(
        "wgmma.mma_async.sync.aligned{} {{{}}}, {}, b, {}", name.substr(name.find('.')),
        join(results, ", "), has("registers") ? "{r16, r17, r18, r19}" : "a", has("clear") ? 0 : 1);
    if (is_float) text += fmt::format(", {}, {}", has("negateA") ? -1 : 1, has("negateB") ? -1 : 1);
    if (is_wide && !has("registers")) text += has("transposeA") ? ", 1" : ", 0";
    if (is_wide) text += has("transposeB") ? ", 1" : ", 0";
    return text;
  }

  // All but the address of the tile. A shifted one starts a row into the swizzle's pattern.
  u64 descriptor() const {
    constexpr u64 leading_bytes = 2048, stride_bytes = 1024;
    const u64 swizzle = has("swizzle128") ? 1 : has("swizzle64") ? 2 : has("swizzle32") ? 3 : 0;
    return swizzle << 62 | stride_bytes / 16 << 32 | leading_bytes / 16 << 16 |
           (has("shifted") ? u64{1} << 49 | (128 + 32) / 16 : 0);
  }

 private:
  bool has(std::string_view option) const { return std::ranges::count(parts_, option) > 0; }

  std::vector<std::string_view> parts_;
};

// The block's operand sets, end to end, are its shared memory. A thread's own are also its C and
// its A.
std::string entry(std::size_t index, const Form& form) {
  const u32 bytes = warpgroup_layout.input_bytes();
  std::string text = fmt::format(
      ".entry {}{}(.param .u64 inputs, .param .u64 outputs, .param .u64 unused) {{\n"
      ".reg .b32 r<{}>, t, set, at;\n.reg .b64 in, out, a, b;\n.shared .align 1024 .b8 tile[{}];\n"
      "mov.u32 t, %tid.x;\nmov.u32 set, %ctaid.x;\nmad.lo.u32 set, set, {}, t;\n"
      "ld.param.u64 in, [inputs];\nmad.wide.u32 in, set, {}, in;\n"
      "ld.param.u64 out, [outputs];\nmad.wide.u32 out, set, {}, out;\n"
      "mov.u32 at, tile;\ncvt.u64.u32 a, at;\nshr.u64 a, a, 4;\nadd.u64 a, a, {};\nadd.u64 b, a, "
      "128;\n"
      "mad.lo.u32 at, t, {}, at;\n",
      probe_entry, index, bytes / 4, threads * bytes, threads, bytes,
      warpgroup_layout.output_bytes(), form.descriptor(), bytes);
  const auto four = [](u32 first) {
    return fmt::format("{{r{}, r{}, r{}, r{}}}", first, first + 1, first + 2, first + 3);
  };
  for (u32 at = 0; at < bytes; at += 16)
    text += fmt::format("ld.global.v4.b32 {0}, [in + {1}];\nst.shared.v4.b32 [at + {1}], {0};\n",
                        four(at / 4), at);
  text += "fence.proxy.async;\nbar.sync 0;\nwgmma.fence.sync.aligned;\n" + form.instruction() +
          ";\nwgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;\n";
  for (u32 first = 0; first < most_results; first += 4)
    text += fmt::format("st.global.v4.b32 [out + {}], {};\n", 4 * first, four(first));
  return text + "ret;\n}\n";
}

}  // namespace

bool is_warpgroup_form(std::string_view text) { return text.starts_with("wgmma.m64n32k"); }

Probe build_warpgroup_probe(std::span<const std::string> forms) {
  std::string ptx = ".version 8.4\n.target sm_90a\n.address_size 64\n";
  for (std::size_t i = 0; i < forms.size(); ++i) ptx += entry(i, Form(forms[i]));
  constexpr double timeout_s = 300;
  toolchain::Build build = toolchain::make_toolchain("ptxas")->build(
      {.name = "probe.ptx", .content = std::move(ptx)}, {90, 'a'}, timeout_s);
  if (!build.ok())
    throw Error("prove", build.error, "check the wgmma forms, which need ptxas 12.4 or later");
  return {std::move(build.cubin)};
}

}  // namespace workbench::prove

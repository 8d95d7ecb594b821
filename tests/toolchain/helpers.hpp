#pragma once

#include "base/cuda_tools.hpp"
#include "support/support.hpp"
#include "toolchain/toolchain.hpp"

namespace workbench::toolchain {

using test::Variable;

inline constexpr Arch sm_90{90}, sm_120{120};

inline std::string ptx_kernel(std::string_view name, std::string_view body = "") {
  return ".visible .entry " + std::string(name) + R"((.param .u64 p) {
  .reg .u32 %r<4>;
  .reg .u64 %rd<4>;
  ld.param.u64 %rd1, [p];
  mov.u32 %r1, %tid.x;
)" + std::string(body) +
         R"(
  st.global.u32 [%rd1], %r1;
  ret;
}
)";
}

inline const std::string ptx_header = ".version 8.0\n.target sm_80\n.address_size 64\n";

inline Source source_file(const fs::path& path, std::string_view content) {
  write_file(path, content);
  return read_source(path);
}

inline Source ptx_file() { return source_file("k.ptx", ptx_header + ptx_kernel("store_tid")); }

inline Build build_with(std::string_view spec, const Source& source, Arch arch = sm_90) {
  return make_toolchain(spec)->build(source, arch, 300);
}

// "nvcc ptxas".
inline std::string stages_of(const Build& build) {
  std::vector<std::string> names;
  for (const auto& stage : build.stages) names.push_back(stage.name);
  return join(names, " ");
}

}  // namespace workbench::toolchain

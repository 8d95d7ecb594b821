#include "suite/copy_ceiling.hpp"

#include <cstring>

#include "timing/timing.hpp"
#include "verify/device_buffers.hpp"

namespace workbench::suite {
namespace {

constexpr u32 threads = 256, bytes_per_thread = 16;

constexpr std::string_view copy_ptx = R"(.version 7.0
.target sm_75
.address_size 64
.visible .entry copy(.param .u64 to, .param .u64 from, .param .u64 count) {
  .reg .pred p;
  .reg .b32 r<7>;
  .reg .b64 d<5>;
  mov.u32 r0, %ctaid.x;
  mov.u32 r1, %ntid.x;
  mov.u32 r2, %tid.x;
  cvt.u64.u32 d0, r2;
  mad.wide.u32 d0, r0, r1, d0;
  ld.param.u64 d1, [count];
  setp.ge.u64 p, d0, d1;
  @p ret;
  ld.param.u64 d2, [from];
  ld.param.u64 d3, [to];
  mad.lo.u64 d2, d0, 16, d2;
  mad.lo.u64 d3, d0, 16, d3;
  ld.global.v4.b32 {r3, r4, r5, r6}, [d2];
  st.global.v4.b32 [d3], {r3, r4, r5, r6};
  ret;
}
)";

// The ceiling is the machine's, so it is never built by the toolchain under test.
Bytes build_copy(Arch arch, double timeout_s) {
  try {
    return toolchain::make_toolchain("ptxas")
        ->build({.name = "copy.ptx", .content = std::string(copy_ptx)}, arch, timeout_s)
        .cubin;
  } catch (const Error&) {
    return {};
  }
}

}  // namespace

std::optional<double> measure_copy_ceiling(device::Device& gpu, u64 bytes,
                                           const Settings& settings) {
  const u64 count = bytes / 2 / bytes_per_thread;
  const Bytes cubin = build_copy(gpu.info().arch.value(), settings.build_timeout_s);
  if (cubin.empty() || count == 0) return std::nullopt;
  try {
    const verify::ResetAtEnd reset(gpu);
    const auto allocate = [&] {
      return gpu.allocate(count * bytes_per_thread, device::Guard::plain, "the copy").address;
    };
    const std::array<u64, 3> parameters = {allocate(), allocate(), count};
    device::Launch launch{.kernel = load_by_name(gpu, cubin, "copy"),
                          .grid = {static_cast<u32>((count + threads - 1) / threads)},
                          .block = {threads},
                          .parameters = Bytes(sizeof parameters)};
    std::memcpy(launch.parameters.data(), parameters.data(), sizeof parameters);
    const timing::Timed timed = timing::time_workloads(
        gpu, {launch}, nullptr,
        {.conditions = {settings.cold}, .seed = settings.seed, .timeout_s = settings.timeout_s});
    return static_cast<double>(2 * count * bytes_per_thread) / timed.candidate.median_us / 1e3;
  } catch (const device::Fault&) {
    return std::nullopt;
  }
}

}  // namespace workbench::suite

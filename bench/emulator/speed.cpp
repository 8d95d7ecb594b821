// Times one Gray-Scott step on the emulator, beside the same step in scalar C++.
//
//   ./dev build emulator_speed && WORKBENCH_JOBS=1 build/emulator_speed bench/emulator/speed.cu
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>

#include "base/clock.hpp"
#include "base/parallel.hpp"
#include "emu/device.hpp"
#include "toolchain/toolchain.hpp"

namespace workbench {
namespace {

constexpr int size = 1024;
constexpr int repeats = 25;
constexpr double timeout_s = 600;

using Field = std::vector<float>;

[[gnu::noinline]] void step_on_host(float* next_u, float* next_v, const float* u, const float* v) {
  for (int y = 0; y < size; ++y) {
    for (int x = 0; x < size; ++x) {
      const int at = y * size + x;
      const int left = x == 0 ? at + size - 1 : at - 1, right = x == size - 1 ? at - x : at + 1;
      const int up = y == 0 ? at + (size - 1) * size : at - size,
                down = y == size - 1 ? x : at + size;
      const float spread_u = u[left] + u[right] + u[up] + u[down] - 4 * u[at];
      const float spread_v = v[left] + v[right] + v[up] + v[down] - 4 * v[at];
      const float reaction = u[at] * v[at] * v[at];
      const float new_u = u[at] + 0.16F * spread_u - reaction + 0.035F * (1 - u[at]);
      const float new_v = v[at] + 0.08F * spread_v + reaction - 0.1F * v[at];
      next_u[at] = new_u;
      next_v[at] = new_v;
    }
  }
}

double seconds_for(const std::function<void()>& work) {
  const double start = now_s();
  work();
  return now_s() - start;
}

Field make_field(int period) {
  Field field(size * size);
  for (std::size_t i = 0; i < field.size(); ++i)
    field[i] = 0.1F + static_cast<float>(i % period) / 200;
  return field;
}

ByteSpan bytes_in(const Field& field) {
  return {reinterpret_cast<const u8*>(field.data()), field.size() * sizeof(float)};
}

// The GPU's code fuses multiplies and adds, and the host's does not.
bool agree(const Field& expected, const Bytes& bytes) {
  Field got(expected.size());
  std::memcpy(got.data(), bytes.data(), bytes.size());
  return std::ranges::equal(expected, got,
                            [](float a, float b) { return std::abs(a - b) < 1e-5F; });
}

void measure(const toolchain::Source& source, Arch arch, device::Dim3 block) {
  const toolchain::Build build = toolchain::make_toolchain("ptxas")->build(source, arch, timeout_s);
  if (!build.ok()) throw std::runtime_error(build.error);
  u64 instructions = 0;
  const auto emulator = emu::open_device({.on_launch = [&](u64 count) { instructions = count; }});
  device::Launch launch{
      load_by_name(*emulator, build.cubin, "gray_scott"), {size / block.x, size / block.y}, block};

  std::array fields = {make_field(1), make_field(1), make_field(151), make_field(67)};
  std::vector<device::Buffer> buffers;
  for (const Field& field : fields) {
    buffers.push_back(
        emulator->allocate(bytes_in(field).size(), device::Guard::checked, "a field"));
    emulator->write(buffers.back(), bytes_in(field));
    append_value(launch.parameters, buffers.back().address);
  }
  append_value(launch.parameters, size);

  device::Remarks remarks;
  double host_s = timeout_s, emulated_s = timeout_s;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    host_s = std::min(host_s, seconds_for([&] {
                        step_on_host(fields[0].data(), fields[1].data(), fields[2].data(),
                                     fields[3].data());
                      }));
    emulated_s = std::min(
        emulated_s, seconds_for([&] {
          emulator->run_watched({&launch, 1}, timeout_s, std::span(buffers).subspan(2), remarks);
        }));
  }
  if (remarks.conflict || remarks.search != device::Remarks::Search::complete)
    throw std::runtime_error("the search for races did not end cleanly");
  if (!agree(fields[0], emulator->read(buffers[0])) ||
      !agree(fields[1], emulator->read(buffers[1])))
    throw std::runtime_error("the emulator's result differs from the host's");
  fmt::print("{:<6}  {:>3} x {:<2}  {:>7.2f}  {:>11.2f}  {:>5.1f}  {:>21.1f}\n", arch.name(),
             block.x, block.y, host_s * 1e3, emulated_s * 1e3, emulated_s / host_s,
             emulated_s * 1e9 / instructions);
}

}  // namespace
}  // namespace workbench

int main(int argc, char** argv) try {
  using namespace workbench;
  if (argc != 2) throw std::runtime_error("usage: emulator_speed bench/emulator/speed.cu");
  const toolchain::Source source = toolchain::read_source(argv[1]);
  fmt::print("best of {}; emulator threads: {}\n", repeats, core_count());
  fmt::print("arch    block     host ms  emulator ms  ratio  ns a warp instruction\n");
  for (const int sm : {90, 120})
    for (const device::Dim3 block : {device::Dim3{32, 8}, device::Dim3{16, 16}})
      measure(source, {sm}, block);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}

// Compares two kernels many times, each time as `workbench run --mode bench` would, and prints the
// results as JSON. Both kernels take (out, in).
//
// timing_trials WORKBENCH TRIALS ENTRY BLOCK CANDIDATE.cubin GRID BASELINE.cubin GRID

#include <fmt/core.h>

#include "base/random.hpp"
#include "gpu/device.hpp"
#include "timing/timing.hpp"

namespace {

using namespace workbench;

Bytes random_floats(u64 size) {
  Random random(1);
  Bytes bytes;
  while (bytes.size() < size) append_value(bytes, static_cast<float>(random.unit()));
  return bytes;
}

Json run_trials(const std::vector<std::string>& words) {
  const auto number = [&](std::size_t at) { return static_cast<u32>(std::stoul(words[at])); };
  const auto gpu = gpu::open_device({.program = words[1]});
  const u64 size = u64{16} * number(4) * std::max(number(6), number(8));
  const auto out = gpu->allocate(size, device::Guard::plain, "out");
  const auto in = gpu->allocate(size, device::Guard::plain, "in");
  gpu->write(in, random_floats(size));
  const auto load = [&](std::size_t at) {
    device::Launch launch = {
        load_by_name(*gpu, read_file(words[at]), words[3]), {number(at + 1)}, {number(4)}};
    append_value(launch.parameters, out.address);
    append_value(launch.parameters, in.address);
    return device::Workload{launch};
  };

  Json results = Json::array();
  for (u32 trial = 0; trial < number(2); ++trial) {
    const double start_s = now_s();
    const device::Workload candidate = load(5), baseline = load(7);
    const auto timed = timing::time_workloads(*gpu, candidate, &baseline, {.seed = trial});
    results.push(Json::object({{"cost_ms", 1e3 * (now_s() - start_s)},
                               {"time_us", timed.baseline->median_us},
                               {"rounds", timed.baseline->samples},
                               {"ratio", timed.speed->ratio},
                               {"low", timed.speed->low},
                               {"high", timed.speed->high},
                               {"call", artifact::name_of(timed.speed->call)}}));
  }
  return results;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 9) {
    fmt::print(stderr, "bench/gpu.py runs this program\n");
    return 2;
  }
  fmt::print("{}\n", run_trials({argv, argv + argc}).dump_line());
}

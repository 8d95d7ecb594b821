#include "reaction/simulation.hpp"

#include <cmath>
#include <numeric>

#include "base/clock.hpp"

namespace workbench::reaction {

Simulation::Simulation(device::Device& device, const Fields& start, device::Guard guard,
                       double timeout_s)
    : device_(device), reset_(device), side_(start.side), timeout_s_(timeout_s) {
  for (auto& [u, v] : pairs_) {
    u = device.allocate(bytes_of_cells(start.u).size(), guard, "field u");
    v = device.allocate(bytes_of_cells(start.v).size(), guard, "field v");
  }
  device.write(pairs_[0][0], bytes_of_cells(start.u));
  device.write(pairs_[0][1], bytes_of_cells(start.v));
}

void Simulation::poison_spare_pair() {
  const std::vector<float> poison(u64{side_} * side_, NAN);
  for (const device::Buffer& buffer : pairs_[1 - current_])
    device_.write(buffer, bytes_of_cells(poison));
}

device::Launch Simulation::launch_of(const Kernel& kernel, std::size_t from_pair) {
  const verify::Program program = kernel.program();
  if (!loaded_.contains(&kernel)) {
    const double start_s = now_s();
    loaded_[&kernel] = program.load(device_);
    load_s_ += now_s() - start_s;
  }
  const auto [geometry, rows] =
      launch_shape(kernel.generated, side_, program.kernel->regs, device_.info().multiprocessors);
  std::vector<Bytes> values;
  for (const std::size_t pair : {from_pair, 1 - from_pair})
    for (const device::Buffer& buffer : pairs_[pair])
      append_value(values.emplace_back(), buffer.address);
  append_value(values.emplace_back(), rows);
  return {loaded_[&kernel], geometry.grid, geometry.block, 0, program.pack(values)};
}

void Simulation::run(const Variant& variant, const Schedule& schedule) {
  std::vector<device::Launch> launches;
  for (const u32 steps : schedule) {
    launches.push_back(launch_of(variant.kernels.at(steps), current_));
    current_ = 1 - current_;
  }
  // Honest work must not run out of time, so the limit grows with it, at a rate far below any
  // device's.
  const double slowest_cell_steps_per_s = device_.stopwatch() != nullptr ? 1e9 : 1e5;
  const double cell_steps = std::reduce(schedule.begin(), schedule.end(), 0.0) * side_ * side_;
  device_.run(launches, timeout_s_ + cell_steps / slowest_cell_steps_per_s);
}

Fields Simulation::read() {
  const auto cells_in = [&](const device::Buffer& buffer) {
    return cells_of(device_.read(buffer));
  };
  return {side_, cells_in(pairs_[current_][0]), cells_in(pairs_[current_][1])};
}

device::Workload Simulation::round_trip(const Kernel& kernel) {
  return {launch_of(kernel, current_), launch_of(kernel, 1 - current_)};
}

}  // namespace workbench::reaction

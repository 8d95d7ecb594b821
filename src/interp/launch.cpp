#include "interp/launch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "interp/instructions/decode.hpp"
#include "interp/meeting.hpp"

namespace workbench::interp {
namespace {

using device::Dim3;

constexpr u32 steps_in_turn = 4096, steps_between_looks_at_clock = 1 << 16;
constexpr double patience_s = 0.3;  // then it gives up on a grid that it is far too slow for
constexpr u64 largest_cluster = 16;

Fault too_slow() { return {Fault::Kind::unsupported, "the interpreter cannot finish it in time"}; }

Dim3 cluster_shape_of(const ptx::Function& kernel, const device::Launch& launch) {
  constexpr std::string_view directive = ".reqnctapercluster";
  const std::size_t start = kernel.directives.find(directive);
  if (start == std::string::npos) return launch.cluster.value_or(Dim3{});
  const auto rest = std::string_view(kernel.directives).substr(start + directive.size());
  std::array<u32, 3> sizes = {1, 1, 1};
  const auto words = split(rest.substr(0, rest.find('.')), ',');
  for (std::size_t at = 0; at < std::min(words.size(), sizes.size()); ++at)
    sizes[at] = std::max<u64>(parse_unsigned(trim(words[at])).value_or(1), 1);
  return {sizes[0], sizes[1], sizes[2]};
}

std::vector<Region> lay_out_parameters(const ptx::Function& kernel, const Bytes& packed) {
  const std::vector<u32> offsets = parameter_offsets(kernel);
  if (packed.size() < offsets.back())
    throw Fault(Fault::Kind::refused, "the launch has fewer parameters than the PTX");
  std::vector<Region> regions;
  for (std::size_t at = 0; at < kernel.parameters.size(); ++at) {
    const ptx::Variable& variable = kernel.variables[at];
    const u8* first = packed.data() + offsets[at];
    regions.push_back({Space::param, variable.name, variable.size,
                       Bytes(first, first + variable.size), Bytes(variable.size, 0xff)});
  }
  return regions;
}

void populate(Cluster& cluster) {
  const Grid& grid = cluster.grid;
  const Dim3 shape = grid.cluster_shape;
  const u32 threads = grid.launch.block.count();
  cluster.threads.reserve(shape.count() * threads);
  for (u32 rank = 0; rank < shape.count(); ++rank) {
    const Dim3 within = position_in(shape, rank), start = cluster.position;
    Block& block = cluster.blocks.emplace_back(Block{
        cluster,
        rank,
        {start.x * shape.x + within.x, start.y * shape.y + within.y, start.z * shape.z + within.z},
        grid.warps_in_block()});
    for (u32 index = 0; index < threads; ++index) {
      if (index % warp_size == 0)
        cluster.warps.push_back({block, static_cast<u16>(cluster.warps.size()),
                                 static_cast<u32>(ones(std::min(threads - index, warp_size)))});
      cluster.threads.emplace_back(Thread{cluster.warps.back(), index}).enter(grid.kernel);
    }
  }
  cluster.barrier.expected = cluster.barrier.pending = std::ssize(cluster.threads);
}

void record(Trace& trace, const Thread& thread, const Step& step, bool has_run,
            const Value* result) {
  Activity& activity = trace.activity[step.instruction()];
  (has_run ? activity.has_run : activity.was_skipped) = true;
  if (trace.followed_thread != thread.index_in_grid()) return;
  activity.has_run_there = has_run;
  if (result != nullptr)
    activity.result = result->is_fixed() ? std::optional(result->bits) : std::nullopt;
}

// Gives the number of steps that it got on.
u32 take_turn(Thread& thread) {
  Trace* const trace = thread.grid().memory.trace;
  u32 steps = 0;
  for (thread.yields = thread.is_stuck = false; !thread.yields && steps < steps_in_turn; ++steps) {
    Routine& routine = *thread.frame.routine;
    if (thread.frame.next == routine.steps.size()) {
      thread.leave();
      continue;
    }
    Step& step = routine.steps[thread.frame.next++];
    if (step.is_idle) continue;
    thread.step = &step;
    if (!step.run) decode_step(thread.grid().program, routine, step);
    const bool runs = !step.guard || thread.rely_on(thread.read(*step.guard), "its guard") != 0;
    if (runs) step.run(thread);
    if (trace == nullptr || !trace->followed_thread) continue;
    const u32 slot = step.first_result.slot;
    const bool has_result =
        runs && slot != Source::no_slot && step.instruction()->action() != ptx::Action::call;
    record(*trace, thread, step, runs, has_result ? &thread.frame.slots[slot] : nullptr);
  }
  if (trace != nullptr && (trace->steps += steps) > trace->most_steps) throw too_slow();
  return steps - u32{thread.is_stuck};
}

class Scheduler {
 public:
  explicit Scheduler(double deadline_s) : deadline_s_(deadline_s) {}

  void run(Cluster& cluster) {
    while (true) {
      const Thread* unfinished = nullptr;
      bool got_on = false;
      for (Thread& thread : cluster.threads) {
        if (!thread.is_done && (!thread.meeting || thread.meeting->is_over))
          got_on |= spend(take_turn(thread));
        if (!thread.is_done && unfinished == nullptr) unfinished = &thread;
      }
      if (unfinished == nullptr) return;
      if (got_on) continue;
      for (Warp& warp : cluster.warps) got_on |= end_meeting_of_those_present(warp);
      if (!got_on)
        throw unfinished->fault(Fault::Cause::deadlock, "it waits for threads that never come");
    }
  }

 private:
  bool spend(u32 steps) {
    if ((steps_ += steps) >= steps_between_looks_at_clock) {
      steps_ = 0;
      throw_if_interrupted();
      if (now_s() > deadline_s_) throw too_slow();
    }
    return steps != 0;
  }

  double deadline_s_;
  u32 steps_ = 0;
};

}  // namespace

std::vector<u32> parameter_offsets(const ptx::Function& kernel) {
  std::vector<u32> offsets;
  u32 end = 0;
  for (const ptx::Declaration& parameter : kernel.parameters) {
    const u32 alignment = std::max({parameter.alignment, size_of(parameter.type), 1U});
    offsets.push_back((end + alignment - 1) / alignment * alignment);
    end = offsets.back() + parameter.size();
  }
  offsets.push_back(end);
  return offsets;
}

void run_launch(Program& program, const ptx::Function& kernel, Memory& memory,
                const device::Launch& launch, double deadline_s) {
  const Dim3 shape = cluster_shape_of(kernel, launch), blocks = launch.grid;
  if (shape.count() > largest_cluster || launch.block.count() > 1024 ||
      blocks.x % shape.x + blocks.y % shape.y + blocks.z % shape.z != 0)
    throw Fault(Fault::Kind::refused, "the launch does not fit the kernel's clusters");
  Grid grid{program, kernel, memory, launch, shape, lay_out_parameters(kernel, launch.parameters)};
  const Dim3 clusters{blocks.x / shape.x, blocks.y / shape.y, blocks.z / shape.z};
  const double start_s = now_s();
  Scheduler scheduler(deadline_s);
  for (u64 index = 0; index < clusters.count(); ++index) {
    Cluster cluster{grid, static_cast<u32>(index), position_in(clusters, index)};
    populate(cluster);
    scheduler.run(cluster);
    const double spent_s = now_s() - start_s;
    const double share = static_cast<double>(index + 1) / static_cast<double>(clusters.count());
    if (spent_s > patience_s && spent_s > 2 * share * (deadline_s - start_s)) throw too_slow();
  }
  memory.has_unsearched_parts |= grid.releases.is_full();
}

}  // namespace workbench::interp

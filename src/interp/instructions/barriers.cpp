#include <bit>

#include "interp/instructions/decode.hpp"
#include "interp/meeting.hpp"
#include "interp/races.hpp"

namespace workbench::interp {
namespace {

using Attendance = Gathering::Attendance;

Run warp_barrier(Form& form) {
  form.require(form.take("sync"));
  return gather({.mask = form.source(Type::b32), .when_full = end_in_step});
}

Run cluster_barrier(Form& form) {
  form.choose({"release", "relaxed", "acquire", "aligned"});
  if (form.take("arrive"))
    return [](Thread& thread) {
      ++thread.cluster_arrivals;
      count_down(thread.cluster().barrier, thread, 1);
    };
  form.require(form.take("wait"));
  return [](Thread& thread) {
    const Phases& barrier = thread.cluster().barrier;
    if (barrier.completed < thread.cluster_arrivals) return thread.retry();
    thread.grid().releases.merge(thread.warp.knowledge, barrier.released);
  };
}

// Each lane offers the barrier's number, its count of threads, and a vote.
Run block_barrier(Form& form) {
  enum Action { sync, arrive, reduce };
  enum Reduction { count, all, any };
  form.take("cta");
  const bool is_aligned = form.take("aligned") || form.name == "bar";
  const int action = form.choose({"sync", "arrive", "red"});
  const int reduction = form.choose({"popc", "and", "or"});
  form.require(action >= 0 && (action == reduce) == (reduction >= 0));
  if (action == reduce) form.take_type();
  const Target target = action == reduce ? form.target() : Target{};
  Gathering gathering{is_aligned ? Attendance::aligned : Attendance::whole_warp};
  gathering.offered = {form.source(Type::u32), {}, {}};
  if (form.instruction.operands.size() == (action == reduce ? 4 : 2))
    gathering.offered[1] = form.source(Type::u32);
  if (action == reduce) gathering.offered[2] = form.source(Type::pred);
  gathering.when_full = [=](Warp& warp, const std::shared_ptr<Meeting>& meeting) {
    const unsigned first = std::countr_zero(meeting->lanes);
    Barrier& barrier = warp.block.barriers[meeting->offer(first).bits % warp.block.barriers.size()];
    // A count of all the block's threads does not wait for those that have left, either.
    const u32 warps = meeting->offer(first, 1).bits / warp_size;
    barrier.expected_warps = warps == warp.block.cluster.grid.warps_in_block() ? 0 : warps;
    arrive_at(barrier, warp, meeting, action != arrive);
  };
  gathering.finish = [=](Thread& thread, const Meeting& meeting) {
    for (std::size_t which = 0; which < 2; ++which)
      if (thread.rely_on(meeting.offer(thread.lane(), which), "its barrier") !=
              meeting.offer(std::countr_zero(meeting.lanes), which).bits ||
          meeting.offer(thread.lane()).bits >= thread.block().barriers.size())
        throw thread.fault(Fault::Cause::bad_mask, "the lanes of its warp name no one barrier");
    Value result = meeting.votes;
    if (reduction != count)
      result.bits = reduction == all ? result.bits == meeting.voters : result.bits != 0;
    thread.write(target, result);
  };
  return gather(std::move(gathering));
}

Run memory_fence(Form& form) {
  const auto scope = form.take_scope();
  while (form.take_starting_with("")) continue;  // Each kind is taken for the strongest.
  form.require(!form.has_operand());
  if (!scope) return do_nothing;
  return [=](Thread& thread) { fence(thread, *scope); };
}

}  // namespace

Run decode_barrier(Form& form) {
  if (form.name == "fence" || form.name == "membar") return memory_fence(form);
  if (form.name != "bar" && form.name != "barrier") return {};
  if (form.take("warp")) return warp_barrier(form);
  return form.take("cluster") ? cluster_barrier(form) : block_barrier(form);
}

}  // namespace workbench::interp

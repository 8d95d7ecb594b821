#include <fmt/core.h>

#include "emu/cluster.hpp"
#include "emu/instructions/instructions.hpp"
#include "emu/paths.hpp"

namespace workbench::emu {
namespace {

using Wait = Path::Wait;

// Parks the executing lanes, in groups that wait for the same members.
void wait_for_members(Warp& warp, const Row& members, Wait wait, u8 barrier = 0) {
  for (LaneMask left = warp.executing; left != 0;) {
    const LaneMask lanes = lanes_like_first(members, left);
    park(warp, {lanes, warp.next, wait, barrier, members[first_lane(lanes)]});
    left &= ~lanes;
  }
}

// A convergence barrier is a register in which each lane holds the lanes that it set out with.
void start_convergence(const Step& step, Warp& warp) {
  result(step.op, warp.registers()).fill(warp.executing);
}

void wait_for_convergence(const Step& step, Warp& warp) {
  // A barrier that was never set has no members.
  warp.executing &= ~warp.unwritten.lanes(step.op.sources[0]);
  if (warp.executing == warp.live) return;
  wait_for_members(warp, source(step.op, warp.registers(), 0), Wait::convergence,
                   step.op.sources[0] - slots::convergence);
}

void break_convergence(const Step& step, Warp& warp) {
  const Row members = source(step.op, warp.registers(), 0);
  for (LaneMask left = warp.executing & predicate_source(step.op, warp.registers(), 0);
       left != 0;) {
    const LaneMask lanes = lanes_like_first(members, left);
    leave_convergence(warp, step.op.sources[0] - slots::convergence, members[first_lane(lanes)],
                      lanes);
    left &= ~lanes;
  }
}

const Row& checked_members(const Step& step, Warp& warp) {
  const Row& members = source(step.op, warp.registers(), 0);
  const LaneMask outside =
      warp.executing & make_mask([&](unsigned lane) { return !has_lane(members[lane], lane); });
  if (outside != 0)
    fail(step, warp, first_lane(outside), FaultKind::hazard,
         fmt::format("lane {} is not in its own member mask, {:#x}", first_lane(outside),
                     members[first_lane(outside)]),
         Cause::bad_mask);
  return members;
}

void sync_warp(const Step& step, Warp& warp) {
  const Row& members = checked_members(step, warp);
  const LaneMask elsewhere = warp.live & ~warp.executing;
  const LaneMask must_wait =
      make_mask([&](unsigned lane) { return (members[lane] & elsewhere) != 0; });
  if ((must_wait & warp.executing) != 0) return wait_for_members(warp, members, Wait::warp);
  for (LaneMask left = warp.executing; left != 0; left &= ~lanes_like_first(members, left))
    sync_lanes(warp, lanes_like_first(members, left));
}

void sync_exclusively(const Step& step, Warp& warp) {
  wait_for_members(warp, checked_members(step, warp), Wait::exclusive);
}

void start_collective(const Step& step, Warp& warp) {
  for (const unsigned lane : SetBits(warp.executing)) warp.after_collective[lane] = step.offset;
  wait_for_members(warp, checked_members(step, warp), Wait::collective);
}

void end_collective(const Step&, Warp& warp) {
  for (LaneMask left = warp.executing; left != 0;) {
    const LaneMask lanes = lanes_like_first(warp.after_collective, left);
    park(warp, {.lanes = lanes, .next = warp.after_collective[first_lane(lanes)]});
    left &= ~lanes;
  }
}

void wait_at_barrier(const Step& step, Warp& warp) {
  const Registers registers = warp.registers();
  const unsigned lane = first_lane(warp.executing);
  const u32 index = source(step.op, registers, 0)[lane] % named_barriers;
  const u32 threads = source(step.op, registers, 1)[lane] >> step.offset;
  if (threads % warp_size != 0)
    fail(step, warp, lane, FaultKind::crash,
         fmt::format("a barrier for {} threads, which is no multiple of 32", threads));
  Barrier& barrier = warp.block.barriers[index];
  const LaneMask votes = predicate_source(step.op, registers, 0);
  barrier.expected_threads = threads;
  barrier.votes_for += std::popcount(warp.executing & votes);
  barrier.votes_against += std::popcount(warp.executing & ~votes);
  park(warp, {warp.executing, warp.next, Wait::own_warp, static_cast<u8>(index), all_lanes});
}

void read_barrier_vote(const Step& step, Warp& warp) {
  result(step.op, warp.registers()).fill(warp.vote.count);
  predicate_result(step.op, warp.registers(), 0) = warp.vote.passed ? all_lanes : 0;
}

// A fence orders nothing by itself: the other warp must also learn that it has been passed.
void fence(const Step& step, Warp& warp) {
  // Without a shadow, nothing follows a signal through global memory.
  if (warp.program.polls || warp.program.draws_tickets || warp.grid.shadow == nullptr)
    warp.block.may_signal = true;
  if (warp.grid.shadow == nullptr) return;
  // Its own clock also says which of its lanes are in order, and a fence does not change that.
  Knowledge fenced = warp.knowledge;
  fenced.learn(warp.agent, warp.cluster.tick());
  warp.cluster.worker.releases.fence(fenced, warp.cluster.index, warp.block.index,
                                     step.op.mode != 0);
  warp.knowledge.seen = fenced.seen;
}

void fence_proxy(const Step&, Warp& warp) { warp.cluster.proxy_fence_time = warp.cluster.tick(); }

void arrive_in_cluster(const Step&, Warp& warp) {
  warp.at_cluster_barrier |= warp.executing;
  warp.cluster.has_arrivals = true;
  arrive(warp, warp.cluster.arrivals);
}

void wait_for_cluster(const Step&, Warp& warp) {
  if ((warp.at_cluster_barrier & warp.executing) == 0) return leave(warp, warp.cluster.completed);
  park(warp, {warp.executing, warp.next, Wait::cluster});
}

// A warp gets more registers only from what the others of its block have given up.
void grant_registers(const Step& step, Warp& warp) {
  const u32 wanted = step.op.mode, available = warp.held_registers + warp.block.free_registers;
  const bool is_granted = wanted <= available;
  predicate_result(step.op, warp.registers(), 0) = is_granted ? all_lanes : 0;
  if (!is_granted) return yield(warp);
  warp.held_registers = wanted;
  warp.block.free_registers = available - wanted;
}

void keep_lanes_together(const Step&, Warp& warp) { sync_lanes(warp, warp.executing); }

void do_nothing(const Op&, Registers) {}

Slot take_convergence_barrier(StepDecoder& decoder) {
  const u8 index = decoder.operand(OperandKind::convergence).index;
  if (index >= slots::uniforms - slots::convergence) decoder.reject_operands();
  return slots::convergence + index;
}

Slot read_convergence_barrier(StepDecoder& decoder) {
  const Slot slot = decoder.step().op.sources[0] = take_convergence_barrier(decoder);
  decoder.facts().reads.push_back(slot);
  return slot;
}

void write_convergence_barrier(StepDecoder& decoder) {
  decoder.step().op.results[0] = take_convergence_barrier(decoder);
  decoder.facts().writes.push_back(decoder.step().op.results[0]);
}

// These say what the compiler knows, or how the wait may be scheduled.
void ignore_convergence_hints(StepDecoder& decoder) {
  decoder.ignore({"RECONVERGENT", "RELIABLE"});
}

}  // namespace

void decode_convergence_start(StepDecoder& decoder) {
  ignore_convergence_hints(decoder);
  write_convergence_barrier(decoder);
  decoder.target();
  decoder.run_with(start_convergence, Flow::plain);
}

void decode_convergence_wait(StepDecoder& decoder) {
  ignore_convergence_hints(decoder);
  read_convergence_barrier(decoder);
  decoder.run_with(wait_for_convergence, Flow::control);
}

void decode_convergence_break(StepDecoder& decoder) {
  ignore_convergence_hints(decoder);
  if (decoder.next_is_predicate()) decoder.need(decoder.predicate_source(0), 1, Need::Use::branch);
  read_convergence_barrier(decoder);
  decoder.run_with(break_convergence, Flow::control);
}

// A function saves a convergence barrier, and puts it back. Clearing it in between has no effect
// here, where the lanes that wait keep their own copy.
void decode_convergence_move(StepDecoder& decoder) {
  decoder.require_one_of({"32"});
  decoder.ignore({"CLEAR"});
  if (decoder.next_is(OperandKind::convergence)) {
    write_convergence_barrier(decoder);
    decoder.source(0);
  } else {
    decoder.result(0);
    read_convergence_barrier(decoder);
  }
  decode_as_copy(decoder, 1);
}

void decode_warp_sync(StepDecoder& decoder) {
  if (decoder.take("ALL"))
    decoder.bind_source(0, {.kind = Value::Kind::immediate, .bits = all_lanes});
  else
    decoder.need(decoder.source(0), 1, Need::Use::synchronisation);
  if (decoder.take("COLLECTIVE")) {
    decoder.target();
    return decoder.run_with(start_collective, Flow::control);
  }
  decoder.run_with(decoder.take("EXCLUSIVE") ? sync_exclusively : sync_warp, Flow::control);
}

void decode_end_collective(StepDecoder& decoder) {
  decoder.run_with(end_collective, Flow::control);
}

void decode_barrier(StepDecoder& decoder) {
  using Mode = Barrier::Mode;
  decoder.ignore({"DEFER_BLOCKING"});
  const bool votes = decoder.take("RED");
  const Mode mode =
      votes ? std::array{Mode::count, Mode::all,
                         Mode::any}[decoder.require_one_of({"POPC", "AND", "OR"})]
            : std::array{Mode::sync, Mode::arrive}[decoder.require_one_of({"SYNC", "ARV"})];
  decoder.step().op.mode = static_cast<u32>(mode);

  const bool numbered_by_register = decoder.next_is(OperandKind::vector);
  decoder.need(decoder.source(0), 1, Need::Use::synchronisation);
  if (decoder.has_operand() && !decoder.next_is_predicate()) {
    // Where both are in a register it is the same one, and the count is its upper half.
    if (numbered_by_register && decoder.next_is(OperandKind::vector)) decoder.step().offset = 16;
    decoder.need(decoder.source(1), 1, Need::Use::synchronisation);
  }
  if (votes) decoder.need(decoder.predicate_source(0), 1, Need::Use::synchronisation);
  decoder.run_with(wait_at_barrier, Flow::control);
}

void decode_barrier_result(StepDecoder& decoder) {
  decoder.require_one_of({"RESULT"});
  decoder.result(0);
  if (decoder.has_operand()) decoder.predicate_result(0);
  decoder.run_with(read_barrier_vote, Flow::plain);
}

// The emulator's memory is sequentially consistent, so fences matter only to the search for races.
void decode_fence(StepDecoder& decoder) {
  decoder.ignore({"SC", "ALL"});
  decoder.step().op.mode = decoder.require_one_of({"CTA", "VC", "GPU", "SYS"});
  decoder.run_with(fence, Flow::plain);
}

void decode_proxy_fence(StepDecoder& decoder) {
  decoder.ignore({"VIEW", "ASYNC", "S", "G"});
  decoder.run_with(fence_proxy, Flow::plain);
}

// There are no caches to invalidate or fill, and a prefetch never faults.
void decode_cache_control(StepDecoder& decoder) {
  decoder.ignore({"E", "C", "LDCU", "DEEP"});
  if (decoder.require_one_of({"IVALL", "PF1", "PF2", "IV", "DML2", "RML2"}) != 0)
    decoder.operand(OperandKind::memory);
  decode_nothing(decoder);
}

void decode_prefetch(StepDecoder& decoder) {
  decoder.ignore({"PF", "IV", "IVALL", "L2", "1D", "2D", "3D", "4D", "5D"});
  while (decoder.has_operand())
    decoder.operand(decoder.next_is(OperandKind::memory) ? OperandKind::memory
                                                         : OperandKind::uniform);
  decode_nothing(decoder);
}

void decode_cluster_arrival(StepDecoder& decoder) {
  decoder.run_with(arrive_in_cluster, Flow::plain);
}
void decode_cluster_wait(StepDecoder& decoder) {
  decoder.run_with(wait_for_cluster, Flow::control);
}

void decode_register_request(StepDecoder& decoder) {
  decoder.require_one_of({"CTAPOOL"});
  if (decoder.require_one_of({"TRY_ALLOC", "DEALLOC"}) == 0) decoder.predicate_result(0);
  decoder.step().op.mode = decoder.operand(OperandKind::integer).value;
  decoder.run_with(grant_registers, Flow::plain);
}

// Where ptxas knows that the lanes run together, this is the most that is left of a __syncwarp.
void decode_no_operation(StepDecoder& decoder) {
  decoder.run_with(keep_lanes_together, Flow::plain);
}

void decode_nothing(StepDecoder& decoder) { decoder.step().op.handler = do_nothing; }

}  // namespace workbench::emu

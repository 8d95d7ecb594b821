#include "emu/instructions/instructions.hpp"
#include "emu/paths.hpp"

// Code addresses are offsets from the start of the kernel, and a call keeps no state: the caller
// puts the return address in a register.
namespace workbench::emu {
namespace {

LaneMask lanes_taking(const Step& step, Warp& warp) {
  return warp.executing & predicate_source(step.op, warp.registers(), 0);
}

void jump(const Step& step, Warp& warp) { branch(warp, lanes_taking(step, warp), step.offset); }

void jump_if_any(const Step& step, Warp& warp) {
  if (lanes_taking(step, warp) != 0) branch(warp, warp.active, step.offset);
}

void spin_forever(const Step& step, Warp& warp) {
  fail(step, warp, first_lane(warp.executing), FaultKind::timeout, "an endless loop");
}

// BRA.DIV guards code that assumes that the lanes in a mask run together.
struct DivergenceTest {
  static constexpr u32 if_converged = 1, inverted_mask = 2;
};

void jump_on_divergence(const Step& step, Warp& warp) {
  LaneMask members = source(step.op, warp.registers(), 0)[0];
  if ((step.op.mode & DivergenceTest::inverted_mask) != 0) members = ~members;
  const bool converged = (members & warp.live) == warp.executing;
  if (converged != ((step.op.mode & DivergenceTest::if_converged) != 0)) return;
  // A guard that leaves lanes out counts as divergence, and then they too take the slow path.
  if (!converged) warp.executing = warp.active;
  jump(step, warp);
}

void jump_indirectly(const Step& step, Warp& warp) {
  const Row& low = source(step.op, warp.registers(), 0);
  const Row& high = source(step.op, warp.registers(), 0, 1);
  LaneMask left = lanes_taking(step, warp);
  // A branch may end the path's turn, so all groups are parked before the last is taken.
  while (left != 0) {
    const LaneMask lanes = lanes_like_first(low, left) & lanes_like_first(high, left);
    const unsigned lane = first_lane(lanes);
    const u64 address = (u64{high[lane]} << 32 | low[lane]) + step.offset;
    if (address % sass::instruction_bytes != 0 ||
        address / sass::instruction_bytes >= warp.program.listing.size())
      fail(step, warp, lane, FaultKind::crash, "a jump to an address outside the kernel's code");
    const auto target = static_cast<u32>(address / sass::instruction_bytes);
    left &= ~lanes;
    if (left == 0)
      branch(warp, lanes, target);
    else
      park(warp, {.lanes = lanes, .next = target});
  }
}

void call_absolute(const Step& step, Warp& warp) {
  const u32 high = source(step.op, warp.registers(), 0, 1)[first_lane(warp.executing)];
  (high == 0 ? jump_indirectly : call_system)(step, warp);
}

void exit_lanes(const Step& step, Warp& warp) {
  const LaneMask lanes = lanes_taking(step, warp);
  warp.live &= ~lanes;
  warp.active &= ~lanes;
}

void trap(const Step& step, Warp& warp) {
  fail(step, warp, first_lane(warp.executing), FaultKind::crash, "a trap", Cause::trap);
}

void give_way(const Step&, Warp& warp) { yield(warp); }

// Some branches have a second predicate, besides their guard.
void decode_condition(StepDecoder& decoder) {
  if (decoder.next_is_predicate()) decoder.need(decoder.predicate_source(0), 1, Need::Use::branch);
}

void decode_register_target(StepDecoder& decoder, OperandKind base = OperandKind::target) {
  decoder.need(decoder.source(0, 2), 2, Need::Use::branch);
  decoder.step().offset = static_cast<s32>(decoder.operand(base).value);
  decoder.run_with(jump_indirectly, Flow::control);
}

void decode_absolute_call(StepDecoder& decoder) {
  decoder.need(decoder.source(0, 2), 2, Need::Use::branch);
  expect_system_call(decoder);
  decoder.run_with(call_absolute, Flow::control);
}

void decode_divergence_test(StepDecoder& decoder, bool if_converged) {
  const sass::Operand& mask = decoder.operand(OperandKind::uniform);
  decoder.need(decoder.bind_source(0, uniform_value(mask.index)), 1, Need::Use::branch);
  decoder.step().op.mode = (if_converged ? DivergenceTest::if_converged : 0) |
                           (mask.inverted ? DivergenceTest::inverted_mask : 0);
  decoder.run_with(jump_on_divergence, Flow::control);
}

}  // namespace

void decode_branch(StepDecoder& decoder) {
  const auto test = decoder.take_one_of({"DIV", "CONV"});
  decoder.ignore({"U"});  // a promise that all lanes agree
  decoder.run_with(decoder.take("ANY") ? jump_if_any : jump, Flow::control);
  decode_condition(decoder);
  if (test) decode_divergence_test(decoder, *test == 1);
  decoder.target();
  if (decoder.step().offset == static_cast<s32>(decoder.step().index) &&
      decoder.instruction().operands.size() == 1)
    decoder.run_with(spin_forever, Flow::control);
}

void decode_indirect_branch(StepDecoder& decoder) {
  decode_condition(decoder);
  decode_register_target(decoder);
}

void decode_call(StepDecoder& decoder) {
  decoder.require_one_of({"NOINC"});
  if (decoder.require_one_of({"REL", "ABS"}) == 1) return decode_absolute_call(decoder);
  decode_condition(decoder);
  if (!decoder.next_is(OperandKind::target)) return decode_register_target(decoder);
  decoder.target();
  decoder.run_with(jump, Flow::control);
}

void decode_return(StepDecoder& decoder) {
  const bool absolute = decoder.require_one_of({"REL", "ABS"}) == 1;
  decoder.require_one_of({"NODEC"});
  decode_condition(decoder);
  decode_register_target(decoder, absolute ? OperandKind::integer : OperandKind::target);
}

void decode_code_address(StepDecoder& decoder) {
  decoder.result(0, 2);
  const u64 address = decoder.has_operand() ? decoder.operand(OperandKind::target).value
                                            : decoder.instruction().offset;
  decoder.bind_source(0, {.kind = Value::Kind::immediate, .words = 2, .bits = address});
  decode_as_copy(decoder, 2);
}

void decode_exit(StepDecoder& decoder) {
  decode_condition(decoder);
  decoder.run_with(exit_lanes, Flow::control);
}

void decode_trap(StepDecoder& decoder) {
  decoder.require_one_of({"TRAP"});
  if (decoder.has_operand()) decoder.operand(OperandKind::integer);
  decoder.run_with(trap, Flow::control);
}

void decode_yield(StepDecoder& decoder) {
  decoder.ignore({"SYNCS"});                     // an mbarrier may end the sleep
  if (decoder.has_operand()) decoder.source(0);  // how long to sleep
  decoder.program().yields = true;
  decoder.run_with(give_way, Flow::control);
}

}  // namespace workbench::emu

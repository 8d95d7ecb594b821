#include <algorithm>

#include "emu/instructions/instructions.hpp"
#include "emu/ops/float_format.hpp"
#include "emu/ops/simd.hpp"
#include "emu/races.hpp"

// Instructions that pass values between the lanes of a warp. PTX does not promise that a shuffle
// orders memory, but every GPU has it so, and much code counts on it.
namespace workbench::emu {
namespace {

enum class Shuffle : u8 { index, up, down, butterfly };

// Sets the lane that each lane reads, and gives the lanes for which that is in range.
template <Shuffle Kind>
LaneMask choose_partners(const Row& selector, const Row& limits, Row& partners) {
  Row in_range;
  for_each_lane([&](unsigned lane) {
    const auto own = static_cast<s32>(lane);
    const auto distance = static_cast<s32>(selector[lane] % warp_size);
    const auto segment = static_cast<s32>((limits[lane] >> 8) % warp_size);
    const s32 bound = (own & segment) | (static_cast<s32>(limits[lane] % warp_size) & ~segment);
    const s32 partner = Kind == Shuffle::up          ? own - distance
                        : Kind == Shuffle::down      ? own + distance
                        : Kind == Shuffle::butterfly ? own ^ distance
                                                     : (own & segment) | (distance & ~segment);
    const bool valid = Kind == Shuffle::up ? partner >= bound : partner <= bound;
    in_range[lane] = valid ? 1 : 0;
    partners[lane] = valid ? partner : own;
  });
  return make_mask([&](unsigned lane) { return in_range[lane] != 0; });
}

// A value keeps its never-written bits, and one from a lane that sits out is not defined at all.
[[gnu::noinline]] void mark_shuffled(const Step& step, Warp& warp, const Row& partners,
                                     Row& shuffled) {
  const Slot from = step.op.sources[0], to = step.op.results[0];
  const Origin idle{.kind = Origin::Kind::idle_lane, .step = step.index};
  Origin origin = idle;
  LaneMask deserted = 0, inherits = 0;
  for (const unsigned lane : SetBits(warp.executing)) {
    if (!has_lane(warp.executing, partners[lane])) {
      deserted |= 1U << lane;
      shuffled[lane] = garbage_for(step.index * warp_size + lane);
    } else if (has_lane(warp.unwritten.lanes(from), partners[lane])) {
      inherits |= 1U << lane;
      origin = warp.unwritten.origin(from, partners[lane], step.index);
    }
  }
  if (inherits != 0) {
    Differences differences = warp.unwritten.differences(from, warp.rows[from]);
    for (Row& row : differences)
      fill(row, [&, sent = row](unsigned lane) { return sent[partners[lane]]; });
    warp.unwritten.set_differences(to, inherits, differences, origin);
  }
  warp.unwritten.mark_written(to, warp.executing & ~inherits);
  Row all_bits;
  all_bits.fill(~0U);
  warp.unwritten.set_bits(to, deserted, all_bits, idle);
}

template <Shuffle Kind>
void shuffle(const Step& step, Warp& warp) {
  const Registers registers = warp.registers();
  sync_lanes(warp, warp.executing);
  const Row& values = source(step.op, registers, 0);
  Row partners, shuffled;
  const LaneMask in_range =
      choose_partners<Kind>(source(step.op, registers, 1), source(step.op, registers, 2), partners);
  fill(shuffled, [&](unsigned lane) { return values[partners[lane]]; });
  if (warp.executing == all_lanes && warp.unwritten.lanes(step.op.sources[0]) == 0)
    warp.unwritten.mark_written(step.op.results[0], all_lanes);
  else
    mark_shuffled(step, warp, partners, shuffled);
  fill(result(step.op, registers), [&](unsigned lane) { return shuffled[lane]; });
  predicate_result(step.op, registers, 0) = in_range;
  warp.unwritten.mark_written(slots::predicates + step.op.predicate_results[0], warp.executing);
}

// For the rest, a result is spoilt by any never-written source. A ballot alone is finer.
void mark_results(const Step& step, Warp& warp) {
  const Facts& facts = warp.program.facts[step.index];
  for (const Slot slot : facts.reads)
    if ((warp.unwritten.lanes(slot) & warp.executing) != 0)
      return spoil_results(step, warp, warp.executing, slot);
  for (const Slot slot : facts.writes)
    warp.unwritten.mark_written(slot, lanes_written(slot, warp.executing));
}

enum class Vote : u8 { all, any, equal };

bool vote_passes(Vote kind, LaneMask ballot, LaneMask voters) {
  if (kind == Vote::any) return ballot != 0;
  return ballot == voters || (kind == Vote::equal && ballot == 0);
}

void vote(const Step& step, Warp& warp) {
  const Registers registers = warp.registers();
  const auto kind = static_cast<Vote>(step.op.mode);
  const Slot voted = slots::predicates + step.op.predicate_sources[0];
  const LaneMask ballot = predicate_source(step.op, registers, 0) & warp.executing;
  const LaneMask doubtful = warp.unwritten.lanes(voted) & warp.executing;
  const Origin origin =
      doubtful == 0 ? Origin{} : warp.unwritten.origin(voted, first_lane(doubtful), step.index);
  const bool passed = vote_passes(kind, ballot, warp.executing);
  result(step.op, registers).fill(ballot);
  predicate_result(step.op, registers, 0) = passed ? all_lanes : 0;

  const bool could_differ = passed != vote_passes(kind, ballot | doubtful, warp.executing) ||
                            passed != vote_passes(kind, ballot & ~doubtful, warp.executing);
  for (const Slot slot : warp.program.facts[step.index].writes) {
    Row bits;
    bits.fill(is_predicate(slot) ? u32{could_differ} : doubtful);
    warp.unwritten.set_bits(slot, lanes_written(slot, warp.executing), bits, origin);
  }
}

struct Match {
  static constexpr u32 all = 1, wide = 2;
};

void match(const Step& step, Warp& warp) {
  const Registers registers = warp.registers();
  const Row& low = source(step.op, registers, 0);
  const Row& high = source(step.op, registers, 0, (step.op.mode & Match::wide) != 0 ? 1 : 0);
  Row peers{};
  for (LaneMask left = warp.executing; left != 0;) {
    const LaneMask lanes = lanes_like_first(low, left) & lanes_like_first(high, left);
    for (const unsigned lane : SetBits(lanes)) peers[lane] = lanes;
    left &= ~lanes;
  }
  const bool all_equal = peers[first_lane(warp.executing)] == warp.executing;
  if ((step.op.mode & Match::all) != 0 && !all_equal) peers.fill(0);
  mark_results(step, warp);
  result(step.op, registers) = peers;
  predicate_result(step.op, registers, 0) = all_equal ? all_lanes : 0;
}

enum class Reduction : u8 { bit_and, bit_or, bit_xor, sum, min, max, signed_min, signed_max };

u32 combine(Reduction reduction, u32 a, u32 b) {
  switch (reduction) {
    case Reduction::bit_and: return a & b;
    case Reduction::bit_or: return a | b;
    case Reduction::bit_xor: return a ^ b;
    case Reduction::sum: return a + b;
    case Reduction::min: return std::min(a, b);
    case Reduction::max: return std::max(a, b);
    case Reduction::signed_min: return std::min<s32>(a, b);
    case Reduction::signed_max: break;
  }
  return std::max<s32>(a, b);
}

void reduce(const Step& step, Warp& warp) {
  const Row& values = source(step.op, warp.registers(), 0);
  u32 total = values[first_lane(warp.executing)];
  for (const unsigned lane : SetBits(warp.executing & (warp.executing - 1)))
    total = combine(static_cast<Reduction>(step.op.mode), total, values[lane]);
  mark_results(step, warp);
  result(step.op, warp.registers()).fill(total);
}

struct FloatReduction {
  bool minimum, of_magnitudes, keeps_nan;
};

void reduce_floats(const Step& step, Warp& warp) {
  const auto mode = mode_of<FloatReduction>(step.op);
  const Row& values = source(step.op, warp.registers(), 0);
  const auto value = [&](unsigned lane) {
    return mode.of_magnitudes ? f32.magnitude(values[lane]) : values[lane];
  };
  u32 total = value(first_lane(warp.executing));
  for (const unsigned lane : SetBits(warp.executing))
    total = ExtremeRule{.keeps_nan = mode.keeps_nan}.pick(f32, mode.minimum, total, value(lane), 0);
  mark_results(step, warp);
  result(step.op, warp.registers()).fill(total);
}

void elect(const Step& step, Warp& warp) {
  const unsigned leader = first_lane(warp.executing);
  result(step.op, warp.registers()).fill(leader);
  predicate_result(step.op, warp.registers(), 0) = 1U << leader;
}

void copy_to_uniform(const Step& step, Warp& warp) {
  const Slot from = step.op.sources[0], to = step.op.results[0];
  const unsigned lane = first_lane(warp.executing);
  // Its predicate tells each lane whether it holds another value, or with .OR whether it did
  // before.
  LaneMask& differ = predicate_result(step.op, warp.registers(), 0);
  differ = (step.op.mode != 0 ? differ : 0) | ~lanes_like_first(warp.rows[from], warp.executing);
  warp.unwritten.mark_written(slots::predicates + step.op.predicate_results[0], warp.executing);
  warp.rows[to].fill(warp.rows[from][lane]);
  if (!has_lane(warp.unwritten.lanes(from), lane))
    return warp.unwritten.mark_written(to, all_lanes);
  Row bits;
  bits.fill(warp.unwritten.bits(from)[lane]);
  warp.unwritten.set_bits(to, all_lanes, bits, warp.unwritten.origin(from, lane, step.index));
}

}  // namespace

void decode_shuffle(StepDecoder& decoder) {
  const std::array actions = {
      vectorised<shuffle<Shuffle::index>>(), vectorised<shuffle<Shuffle::up>>(),
      vectorised<shuffle<Shuffle::down>>(), vectorised<shuffle<Shuffle::butterfly>>()};
  decoder.run_with(actions[decoder.require_one_of({"IDX", "UP", "DOWN", "BFLY"})], Flow::carrying);
  decoder.predicate_result(0);
  decoder.result(0);
  decoder.source(0);
  decoder.need(decoder.source(1), 1, Need::Use::address, warp_size - 1);
  decoder.need(decoder.source(2), 1, Need::Use::address, 0x1f1f);
}

void decode_vote(StepDecoder& decoder) {
  decoder.step().op.mode = decoder.require_one_of({"ALL", "ANY", "EQ"});
  if (!decoder.next_is_predicate()) decoder.result(0);
  decoder.predicate_result(0);
  decoder.predicate_source(0);
  decoder.run_with(vote, Flow::carrying);
}

void decode_match(StepDecoder& decoder) {
  const bool all = decoder.require_one_of({"ANY", "ALL"}) == 1, wide = decoder.take("U64");
  decoder.step().op.mode = (all ? Match::all : 0) | (wide ? Match::wide : 0);
  if (all) decoder.predicate_result(0);
  decoder.result(0);
  decoder.source(0, wide ? 2 : 1);
  decoder.run_with(match, Flow::carrying);
}

void decode_reduce(StepDecoder& decoder) {
  decoder.result(0);
  decoder.source(0);
  if (decoder.take("F32")) {
    const u32 kind = decoder.require_one_of({"MIN", "MAX", "MINABS", "MAXABS"});
    decoder.step().op.mode =
        pack_mode(FloatReduction{kind % 2 == 0, kind >= 2, decoder.take("NAN")});
    return decoder.run_with(reduce_floats, Flow::carrying);
  }
  // nvdisasm prints no modifier for AND.
  auto reduction = static_cast<Reduction>(
      decoder.take_one_of({"AND", "OR", "XOR", "SUM", "MIN", "MAX"}).value_or(0));
  if (decoder.take("S32") && reduction >= Reduction::min)
    reduction = reduction == Reduction::min ? Reduction::signed_min : Reduction::signed_max;
  decoder.step().op.mode = static_cast<u32>(reduction);
  decoder.run_with(reduce, Flow::carrying);
}

void decode_elect(StepDecoder& decoder) {
  decoder.predicate_result(0);
  decoder.result(0);
  if (decoder.next_is_predicate()) {
    if (decoder.predicate_source(0) != slots::predicates + predicate_true ||
        decoder.step().op.negated_predicates != 0)
      decoder.reject_operands();
  } else if (!decoder.instruction().text.ends_with("~URZ")) {
    decoder.reject_operands();
  } else {
    decoder.decorated_operand(OperandKind::uniform);  // ptxas 12.4's mask of all lanes
  }
  decoder.run_with(elect, Flow::plain);
}

void decode_to_uniform(StepDecoder& decoder) {
  decoder.step().op.mode = decoder.take("OR") ? 1 : 0;
  decoder.ignore({"BROADCAST"});  // from the one lane that executes it
  decoder.ignore({"FILL"});
  if (decoder.next_is_predicate()) decoder.predicate_result(0);
  decoder.result(0);
  decoder.source(0);
  decoder.run_with(copy_to_uniform, Flow::carrying);
}

}  // namespace workbench::emu

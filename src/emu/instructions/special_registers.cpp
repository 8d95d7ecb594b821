#include <algorithm>

#include "emu/block.hpp"
#include "emu/instructions/instructions.hpp"
#include "emu/ops/simd.hpp"

namespace workbench::emu {
namespace {

// A clock moves on by this much whenever it is read. So a loop that waits for it ends, and two
// builds of one source see the same times.
constexpr u64 clock_tick = 1024;

void read_thread_position(const Step& step, Warp& warp) {
  const Row& position = warp.grid.thread_positions[warp.index][step.op.mode];
  fill(result(step.op, warp.registers()), [&](unsigned lane) { return position[lane]; });
}

void read_block_position(const Step& step, Warp& warp) {
  const device::Dim3 at = warp.block.position;
  const u32 value = std::array{at.x, at.y, at.z}[step.op.mode];
  fill(result(step.op, warp.registers()), [&](unsigned) { return value; });
}

void read_block_rank(const Step& step, Warp& warp) {
  fill(result(step.op, warp.registers()), [&](unsigned) { return warp.block.rank; });
}

void read_shared_size(const Step& step, Warp& warp) {
  result(step.op, warp.registers()).fill((warp.grid.shared_allotted + 127) / 128 * 128);
}

enum LaneFact : u32 { lane_index, equal, less, less_or_equal, greater, greater_or_equal };

void read_lane_fact(const Step& step, Warp& warp) {
  fill(result(step.op, warp.registers()), [&](unsigned lane) {
    const u32 own = 1U << lane, below = own - 1;
    return std::array{lane, own, below, below | own, ~(below | own), ~below}[step.op.mode];
  });
}

// %warpid is in bits 8 to 14.
void read_warp_index(const Step& step, Warp& warp) {
  result(step.op, warp.registers()).fill(warp.index << 8);
}

enum ClockPart : u32 { low_word, high_word, both_words };

void read_clock(const Step& step, Warp& warp) {
  const u64 time = ++warp.clock_readings * clock_tick;
  result(step.op, warp.registers()).fill(step.op.mode == high_word ? time >> 32 : time);
  if (step.op.mode == both_words) result(step.op, warp.registers(), 0, 1).fill(time >> 32);
}

struct Reader {
  std::string_view name;
  Action action;
  u32 mode = 0;
};

std::optional<Reader> find_reader(std::string_view name) {
  const Action thread = vectorised<read_thread_position>(),
               block = vectorised<read_block_position>();
  const std::initializer_list<Reader> readers = {
      {"SR_TID.X", thread, 0},
      {"SR_TID.Y", thread, 1},
      {"SR_TID.Z", thread, 2},
      {"SR_CTAID.X", block, 0},
      {"SR_CTAID.Y", block, 1},
      {"SR_CTAID.Z", block, 2},
      {"SR_CgaCtaId", vectorised<read_block_rank>()},
      {"SR_SMEMSZ", read_shared_size},
      {"SR_LANEID", read_lane_fact, lane_index},
      {"SR_EQMASK", read_lane_fact, equal},
      {"SR_LTMASK", read_lane_fact, less},
      {"SR_LEMASK", read_lane_fact, less_or_equal},
      {"SR_GTMASK", read_lane_fact, greater},
      {"SR_GEMASK", read_lane_fact, greater_or_equal},
      {"SR_VIRTID", read_warp_index},
      {"SR_CLOCKLO", read_clock, low_word},
      {"SR_CLOCKHI", read_clock, high_word},
      {"SR_GLOBALTIMERLO", read_clock, low_word},
      {"SR_GLOBALTIMERHI", read_clock, high_word},
  };
  const auto* found = std::ranges::find(readers, name, &Reader::name);
  return found == readers.end() ? std::nullopt : std::optional(*found);
}

std::optional<u32> fixed_value(std::string_view name, const Module& module) {
  // From sm_100 on, SR_CgaSize picks a table in bank 0, and we fill the first.
  if (name == "SRZ" || name == "SR_CgaSize" || name == "SR_SWINLO") return 0;
  if (name == "SR_SWINHI") return shared_window;
  if (name == "SR_LMEMHIOFF") return stack_top - module.stack_bytes;
  return std::nullopt;
}

}  // namespace

// ptxas keeps two values in the register of the return address, where it has no others free.
void decode_spare_move(StepDecoder& decoder) {
  const auto take_half = [&]() -> Slot {
    return slots::vectors + decoder.module().registers +
           (decoder.operand(OperandKind::special).text == "Rpc.HI" ? 1 : 0);
  };
  decoder.require_one_of({"32"});
  Op& op = decoder.step().op;
  if (decoder.next_is(OperandKind::special)) {
    decoder.facts().writes.push_back(op.results[0] = take_half());
    decoder.source(0);
  } else {
    decoder.result(0);
    decoder.facts().reads.push_back(op.sources[0] = take_half());
  }
  decode_as_copy(decoder, 1);
}

void decode_special_register(StepDecoder& decoder) {
  const u8 words = decoder.instruction().opcode.starts_with("CS") && !decoder.take("32") ? 2 : 1;
  decoder.result(0, words);
  const std::string& name = decoder.operand(OperandKind::special).text;
  if (const auto value = fixed_value(name, decoder.module());
      value && (words == 1 || name == "SRZ")) {
    decoder.bind_source(0, {.kind = Value::Kind::immediate, .words = words, .bits = *value});
    return decode_as_copy(decoder, words);
  }
  const std::optional<Reader> reader = find_reader(name);
  if (!reader || (words == 2 && (reader->action != read_clock || reader->mode != low_word)))
    throw Unsupported("the special register " + name);
  decoder.step().op.mode = words == 2 ? u32{both_words} : reader->mode;
  decoder.run_with(reader->action, Flow::plain);
}

}  // namespace workbench::emu

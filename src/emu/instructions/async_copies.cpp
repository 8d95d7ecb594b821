#include "emu/instructions/async_copies.hpp"

#include <algorithm>

#include "emu/cluster.hpp"
#include "emu/instructions/access.hpp"
#include "emu/instructions/instructions.hpp"

// cp.async. The data moves at once, but as the work of a stream that only a wait orders, so a
// missing wait shows as a race.
namespace workbench::emu {
namespace {

// The global address takes the usual positions, so the shared one has these.
constexpr u32 shared_base = 2, shared_uniform = 3, shared_offset = 4;

Stored fetch(const Accessor& who, AccessMode mode) {
  Stored data;
  const auto take = [&](u64 address, u32 at, u32 size) {
    const Place place = read_from(who, Space::global, address, size);
    std::memcpy(reinterpret_cast<u8*>(&data.value) + at, place.bytes, size);
    copy_unknown(who, place, size, reinterpret_cast<u8*>(&data.unknown) + at);
  };
  // With .ZFILL the address's low bits count the bytes at the end that are not read.
  const u64 from = address_of(who);
  const u32 zeros = mode.zero_fill ? from % mode.size : 0;
  if (zeros == 0)
    take(from, 0, mode.size);
  else
    for (u32 byte = 0; byte < mode.size - zeros; ++byte) take(from - zeros + byte, byte, 1);
  return data;
}

void start_copy(const Step& step, Warp& warp) {
  const AccessMode mode = access_mode(step);
  const Registers registers = warp.registers();
  const LaneMask reading = predicate_source(step.op, registers, 0);
  const u16 stream = warp.cluster.stream(warp.copy_stream);
  const Row to = destinations_of_copy(step, warp);
  for (const unsigned lane : SetBits(warp.executing)) {
    const Accessor who{step, warp, lane, Scope::none, stream};
    const Stored data = has_lane(reading, lane) ? fetch({step, warp, lane}, mode) : Stored{};
    write_to(who, locate(who, Space::shared, to[lane], mode.size, "write"), mode.size, data);
  }
  // Its control word has it finish before the next instruction, and no barrier will say so.
  if (warp.program.facts[step.index].queue == sass::Queue::none)
    warp.knowledge.learn(stream, warp.cluster.tick());
}

void commit_copies(const Step& step, Warp& warp) { commit_group(step, warp, warp.copy_stream); }
void commit_bulk_copies(const Step& step, Warp& warp) {
  commit_group(step, warp, warp.bulk_stream);
}

void decode_commit(StepDecoder& decoder, Action commit) {
  const sass::Control& control = decoder.instruction().control;
  const u8 barrier =
      control.write_barrier != sass::no_barrier ? control.write_barrier : control.read_barrier;
  if (barrier < sass::scoreboard_barriers) decoder.program().copy_barriers |= 1U << barrier;
  decoder.step().op.mode = barrier;
  decoder.run_with(commit, Flow::plain);
}

// DEPBAR waits for one barrier to fall to a count, and for a set of others to fall to zero.
struct BarrierWait {
  u8 barrier, others;
  u16 allowed;
};

void wait_for_barriers(const Step& step, Warp& warp) {
  const auto wait = [&](unsigned barrier, u32 allowed) {
    warp.scoreboard.wait(barrier, allowed);
    finish_groups(warp, barrier, allowed);
  };
  const auto mode = mode_of<BarrierWait>(step.op);
  if (mode.barrier != sass::no_barrier) wait(mode.barrier, mode.allowed);
  for (const unsigned barrier : SetBits(mode.others)) wait(barrier, 0);
}

}  // namespace

Row destinations_of_copy(const Step& step, Warp& warp) {
  const Registers registers = warp.registers();
  Row addresses;
  for (unsigned lane = 0; lane < warp_size; ++lane)
    addresses[lane] = source(step.op, registers, shared_base)[lane] +
                      source(step.op, registers, shared_uniform)[lane] +
                      source(step.op, registers, shared_offset)[lane];
  return addresses;
}

void finish_groups(Warp& warp, unsigned barrier, u32 allowed) {
  std::vector<WorkGroup>& groups = warp.groups;
  for (auto left = std::ranges::count(groups, barrier, &WorkGroup::barrier); left > allowed;
       --left) {
    const auto oldest = std::ranges::find(groups, barrier, &WorkGroup::barrier);
    warp.knowledge.learn(oldest->stream, oldest->time);
    groups.erase(oldest);
  }
}

void commit_group(const Step& step, Warp& warp, u16& stream) {
  // No wait can allow more to be pending.
  constexpr u32 most_groups = 64;
  const auto barrier = static_cast<u8>(step.op.mode);
  warp.groups.push_back({barrier, warp.cluster.stream(stream), warp.cluster.tick()});
  finish_groups(warp, barrier, barrier == sass::no_barrier ? 0 : most_groups);
}

void decode_async_copy(StepDecoder& decoder) {
  AccessMode mode = decode_size(decoder);
  mode.zero_fill = decoder.take("ZFILL");
  decoder.ignore({"BYPASS"});
  decode_memory_hints(decoder, mode);
  const sass::Address& to = decoder.operand(OperandKind::memory).address;
  if (mode.size < 4 || mode.size > 16 || to.scale != 1 || to.base_is_64) decoder.reject_operands();
  decoder.need(decoder.bind_source(shared_base, vector_value(to.base)), 1, Need::Use::address);
  decoder.need(decoder.bind_source(shared_uniform, uniform_value(to.uniform)), 1,
               Need::Use::address);
  decoder.bind_source(shared_offset,
                      {.kind = Value::Kind::immediate, .bits = static_cast<u32>(to.offset)});
  decode_address(decoder, mode);
  if (decoder.has_operand()) decoder.need(decoder.predicate_source(0), 1, Need::Use::branch);
  decoder.step().op.mode = pack_mode(mode);
  decoder.run_with(start_copy, Flow::plain);
}

void decode_async_commit(StepDecoder& decoder) { decode_commit(decoder, commit_copies); }
void decode_bulk_commit(StepDecoder& decoder) { decode_commit(decoder, commit_bulk_copies); }

void decode_dependency_wait(StepDecoder& decoder) {
  BarrierWait wait{.barrier = sass::no_barrier};
  if (decoder.take("LE")) {
    wait.barrier = decoder.operand(OperandKind::scoreboard).index;
    wait.allowed = decoder.operand(OperandKind::integer).value;
  }
  if (decoder.has_operand()) wait.others = decoder.operand(OperandKind::scoreboard_set).value;
  if (wait.barrier == sass::matrix_barrier || wait.others >> sass::scoreboard_barriers != 0)
    decoder.reject_operands();
  decoder.step().op.mode = pack_mode(wait);
  decoder.run_with(wait_for_barriers, Flow::plain);
}

}  // namespace workbench::emu

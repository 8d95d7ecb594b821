#include "emu/instructions/async_copies.hpp"

#include <algorithm>

#include "emu/instructions/access.hpp"
#include "emu/instructions/instructions.hpp"

// cp.async. Its destination counts as never written from the copy until the wait for it, which is
// how a missing wait shows.
namespace workbench::emu {
namespace {

// The global address takes the usual positions, so the shared one has these.
constexpr u32 shared_base = 2, shared_uniform = 3, shared_offset = 4;

std::array<u8, 16> fetch(const Accessor& who, AccessMode mode) {
  std::array<u8, 16> data{};
  // With .ZFILL the address's low bits count the bytes at the end that are not read.
  const u64 from = address_of(who);
  const u32 zeros = mode.zero_fill ? from % mode.size : 0;
  if (zeros == 0)
    std::memcpy(&data, read_from(who, Space::global, from, mode.size).bytes, mode.size);
  else
    for (u32 byte = 0; byte < mode.size - zeros; ++byte)
      data[byte] = *read_from(who, Space::global, from - zeros + byte, 1).bytes;
  return data;
}

void mark_in_flight(const Accessor& who, const AsyncCopy& copy) {
  const Place place = locate(who, Space::shared, copy.address, copy.size, "write");
  Stored in_flight;
  // It cannot matter when a copy lands that changes nothing.
  if (std::memcmp(place.bytes, &copy.data, copy.size) == 0 &&
      std::memcmp(place.unknown, &in_flight.unknown, copy.size) == 0)
    return;
  for (u32 word = 0; word < copy.size / 4; ++word) {
    in_flight.value[word] = garbage_for(copy.address + 4 * word);
    in_flight.unknown[word] = ~0U;
  }
  write_to(who, place, copy.size, in_flight);
}

void start_copy(const Step& step, Warp& warp) {
  const AccessMode mode = access_mode(step);
  const Registers registers = warp.registers();
  const LaneMask reading = predicate_source(step.op, registers, 0);
  for (const unsigned lane : SetBits(warp.executing)) {
    const u32 to = source(step.op, registers, shared_base)[lane] +
                   source(step.op, registers, shared_uniform)[lane] +
                   source(step.op, registers, shared_offset)[lane];
    AsyncCopy copy{step.index, lane, to, mode.size, {}};
    if (has_lane(reading, lane)) copy.data = fetch({step, warp, lane}, mode);
    mark_in_flight({step, warp, lane}, copy);
    warp.open_copies.push_back(copy);
  }
  // Its control word has it finish before the next instruction, and no barrier will say so.
  if (warp.program.facts[step.index].queue == sass::Queue::none) finish_own_copies(warp);
}

void commit_copies(const Step& step, Warp& warp) {
  warp.copy_groups.push_back({static_cast<u8>(step.op.mode), std::move(warp.open_copies)});
  warp.open_copies.clear();
}

void land(Warp& warp, const AsyncCopy& copy) {
  const Accessor who{warp.program.steps[copy.step], warp, copy.lane};
  Stored data;
  std::memcpy(&data.value, &copy.data, copy.size);
  write_to(who, locate(who, Space::shared, copy.address, copy.size, "write"), copy.size, data);
}

// DEPBAR waits for one barrier to fall to a count, and for a set of others to fall to zero.
struct BarrierWait {
  u8 barrier, others;
  u16 allowed;
};

void wait_for_barriers(const Step& step, Warp& warp) {
  const auto wait = [&](unsigned barrier, u32 allowed) {
    warp.scoreboard.wait(barrier, allowed);
    finish_copies(warp, barrier, allowed);
  };
  const auto mode = mode_of<BarrierWait>(step.op);
  wait(mode.barrier, mode.allowed);
  for (const unsigned barrier : SetBits(mode.others)) wait(barrier, 0);
}

}  // namespace

void finish_copies(Warp& warp, unsigned barrier, u32 allowed) {
  // Groups finish in order, whichever barrier each releases.
  while (std::ranges::count(warp.copy_groups, barrier, &CopyGroup::barrier) > allowed) {
    for (const AsyncCopy& copy : warp.copy_groups.front().copies) land(warp, copy);
    warp.copy_groups.erase(warp.copy_groups.begin());
  }
}

void finish_own_copies(Warp& warp) {
  const auto finish = [&](std::vector<AsyncCopy>& copies) {
    const auto is_own = [&](const AsyncCopy& copy) { return has_lane(warp.executing, copy.lane); };
    for (const AsyncCopy& copy : copies)
      if (is_own(copy)) land(warp, copy);
    std::erase_if(copies, is_own);
  };
  for (CopyGroup& group : warp.copy_groups) finish(group.copies);
  finish(warp.open_copies);
}

void decode_async_copy(StepDecoder& decoder) {
  AccessMode mode = decode_size(decoder);
  mode.zero_fill = decoder.take("ZFILL");
  decoder.ignore({"BYPASS"});
  decode_memory_hints(decoder, Space::global);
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

void decode_async_commit(StepDecoder& decoder) {
  const u8 barrier = decoder.instruction().control.write_barrier;
  if (barrier < sass::scoreboard_barriers) decoder.program().copy_barriers |= 1U << barrier;
  decoder.step().op.mode = barrier;
  decoder.run_with(commit_copies, Flow::plain);
}

void decode_dependency_wait(StepDecoder& decoder) {
  decoder.require_one_of({"LE"});
  BarrierWait wait{.barrier = decoder.operand(OperandKind::scoreboard).index};
  wait.allowed = decoder.operand(OperandKind::integer).value;
  if (decoder.has_operand()) wait.others = decoder.operand(OperandKind::scoreboard_set).value;
  if (wait.barrier >= sass::scoreboard_barriers || wait.others >> sass::scoreboard_barriers != 0)
    decoder.reject_operands();
  decoder.step().op.mode = pack_mode(wait);
  decoder.run_with(wait_for_barriers, Flow::plain);
}

}  // namespace workbench::emu

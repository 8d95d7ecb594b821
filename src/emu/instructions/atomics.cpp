#include <algorithm>

#include "emu/cluster.hpp"
#include "emu/instructions/atomic_operation.hpp"
#include "emu/instructions/instructions.hpp"
#include "emu/watch.hpp"

// Atomics take effect lane by lane, from the lowest.
namespace workbench::emu {
namespace {

struct Type {
  std::string_view modifier;
  Element element;
  u8 size;
  bool is_signed = false;
};

constexpr std::array<Type, 15> types = {{
    {"32", Element::integer, 4},
    {"S32", Element::integer, 4, true},
    {"64", Element::integer, 8},
    {"S64", Element::integer, 8, true},
    {"128", Element::integer, 16},
    {"F16x2", Element::half, 4},
    {"F16x4", Element::half, 8},
    {"F16x8", Element::half, 16},
    {"BF16x2", Element::bfloat, 4},
    {"BF16x4", Element::bfloat, 8},
    {"BF16x8", Element::bfloat, 16},
    {"F32", Element::single, 4},
    {"F32x2", Element::single, 8},
    {"F32x4", Element::single, 16},
    {"F64", Element::twice, 8},
}};

u32 unknown_after(Operation operation, const Stored& old, const Stored& operand, u32 word) {
  const u32 either = old.unknown[word] | operand.unknown[word];
  if (operation == Operation::bit_and)
    return either & (operand.value[word] | operand.unknown[word]);
  if (operation == Operation::bit_or)
    return either & (~operand.value[word] | operand.unknown[word]);
  return operation == Operation::bit_xor || either == 0 ? either : ~0U;
}

Stored read_operand(const Accessor& who, u32 position, u32 words) {
  Stored operand;
  for (u32 word = 0; word < words; ++word) {
    const Slot slot = who.step.op.sources[position] + word;
    operand.value[word] = who.warp.rows[slot][who.lane];
    if (has_lane(who.warp.unwritten.lanes(slot), who.lane))
      operand.unknown[word] = who.warp.unwritten.bits(slot)[who.lane];
  }
  return operand;
}

bool can_wait(AtomicMode mode) { return !mode.observes && mode.operation < Operation::exchange; }

// Gives the lane's result.
Stored update(const Accessor& who, AtomicMode mode) {
  const u32 size = mode.access.size, words = mode.access.words();
  const Place place = locate(who, mode.access.space, address_of(who), size, "write");
  const Stored operand = read_operand(who, operands::data, words);
  if (Stored ignored; (mode.operation != Operation::exchange || mode.observes) &&
                      copy_unknown(who, place, size, reinterpret_cast<u8*>(&ignored.unknown)))
    store_unwritten(who.step, who.warp, who.lane,
                    {.kind = Origin::Kind::global_memory, .step = who.step.index});
  if (can_wait(mode) && place.space == Space::global && operand.unknown == Words{}) {
    reduce(who, place, mode, reinterpret_cast<const u8*>(operand.value.data()));
    return {};
  }
  who.warp.cluster.worker.deferral.before_access(place.address);
  note(who, place, {.size = size, .kind = access_kind(mode.operation), .observes = mode.observes});
  // A lock in shared memory works on the hardware even with no fence.
  const bool may_lock =
      mode.operation == Operation::exchange || mode.operation == Operation::compare_and_swap;
  if (place.space == Space::shared && may_lock && who.warp.program.polls)
    who.warp.block.may_signal = true;
  if (Watch* watch = who.warp.grid.watch) watch->update(place, size);
  Stored old;
  std::memcpy(&old.value, place.bytes, size);
  if (place.unknown != nullptr) std::memcpy(&old.unknown, place.unknown, size);

  Stored next = operand;
  bool stores = true;
  if (mode.operation >= Operation::compare_and_swap) {
    stores = old.value == read_operand(who, operands::more_data, words).value;
  } else if (mode.operation != Operation::exchange) {
    next.value = combine(mode, old.value, operand.value);
    for (u32 word = 0; word < words; ++word)
      next.unknown[word] = unknown_after(mode.operation, old, operand, word);
  }
  if (stores) store_bytes(who, place, size, next);
  return mode.operation == Operation::compare_and_store ? Stored{.value = {u32{stores}}} : old;
}

void run_atomic(const Step& step, Warp& warp) {
  const auto mode = mode_of<AtomicMode>(step.op);
  Loaded loaded;
  LaneMask succeeded = 0;
  for (const unsigned lane : SetBits(warp.executing)) {
    const Stored outcome = update({step, warp, lane, mode.access.scope}, mode);
    for (u32 word = 0; word < mode.access.words(); ++word)
      loaded.set_word(lane, word, outcome.value[word], outcome.unknown[word],
                      Origin::Kind::shared_memory);
    if (mode.operation != Operation::compare_and_store || outcome.value[0] != 0)
      succeeded |= 1U << lane;
  }
  loaded.commit(step, warp, mode.access);
  // Where a generic atomic fails, the code goes on to a loop that does the same. Ours never fails.
  predicate_result(step.op, warp.registers(), 0) = succeeded;
  warp.unwritten.mark_written(slots::predicates + step.op.predicate_results[0], warp.executing);
}

AtomicMode decode_operation(StepDecoder& decoder, bool counts) {
  AtomicMode mode{};
  mode.operation = counts ? Operation::add : decode_atomic_operation(decoder);
  if (mode.operation == Operation::compare_and_store) decoder.ignore({"SPIN"});
  const auto* type =
      std::ranges::find_if(types, [&](const Type& t) { return decoder.take(t.modifier); });
  if (type == types.end()) type = types.begin();
  mode.access = {.size = type->size, .is_signed = type->is_signed};
  mode.element = type->element;

  if (mode.element != Element::integer) decoder.require_one_of({"RN"});
  if (mode.element == Element::single) decoder.require_one_of({"FTZ"});
  const bool is_narrow = mode.element == Element::half || mode.element == Element::bfloat;
  const bool exists = mode.element == Element::integer
                          ? type->size <= 8 || mode.operation >= Operation::exchange
                          : mode.operation <= (is_narrow ? Operation::max : Operation::add);
  if (!exists) throw Unsupported(sass::mnemonic(decoder.instruction()));
  return mode;
}

}  // namespace

void decode_atomic(StepDecoder& decoder) {
  if (decoder.take("ARRIVE")) return decode_plain_arrival(decoder);
  const std::string& opcode = decoder.instruction().opcode;
  // ATOMS.POPC.INC adds one for each lane.
  const bool counts = decoder.take("POPC") && decoder.require_one_of({"INC"}) == 0;
  AtomicMode mode = decode_operation(decoder, counts);
  const u8 words = mode.access.words();
  mode.access.space = space_of(opcode, opcode.starts_with("RED") ? "RED" : "ATOM");
  decode_memory_hints(decoder, mode.access);
  if (mode.access.space == Space::shared) mode.access.scope = Scope::device;

  if (decoder.next_is_predicate()) decoder.predicate_result(0);
  const bool gives_value =
      !decoder.next_is(OperandKind::memory) && decoder.result(0, words) != slots::sink;
  decoder.program().draws_tickets |= gives_value && mode.access.space != Space::global;
  mode.observes = gives_value;
  if (mode.operation < Operation::exchange) decoder.facts().use = Facts::Use::combines;
  if (mode.operation == Operation::exchange && !gives_value)
    decoder.facts().use = Facts::Use::blind_exchange;
  if (mode.access.space != Space::shared)
    (can_wait(mode) ? decoder.program().has_reductions : decoder.program().blocks_in_order) = true;
  decode_address(decoder, mode.access);
  if (mode.operation >= Operation::compare_and_swap) decoder.source(operands::more_data, words);
  if (counts)
    decoder.bind_source(operands::data,
                        {.kind = Value::Kind::immediate, .words = words, .bits = 1});
  else
    decoder.source(operands::data, words);
  decoder.step().op.mode = pack_mode(mode);
  decoder.run_with(run_atomic, Flow::carrying);
}

}  // namespace workbench::emu

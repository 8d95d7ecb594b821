#include "emu/instructions/barrier_objects.hpp"

#include <utility>

#include "emu/cluster.hpp"
#include "emu/instructions/instructions.hpp"
#include "emu/paths.hpp"

// mbarrier, on which cuda::barrier and cuda::pipeline are built: 64 bits of shared memory.
namespace workbench::emu {
namespace {

// The code that ptxas emits to initialise and test one shows these layouts. All counts are kept
// negated, so they count up to zero.
struct Counts {
  u64 : 1;
  u64 expected : 20;
  u64 transactions : 21;
  u64 : 1;
  u64 pending : 20;
  u64 phase : 1;
};

struct CountsBeforeHopper {
  u64 expected : 31;
  u64 : 1;
  u64 pending : 31;
  u64 phase : 1;
};

struct Change {
  u32 arrivals = 0;
  s32 transactions = 0;
  bool drops_out = false;
};

// AxTy gives the numbers of arrivals and of transactions. R stands for the operand, and so does X,
// for transactions that are complete.
enum class Arrival : u8 { a0t1, a1t0, art0, a0tr, a0tx, a1tr };

struct ArrivalMode {
  AccessMode access;
  Arrival arrival;
  bool drops_out;
  bool gives_lanes;  // every lane gets the state before the first, and the mask of them all
};

constexpr AccessMode object_access{.size = sizeof(Counts), .space = Space::shared};

Place locate_object(const Accessor& who, Space space = Space::shared) {
  const u32 address = address_of(who);
  return locate(who, space, space == Space::generic ? in_cluster(address) : address,
                object_access.size, "write");
}

BarrierObject& object_at(const Place& place) { return place.owner->objects[place.address]; }

u64 read_state(const Accessor& who, const Place& place) {
  const Moment start = object_at(place).initialised;
  if (start.agent != who.warp.agent && start.time > who.warp.knowledge.time_of(start.agent))
    note({who.step, who.warp, who.lane}, place, {.size = object_access.size});
  if (std::ranges::any_of(std::span(place.unknown, object_access.size), std::identity()))
    fail_unwritten(who.step, who.warp, who.lane,
                   {.kind = Origin::Kind::shared_memory, .step = who.step.index},
                   Need::Use::synchronisation);
  u64 state = 0;
  std::memcpy(&state, place.bytes, sizeof state);
  return state;
}

u64 advance(Counts counts, Change change) {
  counts.pending += change.arrivals;
  counts.transactions += change.transactions;
  if (change.drops_out) counts.expected += change.arrivals;
  if (counts.pending == 0 && counts.transactions == 0) {
    counts.pending = counts.expected;
    counts.phase ^= 1;
  }
  return pack_mode(counts);
}

u64 advance(CountsBeforeHopper counts) {
  if (++counts.pending == 0) {
    counts.pending = counts.expected + (1U << 30);
    counts.phase ^= 1;
  }
  return pack_mode(counts);
}

// Gives the state as it was.
u64 apply(const Accessor& who, const Place& place, Change change) {
  const u64 before = read_state(who, place);
  const u64 after = who.warp.program.polls_barrier_objects
                        ? advance(std::bit_cast<CountsBeforeHopper>(before))
                        : advance(std::bit_cast<Counts>(before), change);
  std::memcpy(place.bytes, &after, sizeof after);
  BarrierObject& object = object_at(place);
  if ((before ^ after) >> 63 != 0) object.completed = object.arrivals;
  return before;
}

void initialise(const Step& step, Warp& warp) {
  const Accessor who{step, warp, first_lane(warp.executing)};
  const auto word = [&](u32 index) { return warp.rows[data_slot(step, index)][who.lane]; };
  const Place place = locate_object(who);
  write_to(who, place, object_access.size, {.value = {word(0), word(1)}});
  object_at(place).initialised = {static_cast<u32>(warp.cluster.index), warp.agent,
                                  warp.cluster.time};
}

Change change_of(ArrivalMode mode, u32 operand) {
  const auto bytes = static_cast<s32>(operand);
  const std::array<Change, 6> changes = {
      {{0, -1}, {1, 0}, {operand, 0}, {0, -bytes}, {0, bytes}, {1, -bytes}}};
  Change change = changes[static_cast<u8>(mode.arrival)];
  change.drops_out = mode.drops_out;
  return change;
}

void arrive_at_object(const Step& step, Warp& warp) {
  const auto mode = mode_of<ArrivalMode>(step.op);
  std::optional<u64> first;
  const u8* last = nullptr;
  for (const unsigned lane : SetBits(warp.executing)) {
    const Accessor who{step, warp, lane};
    const Place place = locate_object(who, Space::generic);
    if (std::exchange(last, place.bytes) != place.bytes) arrive(warp, object_at(place).arrivals);
    const u64 state = apply(who, place, change_of(mode, warp.rows[data_slot(step, 0)][lane]));
    first = first.value_or(state);
    result(step.op, warp.registers(), 0, 0)[lane] = mode.gives_lanes ? warp.executing : 0;
    result(step.op, warp.registers(), 0, 1)[lane] = (mode.gives_lanes ? *first : state) >> 32;
  }
}

// The operand's top bit is the phase whose end is awaited.
void test_phase(const Step& step, Warp& warp) {
  LaneMask passed = 0;
  for (LaneMask left = warp.executing; left != 0;) {
    const Accessor who{step, warp, first_lane(left)};
    const Row& parities = warp.rows[data_slot(step, 0)];
    const LaneMask lanes = lanes_like_first(warp.rows[step.op.sources[operands::base]], left) &
                           lanes_like_first(parities, left);
    left &= ~lanes;
    const Place place = locate_object(who);
    if (read_state(who, place) >> 63 == parities[who.lane] >> 31) continue;
    passed |= lanes;
    leave(warp, object_at(place).completed);
  }
  predicate_result(step.op, warp.registers(), 0) = passed;
  if (passed != warp.executing) yield(warp);
}

template <Change Completion>
void arrive_after_copies(const Step& step, Warp& warp) {
  for (const unsigned lane : SetBits(warp.executing)) {
    const Accessor who{step, warp, lane};
    const Place place = locate_object(who);
    Knowledge& arrivals = object_at(place).arrivals;
    arrive(warp, arrivals);
    arrivals.learn(warp.cluster.stream(warp.copy_stream), warp.cluster.tick());
    apply(who, place, Completion);
  }
}

AccessMode decode_object(StepDecoder& decoder) {
  AccessMode mode = object_access;
  decode_address(decoder, mode);
  decoder.step().op.mode = pack_mode(mode);
  return mode;
}

void decode_initialisation(StepDecoder& decoder) {
  decoder.require_one_of({"64"});
  if (decoder.result(0, 2) != slots::sink) decoder.reject_operands();
  decode_object(decoder);
  decoder.need(decoder.source(operands::data, 2), 2, Need::Use::synchronisation);
  decoder.run_with(initialise, Flow::plain);
}

void decode_arrival(StepDecoder& decoder) {
  decoder.require_one_of({"TRANS64"});
  decoder.ignore({"RED"});
  const auto arrival =
      static_cast<Arrival>(decoder.take_one_of({"A0T1", "A1T0", "ART0", "A0TR", "A0TX"})
                               .value_or(static_cast<u8>(Arrival::a1tr)));
  decoder.result(0, 2);
  const AccessMode access = decode_object(decoder);
  decoder.need(decoder.source(operands::data), 1, Need::Use::synchronisation);
  decoder.step().op.mode =
      pack_mode(ArrivalMode{access, arrival, decoder.take("OPTOUT"), decoder.take("TMASK")});
  decoder.run_with(arrive_at_object, Flow::plain);
}

void decode_phase_test(StepDecoder& decoder) {
  decoder.require_one_of({"TRANS64"});
  decoder.ignore({"TRYWAIT"});
  decoder.predicate_result(0);
  decode_object(decoder);
  decoder.need(decoder.source(operands::data), 1, Need::Use::synchronisation, 1U << 31);
  decoder.run_with(test_phase, Flow::plain);
}

}  // namespace

Transaction::Transaction(const Accessor& issuer, u32 barrier_address)
    : issuer_(issuer),
      place_(locate(issuer, Space::generic, in_cluster(barrier_address), object_access.size,
                    "write")) {}

Accessor Transaction::accessor(bool is_engine) const {
  return {issuer_.step,
          issuer_.warp,
          issuer_.lane,
          Scope::none,
          issuer_.warp.cluster.stream(object_at(place_).stream),
          is_engine};
}

void Transaction::complete(u32 bytes) const {
  Warp& warp = issuer_.warp;
  BarrierObject& object = object_at(place_);
  arrive(warp, object.arrivals);
  object.arrivals.learn(warp.cluster.stream(object.stream), warp.cluster.tick());
  apply(issuer_, place_, {.transactions = static_cast<s32>(bytes)});
}

bool observe_barrier_object(const Accessor& who, const Place& place, Access::Kind kind) {
  auto& objects = place.owner->objects;
  const auto object = objects.find(place.address / sizeof(Counts) * sizeof(Counts));
  if (object == objects.end()) return false;
  if (kind == Access::read) leave(who.warp, object->second.completed);
  if (kind == Access::write) objects.erase(object);
  return kind != Access::write;
}

void decode_barrier_object(StepDecoder& decoder) {
  if (decoder.take("EXCH")) return decode_initialisation(decoder);
  if (decoder.take("ARRIVE")) return decode_arrival(decoder);
  if (decoder.take("PHASECHK")) return decode_phase_test(decoder);
  // What is left drops an object from a cache.
  decoder.require_one_of({"CCTL"});
  if (decoder.require_one_of({"IVALL", "IV"}) != 0) decoder.operand(OperandKind::memory);
  decode_nothing(decoder);
}

void decode_plain_arrival(StepDecoder& decoder) {
  decoder.require_one_of({"64"});
  decoder.result(0, 2);
  decoder.step().op.mode = pack_mode(ArrivalMode{decode_object(decoder), Arrival::a1t0});
  decoder.program().polls_barrier_objects = true;
  decoder.run_with(arrive_at_object, Flow::plain);
}

void decode_copy_arrival(StepDecoder& decoder) {
  decoder.require_one_of({"LDGSTSBAR"});
  decoder.require_one_of({"64"});
  const auto count = decoder.take_one_of({"ARVCNT", "TRANSCNT"});
  decoder.program().polls_barrier_objects |= !count;
  decode_object(decoder);
  decoder.run_with(count == 1 ? arrive_after_copies<Change{.transactions = 1}>
                              : arrive_after_copies<Change{.arrivals = 1}>,
                   Flow::plain);
}

}  // namespace workbench::emu

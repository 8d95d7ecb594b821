#include "emu/cluster.hpp"
#include "emu/instructions/barrier_objects.hpp"
#include "emu/instructions/bulk_transfer.hpp"
#include "emu/instructions/instructions.hpp"

// cp.async.bulk, cp.reduce.async.bulk, st.async and red.async. As with cp.async, the data moves at
// once, and only a wait orders it.
namespace workbench::emu {
namespace {

constexpr u32 destination = 0, origin = 1, length = 2;
constexpr u32 unit_bytes = 16;

struct BulkMode {
  bool to_global, from_global, multicasts, reduces;
  Operation operation;
  Element element;
  u8 size;
  bool is_signed;

  std::optional<AtomicMode> reduction() const {
    if (!reduces) return std::nullopt;
    return AtomicMode{{.size = size, .is_signed = is_signed}, operation, element};
  }
};

void copy_bulk(const Step& step, Warp& warp) {
  const auto mode = mode_of<BulkMode>(step.op);
  const Accessor issuer{step, warp, first_lane(warp.executing)};
  const u32 size = (uniform_word(step, warp, length) & 0xffff) * unit_bytes;
  const Extent from{
      mode.from_global ? Space::global : Space::shared,
      mode.from_global ? uniform_pair(step, warp, origin) : uniform_word(step, warp, origin), size};
  const u32 to = uniform_word(step, warp, destination);
  require_alignment(issuer, from.address, unit_bytes, "its source");
  require_alignment(issuer, to, unit_bytes, "its destination");
  Parcel parcel(size);
  if (mode.to_global) {
    const Accessor who = bulk_accessor(step, warp);
    fetch(who, from, parcel, 0);
    return deliver(who, {Space::global, uniform_pair(step, warp, destination), size}, parcel, 0,
                   mode.reduction());
  }
  const u32 barrier = uniform_word(step, warp, destination, 1);
  const auto mask =
      mode.multicasts ? std::optional<u16>(uniform_word(step, warp, length) >> 16) : std::nullopt;
  for (const u32 block : destinations(issuer, to, mask)) {
    const Transaction transaction(issuer, mask ? block | (barrier & shared_offset_bits) : barrier);
    const Accessor who = transaction.accessor(true);
    fetch(who, from, parcel, 0);
    deliver(who, {Space::generic, in_cluster(block | (to & shared_offset_bits)), size}, parcel, 0,
            mode.reduction());
    transaction.complete(size);
  }
}

// The base's two registers hold the address and that of its barrier.
void store_remotely(const Step& step, Warp& warp) {
  const auto mode = mode_of<BulkMode>(step.op);
  const Row* const base = &warp.rows[step.op.sources[operands::base]];
  Parcel parcel(mode.size);
  for (const unsigned lane : SetBits(warp.executing)) {
    for (u32 word = 0; word < mode.size / 4U; ++word) {
      std::memcpy(&parcel.bytes[4 * word], &warp.rows[data_slot(step, word)][lane], 4);
      const u32 unknown = warp.unwritten.bits(data_slot(step, word))[lane];
      std::memcpy(&parcel.unknown[4 * word], &unknown, 4);
    }
    const Accessor issuer{step, warp, lane};
    const u32 address = base[0][lane] + step.offset;
    require_alignment(issuer, address, mode.size, "its destination");
    const Transaction transaction(issuer, base[1][lane]);
    deliver(transaction.accessor(false), {Space::generic, in_cluster(address), mode.size}, parcel,
            0, mode.reduction());
    transaction.complete(mode.size);
  }
}

void decode_reduction(StepDecoder& decoder, BulkMode& mode) {
  using enum Element;
  mode.reduces = true;
  mode.operation = decode_atomic_operation(decoder);
  const u32 type =
      decoder.take_one_of({"U32", "S32", "U64", "64", "S64", "F16", "BF16", "F32", "F64"})
          .value_or(0);
  mode.element =
      std::array{integer, integer, integer, integer, integer, half, bfloat, single, twice}[type];
  mode.size = std::array{4, 4, 8, 8, 8, 2, 2, 4, 8}[type];
  mode.is_signed = type == 1 || type == 4;
  if (mode.element != integer) decoder.require_one_of({"RN"});
  if (mode.element == single) mode.element = exact_single;
  if (mode.operation >= Operation::exchange) decoder.reject_operands();
}

}  // namespace

void decode_bulk_copy(StepDecoder& decoder) {
  const std::vector<std::string>& spaces = decoder.instruction().modifiers;
  if (spaces.size() < 2) decoder.reject_operands();
  BulkMode mode{spaces[0] == "G", spaces[1] == "G", decoder.take("MULTICAST")};
  decoder.ignore({"G", "S"});
  if (decoder.instruction().opcode == "UBLKRED") decode_reduction(decoder, mode);
  decode_uniform_tuple(decoder, destination);
  decode_uniform_tuple(decoder, origin);
  decoder.need(decoder.source(length), 1, Need::Use::address);
  decode_cache_policy(decoder);
  decoder.program().has_reductions |= mode.reduces;
  decoder.step().op.mode = pack_mode(mode);
  decoder.run_with(copy_bulk, Flow::plain);
}

void decode_remote_store(StepDecoder& decoder) {
  BulkMode mode{};
  if (decoder.instruction().opcode == "REDAS")
    decode_reduction(decoder, mode);
  else
    mode.size = decode_size(decoder).size;
  const sass::Address& address = decoder.operand(OperandKind::memory).address;
  if (!address.base_is_64 || address.uniform != sass::zero_register || mode.size < 4 ||
      mode.size > 16)
    decoder.reject_operands();
  decoder.need(decoder.bind_source(operands::base, vector_value(address.base, 2)), 2,
               Need::Use::address);
  decoder.step().offset = static_cast<s32>(address.offset);
  decoder.source(operands::data, mode.size / 4);
  decoder.step().op.mode = pack_mode(mode);
  decoder.run_with(store_remotely, Flow::plain);
}

}  // namespace workbench::emu

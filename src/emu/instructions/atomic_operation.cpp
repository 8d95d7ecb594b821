#include "emu/instructions/atomic_operation.hpp"

#include "emu/cluster.hpp"
#include "emu/ops/float_math.hpp"
#include "emu/watch.hpp"

namespace workbench::emu {
namespace {

u64 combine_integers(AtomicMode mode, u64 old, u64 operand) {
  const u64 sign = mode.access.is_signed ? u64{1} << (8 * mode.access.size - 1) : 0;
  const bool less = (old ^ sign) < (operand ^ sign);
  switch (mode.operation) {
    case Operation::add: return old + operand;
    case Operation::min: return less ? old : operand;
    case Operation::max: return less ? operand : old;
    case Operation::increment: return less ? old + 1 : 0;
    case Operation::decrement: return old == 0 || old > operand ? operand : old - 1;
    case Operation::bit_and: return old & operand;
    case Operation::bit_or: return old | operand;
    default: return old ^ operand;
  }
}

u64 combine_floats(AtomicMode mode, FloatFormat format, u64 old, u64 operand) {
  const Operation operation = mode.operation;
  if (format == f64) return with_nan_rule(as_number(old) + as_number(operand), old, operand, 0);
  if (operation != Operation::add)
    return ExtremeRule{}.pick(format, operation == Operation::min, old, operand, 0);
  const auto flushed = [&](u64 bits) {
    return format.flush_if(mode.element == Element::single, bits);
  };
  const double sum = sticky_sum(widen(format, flushed(old)), widen(format, flushed(operand)));
  return flushed(narrow(format, Rounding::nearest, sum));
}

void apply(const Reduction& reduction) {
  AtomicMode mode;
  std::memcpy(static_cast<void*>(&mode), &reduction.mode, sizeof mode);
  Words old{}, operand{};
  std::memcpy(&old, reduction.bytes, mode.access.size);
  std::ranges::copy(reduction.operand, operand.begin());
  std::memcpy(reduction.bytes, combine(mode, old, operand).data(), mode.access.size);
}

}  // namespace

Words combine(AtomicMode mode, const Words& old, const Words& operand) {
  const FloatFormat format =
      std::array{f64, f16, bf16, f32, f64, f32}[static_cast<u8>(mode.element)];
  const u32 step = mode.element == Element::integer ? mode.access.size : format.width() / 8;
  Words combined{};
  for (u32 at = 0; at < mode.access.size; at += step) {
    u64 a = 0, b = 0;
    std::memcpy(&a, reinterpret_cast<const u8*>(old.data()) + at, step);
    std::memcpy(&b, reinterpret_cast<const u8*>(operand.data()) + at, step);
    const u64 value = mode.element == Element::integer ? combine_integers(mode, a, b)
                                                       : combine_floats(mode, format, a, b);
    std::memcpy(reinterpret_cast<u8*>(combined.data()) + at, &value, step);
  }
  return combined;
}

Operation decode_atomic_operation(StepDecoder& decoder) {
  return static_cast<Operation>(decoder.require_one_of(
      {"ADD", "MIN", "MAX", "INC", "DEC", "AND", "OR", "XOR", "EXCH", "CAS", "CAST"}));
}

Access::Kind access_kind(Operation operation) {
  const bool accumulates = operation == Operation::add || operation == Operation::increment ||
                           operation == Operation::decrement;
  return accumulates ? Access::accumulation : Access::update;
}

void reduce(const Accessor& who, const Place& place, AtomicMode mode, const u8* operand) {
  note(who, place, {.size = mode.access.size, .kind = access_kind(mode.operation)});
  if (Watch* watch = who.warp.grid.watch) watch->update(place, mode.access.size);
  Reduction reduction{apply, place.bytes, pack_mode(mode)};
  std::memcpy(&reduction.operand, operand, mode.access.size);
  if (place.space == Space::global)
    who.warp.cluster.worker.deferral.add(place.address, reduction);
  else
    apply(reduction);
}

}  // namespace workbench::emu

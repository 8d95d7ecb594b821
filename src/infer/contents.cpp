#include "infer/contents.hpp"

#include <algorithm>

namespace workbench::infer {
namespace {

using Elements = Slot::Elements;
using workload::Buffer;
using workload::Pattern;
using workload::Range;
using workload::Role;
using workload::Type;

Range floats(Type type, double low, double high) {
  return {float_bits(type, low), float_bits(type, high)};
}

// Enough to overflow an exponential.
double large_for(Type type) { return type == Type::f64 ? 1000 : size_of(type) == 1 ? 16 : 100; }

bool is_index(const Slot& slot) {
  return !is_float(slot.type) && slot.type != Type::boolean && slot.elements != Elements::data;
}

// Any integer that is passed may be what bounds an index.
u64 index_bound(const Call& call, const Values& values, const Slot& slot) {
  const bool is_on_chip = std::ranges::any_of(call.memories, [](const Memory& memory) {
    return memory.slot.elements == Elements::shared_index;
  });
  u64 bound = is_on_chip && size_of(slot.type) > 1 ? 16 : 256;
  for (std::size_t i = 0; i < values.size(); ++i)
    if (const Number& number = call.numbers[i];
        number.is_count() && !number.is_hidden() && values[i] > 1)
      bound = std::min(bound, values[i]);
  return std::min(bound, is_signed(slot.type) ? all_bits(slot.type) / 2 + 1 : bound);
}

void fill_indices(Buffer& buffer, const Call& call, const Slot& slot, const Draw& draw) {
  const u64 bound = index_bound(call, draw.values, slot), ones = all_bits(buffer.type);
  if (slot.elements == Elements::scatter_index && size_of(buffer.type) > 1) {
    buffer.pattern = Pattern::distinct;
  } else if (slot.elements == Elements::offsets) {
    buffer.pattern = Pattern::ascending;
    buffer.range = {0, draw.fill == Fill::long_rows ? 150U : 9U};
  } else if (slot.elements == Elements::lengths) {
    buffer.range = {0, bound};
  } else if (draw.fill == Fill::wide_indices) {
    buffer.range = {0, std::min<u64>(is_signed(buffer.type) ? ones / 2 : ones, 1 << 30)};
  } else if (draw.fill == Fill::negative_indices && is_signed(buffer.type)) {
    buffer.range = {ones - 1, bound - 1};
  } else {
    buffer.range = {0, bound - 1};
  }
}

void fill_floats(Buffer& buffer, const BufferUse& use, Fill fill, bool is_first, std::size_t turn) {
  const Type type = buffer.type;
  const double large = large_for(type);
  if (use.needs_positive) {
    buffer.range = fill == Fill::tiny ? floats(type, 1e-4, 1e-3) : floats(type, 0.0625, 0.9375);
    return;
  }
  switch (fill) {
    case Fill::large: buffer.range = floats(type, -large, large); break;
    case Fill::negative: buffer.range = floats(type, -2, -0.25); break;
    case Fill::very_negative: buffer.range = floats(type, -2 * large, -1.1 * large); break;
    case Fill::constant:
      buffer.range = floats(type, turn % 2 == 0 ? 0.5 : 1, turn % 2 == 0 ? 0.5 : 1);
      break;
    case Fill::tiny:
      if (size_of(type) > 1) buffer.range = floats(type, -1.0 / 256, 1.0 / 256);
      break;
    case Fill::minus_infinity:
    case Fill::plus_infinity:
      if (is_first && type != Type::e4m3)
        buffer.pattern =
            fill == Fill::minus_infinity ? Pattern::minus_infinity : Pattern::plus_infinity;
      break;
    default: break;
  }
}

// The host has set it to where the atomics start from.
void fill_accumulator(Buffer& buffer, Slot::Atomic atomic) {
  const Type type = buffer.type;
  u64 start = 0;
  if (atomic == Slot::Atomic::lowering)
    start = is_float(type)    ? float_bits(type, 256)
            : is_signed(type) ? all_bits(type) / 2
                              : all_bits(type);
  buffer.range = {start, start};
}

}  // namespace

Contents first_contents(const Call& call) {
  Contents contents;
  for (std::size_t at = 0; at < call.memories.size(); ++at)
    contents.uses.push_back(
        {call.memories[at].has_given_role ? call.form.buffers[at].role : Role::inout});
  return contents;
}

Case fill_case(const Call& call, const Contents& contents, const Draw& draw, u64 seed) {
  Case which = call.with(draw.values);
  which.seed = seed;
  bool is_first_float = true;
  for (std::size_t at = 0; at < which.buffers.size(); ++at) {
    Buffer& buffer = which.buffers[at];
    const Slot& slot = call.memories[at].slot;
    if (call.memories[at].is_given) continue;
    buffer.role = contents.uses[at].role;
    if (buffer.is_poisoned()) continue;
    if (slot.atomic != Slot::Atomic::none) {
      fill_accumulator(buffer, slot.atomic);
    } else if (is_float(buffer.type)) {
      const bool is_input = slot.is_read && !contents.uses[at].is_overwritten;
      fill_floats(buffer, contents.uses[at], draw.fill, is_input && is_first_float, at);
      is_first_float &= !is_input;
    } else if (is_index(slot)) {
      fill_indices(buffer, call, slot, draw);
    } else if (buffer.type == Type::boolean) {
      continue;
    } else if (contents.needs_small_integers) {
      buffer.range = {draw.fill == Fill::small_integers ? 0U : 1U,
                      std::min<u64>(index_bound(call, draw.values, slot), 32) - 1};
    } else if (draw.fill == Fill::small_integers) {
      buffer.range = {0, 3};
    } else if (draw.fill == Fill::sweep) {
      buffer.pattern = Pattern::sweep;
    }
  }
  for (workload::Argument& argument : which.launches[0].arguments)
    for (workload::Field& field : argument.fields)
      if (field.buffer && field.buffer == draw.null_buffer) field = {field.offset};
  return which;
}

bool has_effect(const Call& call, const Contents& contents, Fill fill) {
  const Values values(call.numbers.size(), 64);
  const Case usual = fill_case(call, contents, {values}, 0),
             other = fill_case(call, contents, {values, fill}, 0);
  for (std::size_t at = 0; at < usual.buffers.size(); ++at) {
    const auto look = [&](const Case& which) {
      const Buffer& buffer = which.buffers[at];
      return std::tuple(buffer.pattern, buffer.range.value_or(Range{}).low,
                        buffer.range.value_or(Range{}).high);
    };
    if (call.memories[at].slot.is_read && look(usual) != look(other)) return true;
  }
  return false;
}

verify::Closeness closeness_for(Fill fill, const workload::Tolerance& given) {
  constexpr double slack = 100;
  switch (fill) {
    case Fill::large:
    case Fill::very_negative:
    case Fill::constant: return {given, slack, 1e-4};
    case Fill::tiny: return {given, slack, 1e-7};
    default: return {given};
  }
}

}  // namespace workbench::infer

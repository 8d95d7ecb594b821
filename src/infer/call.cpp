#include "infer/call.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace workbench::infer {
namespace {

using workload::Argument;
using workload::Buffer;
using workload::Field;
using workload::GivenArgument;
using workload::Type;

const Slot* find_slot(const Signature& signature, u32 parameter, u32 offset) {
  const auto found = std::ranges::find_if(signature.slots, [&](const Slot& slot) {
    return slot.parameter == parameter && slot.offset == offset;
  });
  return found == signature.slots.end() ? nullptr : &*found;
}

// The oracle says what a parameter is for, since an edit may be wrong about that. The candidate
// adds what the oracle does not show.
Slot merged(Slot slot, const Slot* other) {
  if (other == nullptr) return slot;
  if (!slot.is_type_certain && (other->is_type_certain || !slot.is_used)) {
    if (!slot.is_used) slot.kind = other->kind;
    if (slot.kind == other->kind) slot.type = other->type;
  }
  if (slot.atomic == Slot::Atomic::none && !slot.is_read) slot.atomic = other->atomic;
  if (!slot.is_used || (slot.elements == Slot::Elements::gather_index &&
                        other->elements == Slot::Elements::shared_index))
    slot.elements = other->elements;
  for (const u64 value : other->tested_values)
    if (slot.kind != Slot::Kind::pointer && std::ranges::count(slot.tested_values, value) == 0)
      slot.tested_values.push_back(value);
  return slot;
}

// Those of one parameter, by offset.
std::vector<Slot> slots_of(u32 parameter, const Signature& oracle, const Signature& candidate) {
  std::vector<Slot> slots;
  for (const Slot& slot : oracle.slots)
    if (slot.parameter == parameter)
      slots.push_back(merged(slot, find_slot(candidate, parameter, slot.offset)));
  const auto width = [](const Slot& slot) {
    return slot.kind == Slot::Kind::pointer ? 8 : size_of(slot.type);
  };
  for (Slot slot : candidate.slots) {
    const auto overlaps = [&](const Slot& known) {
      return known.offset < slot.offset + width(slot) && slot.offset < known.offset + width(known);
    };
    slot.is_used = slot.is_read = slot.is_written = false;
    if (slot.parameter == parameter && std::ranges::none_of(slots, overlaps)) slots.push_back(slot);
  }
  std::ranges::sort(slots, {}, &Slot::offset);
  return slots;
}

bool names(const GivenArgument& given, const Slot& slot) {
  return given.parameter == slot.name || given.parameter == std::to_string(slot.parameter);
}

class CallBuilder {
 public:
  CallBuilder(const workload::Manifest& manifest, const Signature& oracle,
              const Signature& candidate)
      : manifest_(manifest), oracle_(oracle), candidate_(candidate) {}

  Call build(const Case* given) {
    call_.form = given != nullptr ? *given : Case{.launches = {{.geometry = manifest_.geometry}}};
    call_.form.baseline_launches.clear();
    call_.memories.resize(call_.form.buffers.size());
    for (u32 parameter = 0; parameter < oracle_.parameter_sizes.size(); ++parameter) {
      slots_ = slots_of(parameter, oracle_, candidate_);
      if (given != nullptr)
        note_given(parameter);
      else
        add_argument(parameter);
    }
    link_divisors(oracle_);
    link_divisors(candidate_);
    for (int axis = 0; axis < 3; ++axis)
      call_.numbers.push_back({{.name = fmt::format("extent along {}", "xyz"[axis]),
                                .type = Type::u64,
                                .is_used = false}});
    return std::move(call_);
  }

 private:
  std::vector<Argument>& arguments() { return call_.form.launches[0].arguments; }

  Slot slot_at(u32 parameter, const Field& field) const {
    const auto found = std::ranges::find(slots_, field.offset, &Slot::offset);
    Slot slot = found != slots_.end()
                    ? *found
                    : Slot{.parameter = parameter, .offset = field.offset, .is_used = false};
    if (!field.buffer) slot.type = field.type;
    return slot;
  }

  void note_field(const Slot& slot, std::size_t index, bool is_given) {
    const Field& field = arguments()[slot.parameter].fields[index];
    const Slot* theirs = find_slot(candidate_, slot.parameter, slot.offset);
    if (!field.buffer) {
      call_.numbers.push_back({.slot = slot,
                               .field = index,
                               .given = is_given ? std::optional(field.bits) : std::nullopt,
                               .is_used_by_candidate = theirs != nullptr && theirs->is_used});
      return;
    }
    call_.memories.resize(call_.form.buffers.size());
    Memory& memory = call_.memories[*field.buffer];
    const bool was_written = memory.slot.is_written;
    memory.slot = slot;
    memory.slot.is_written |= was_written;
    memory.is_given = memory.has_given_role = is_given;
    memory.is_written_by_candidate |= theirs != nullptr && theirs->is_written;
  }

  void note_given(u32 parameter) {
    const std::vector<Field>& fields = arguments()[parameter].fields;
    for (std::size_t i = 0; i < fields.size(); ++i)
      note_field(slot_at(parameter, fields[i]), i, true);
  }

  const GivenArgument* given_for(const Slot& slot) const {
    const Slot* theirs = find_slot(candidate_, slot.parameter, slot.offset);
    const GivenArgument* found = nullptr;
    for (const GivenArgument& given : manifest_.some_arguments)
      if (names(given, slot) || (theirs != nullptr && names(given, *theirs))) found = &given;
    return found;
  }

  [[noreturn]] void refuse(const GivenArgument& given, std::string_view cause,
                           std::string_view hint) const {
    throw Error(given.place,
                fmt::format("'{}' for {}: {}", given.spec, manifest_.source.name, cause), hint);
  }

  void add_whole_argument(u32 parameter, const GivenArgument& given) {
    Argument argument = *given.argument;
    if (argument.size != oracle_.parameter_sizes[parameter])
      refuse(given,
             fmt::format("it is {}, but the kernel takes {} there", count_of(argument.size, "byte"),
                         oracle_.parameter_sizes[parameter]),
             "a buffer is passed as 8 bytes");
    for (Field& field : argument.fields)
      if (field.buffer) *field.buffer += call_.form.buffers.size();
    for (Buffer buffer : given.buffers) {
      buffer.argument = parameter;
      call_.form.buffers.push_back(std::move(buffer));
    }
    arguments().push_back(std::move(argument));
    note_given(parameter);
  }

  void add_field(const Slot& slot) {
    const GivenArgument* given = given_for(slot);
    const bool is_pointer = slot.kind == Slot::Kind::pointer;
    if (given != nullptr && is_pointer != given->role.has_value())
      refuse(*given, is_pointer ? "that parameter is a pointer" : "that parameter is a number",
             is_pointer ? "give a buffer, such as 'in:f32[256]', or just a role, such as scratch"
                        : "give its value");
    Field field{slot.offset, is_pointer ? Type::u64 : slot.type};
    if (is_pointer) {
      field.buffer = call_.form.buffers.size();
      call_.form.buffers.push_back({.argument = slot.parameter, .type = slot.type});
      if (given != nullptr) call_.form.buffers.back().role = *given->role;
    } else if (given != nullptr) {
      const auto bits = parse_element(slot.type, given->number);
      if (!bits)
        refuse(*given, fmt::format("that is not a value of type {}", name_of(slot.type)),
               "give a number that fits the parameter");
      field.bits = *bits;
    }
    std::vector<Field>& fields = arguments().back().fields;
    fields.push_back(field);
    note_field(slot, fields.size() - 1, given != nullptr && !is_pointer);
    if (is_pointer) call_.memories.back().has_given_role = given != nullptr;
  }

  void add_argument(u32 parameter) {
    const GivenArgument* whole = given_for(slots_.empty() ? Slot{parameter} : slots_[0]);
    if (whole != nullptr && whole->argument) return add_whole_argument(parameter, *whole);
    arguments().push_back(
        {.size = oracle_.parameter_sizes[parameter], .is_struct = oracle_.is_struct[parameter]});
    for (const Slot& slot : slots_) add_field(slot);
  }

  void link_divisors(const Signature& signature) {
    const auto number_of = [&](const Slot& slot) {
      return std::ranges::find_if(call_.numbers, [&](const Number& number) {
        return number.slot.parameter == slot.parameter && number.slot.offset == slot.offset;
      });
    };
    for (const Slot& slot : signature.slots) {
      if (!slot.divisor) continue;
      const auto whole = number_of(slot), part = number_of(signature.slots[*slot.divisor]);
      if (whole != call_.numbers.end() && part != call_.numbers.end() && !part->divisor)
        whole->divisor = part - call_.numbers.begin();
    }
  }

  const workload::Manifest& manifest_;
  const Signature &oracle_, &candidate_;
  std::vector<Slot> slots_;  // of the parameter at hand
  Call call_;
};

bool contradicts(Type file, Type parameter) {
  // Bytes are how NumPy holds what it has no type for, and the sign of an integer is not in its
  // bits.
  if (size_of(file) == 1 && size_of(parameter) == 1) return false;
  if (!is_float(file) && !is_float(parameter)) return size_of(file) != size_of(parameter);
  return file != parameter;
}

}  // namespace

Case Call::with(const Values& values) const {
  Case which = form;
  for (std::size_t i = 0; i < numbers.size(); ++i)
    if (const Number& number = numbers[i]; number.field)
      which.launches[0].arguments[number.slot.parameter].fields[*number.field].bits =
          values[i] & all_bits(number.slot.type);
  return which;
}

Call make_call(const workload::Manifest& manifest, const Case* given, const Signature& oracle,
               const Signature& candidate) {
  Call call = CallBuilder(manifest, oracle, candidate).build(given);
  check_file_types(call.form, call.form.launches[0], candidate, manifest.source.name);
  return call;
}

bool has_parameter(const Signature& signature, const GivenArgument& given) {
  const auto index = parse_unsigned(given.parameter);
  return index ? *index < signature.parameter_sizes.size()
               : std::ranges::any_of(signature.slots,
                                     [&](const Slot& slot) { return names(given, slot); });
}

void check_file_types(const Case& which, const workload::Launch& launch, const Signature& signature,
                      std::string_view place) {
  for (u32 parameter = 0; parameter < launch.arguments.size(); ++parameter)
    for (const Field& field : launch.arguments[parameter].fields) {
      const Slot* slot = find_slot(signature, parameter, field.offset);
      if (!field.buffer || slot == nullptr || !slot->is_type_certain) continue;
      const Buffer& buffer = which.buffers[*field.buffer];
      if (!buffer.file.empty() && !buffer.is_retyped && contradicts(buffer.type, slot->type))
        throw Error(
            place,
            fmt::format("{} holds {}, but the kernel takes {} for {}", buffer.file,
                        name_of(buffer.type), name_of(slot->type), slot->name),
            fmt::format(
                "save it with that type; or, to pass its bits as they are, write in:{}@FILE, "
                "or in Python view the array as that type",
                name_of(buffer.type)));
    }
}

}  // namespace workbench::infer

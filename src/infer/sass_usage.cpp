#include "infer/sass_usage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "sass/registers.hpp"

namespace workbench::infer {
namespace {

using workload::ParameterUsage;
using workload::Type;
using sass::Instruction;
using sass::OperandKind;
using sass::RegisterFile;
using Parameters = std::set<std::size_t>;

// The parameters that a register holds a word of, and those that it was computed from.
struct Value {
  Parameters copied, derived;

  void merge(const Value& other) {
    copied.insert(other.copied.begin(), other.copied.end());
    derived.insert(other.derived.begin(), other.derived.end());
  }
};

bool is_any(const Instruction& instruction, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::find(opcodes, instruction.opcode) != opcodes.end();
}

// Follows parameters through the registers, in the order of the listing.
class Flow {
 public:
  Parameters floats, compared, addressed;

  explicit Flow(const cubin::Kernel& kernel) : kernel_(kernel) {}

  void step(const Instruction& instruction) {
    const sass::RegisterUse use = sass::register_use(instruction);
    const bool loads_constants = is_any(instruction, {"LDC", "ULDC", "LDCU"});
    const Value source = sources_of(instruction, use);
    if (is_any(instruction, {"FADD", "FMUL", "FFMA", "FSETP", "FMNMX", "F2F", "F2I", "MUFU", "DADD",
                             "DMUL", "DFMA", "DSETP", "UFADD", "UFMUL", "UFFMA", "UFSETP"}))
      floats.insert(source.copied.begin(), source.copied.end());
    if (is_any(instruction, {"ISETP", "UISETP"}))
      compared.insert(source.copied.begin(), source.copied.end());

    const bool copies = is_any(instruction, {"MOV", "UMOV", "R2UR"}) || instruction.has("MOV");
    Value result{copies ? source.copied : Parameters{}, source.derived};
    if (note_addresses(instruction)) result = {};
    for (const auto& [file, first, count] : use.writes)
      for (unsigned word = 0; word < count; ++word) {
        if (file != RegisterFile::vector && file != RegisterFile::uniform) continue;
        Value& value = registers_[{file, first + word}];
        if (instruction.guard.always()) value = {};
        value.merge(loads_constants ? constants_of(instruction, word) : result);
      }
  }

 private:
  Value constants_of(const Instruction& instruction, unsigned word) const {
    Value value;
    for (const auto& operand : instruction.operands) {
      if (operand.kind != OperandKind::constant || operand.index != 0) continue;
      const s64 at = operand.address.offset + s64{4} * word - kernel_.parameter_base;
      for (std::size_t i = 0; i < kernel_.parameters.size(); ++i)
        if (const auto& [offset, size] = kernel_.parameters[i]; at >= offset && at < offset + size)
          value.merge({{i}, {i}});
    }
    return value;
  }

  Value sources_of(const Instruction& instruction, const sass::RegisterUse& use) {
    Value value = constants_of(instruction, 0);
    for (const auto& [file, first, count] : use.reads)
      for (unsigned word = 0; word < count; ++word) value.merge(registers_[{file, first + word}]);
    return value;
  }

  // Whether the instruction accesses memory.
  bool note_addresses(const Instruction& instruction) {
    Value address;
    bool accesses = false;
    for (const auto& operand : instruction.operands) {
      if (operand.kind != OperandKind::memory) continue;
      accesses = true;
      address.merge(registers_[{RegisterFile::vector, operand.address.base}]);
      address.merge(registers_[{RegisterFile::uniform, operand.address.uniform}]);
    }
    addressed.insert(address.derived.begin(), address.derived.end());
    return accesses;
  }

  const cubin::Kernel& kernel_;
  std::map<std::pair<RegisterFile, unsigned>, Value> registers_;
};

void refine_axes(workload::Usage& usage, const sass::Listing& listing) {
  std::set<std::string> specials;
  for (const auto& instruction : listing) {
    usage.cooperates |= is_any(instruction, {"SHFL", "REDUX", "BAR"});
    for (const auto& operand : instruction.operands)
      if (operand.kind == OperandKind::special) specials.insert(operand.text);
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    usage.thread_axes[axis] |= specials.contains(fmt::format("SR_TID.{}", "XYZ"[axis]));
    usage.block_axes[axis] = specials.contains(fmt::format("SR_CTAID.{}", "XYZ"[axis]));
  }
}

}  // namespace

void refine_usage(workload::Usage& usage, const sass::Listing& listing,
                  const cubin::Kernel& kernel) {
  refine_axes(usage, listing);
  if (kernel.name.starts_with("_Z")) return;  // A mangled name has given the types.

  Flow flow(kernel);
  for (const auto& instruction : listing) flow.step(instruction);
  for (std::size_t i = 0; i < usage.parameters.size(); ++i) {
    const u32 size = usage.parameters[i].size;
    if ((size != 4 && size != 8) || flow.addressed.contains(i)) continue;
    if (flow.floats.contains(i))
      usage.parameters[i] = {ParameterUsage::Kind::scalar, size, size == 4 ? Type::f32 : Type::f64};
    else if (size == 8 && flow.compared.contains(i))
      usage.parameters[i] = {ParameterUsage::Kind::scalar, size, Type::u64};
  }
}

}  // namespace workbench::infer

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "base/error.hpp"
#include "emu/architecture.hpp"
#include "infer/signature_readers.hpp"
#include "sass/disassembly.hpp"
#include "sass/registers.hpp"

namespace workbench::infer {
namespace {

using sass::Instruction;
using sass::OperandKind;
using sass::RegisterFile;
using workload::Type;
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

// Empty without nvdisasm, which a GPU can do without.
sass::Listing listing_of(const cubin::Kernel& kernel, Arch arch) {
  try {
    return sass::disassemble(kernel.code, arch);
  } catch (const Error&) {
    return {};
  }
}

// The sizes of the block and the grid are in constant bank 0.
void note_constant(Signature& signature, const Instruction& instruction, s64 offset, Arch arch) {
  // Every architecture before sm_100 has them where sm_90 does, and every later one as sm_120.
  const emu::Architecture& layout = *emu::find_architecture(arch.sm < 100 ? 90 : 120);
  const s64 end = offset + (instruction.has("128") ? 16 : instruction.has("64") ? 8 : 4);
  for (u32 axis = 0; axis < 3; ++axis) {
    const auto reads = [&](u32 at) { return offset <= at + 4 * axis && at + 4 * axis < end; };
    signature.block_size_axes[axis] |= reads(layout.at.block_shape);
    signature.grid_size_axes[axis] |= reads(layout.at.grid_shape);
  }
}

void note_behaviour(Signature& signature, const sass::Listing& listing, const cubin::Kernel& kernel,
                    Arch arch) {
  std::set<std::string> specials;
  bool uses_shared = false;
  for (const auto& instruction : listing) {
    signature.needs_whole_warps |=
        is_any(instruction, {"SHFL", "VOTE", "MATCH", "REDUX", "LDSM"}) ||
        instruction.opcode.ends_with("MMA");
    uses_shared |= is_any(instruction, {"LDS", "STS", "ATOMS", "LDSM", "LDGSTS"});
    for (const auto& operand : instruction.operands) {
      if (operand.kind == OperandKind::special) specials.insert(operand.text);
      if (operand.kind == OperandKind::constant && operand.index == 0 &&
          operand.address.base == sass::zero_register)
        note_constant(signature, instruction, operand.address.offset, arch);
    }
  }
  for (std::size_t axis = 0; axis < 3; ++axis) {
    signature.thread_axes[axis] = specials.contains(fmt::format("SR_TID.{}", "XYZ"[axis]));
    signature.block_axes[axis] = specials.contains(fmt::format("SR_CTAID.{}", "XYZ"[axis]));
  }
  signature.thread_axes[0] |= specials.contains("SR_LANEID");
  const u64 reserved_bytes = arch.sm >= 90 ? 1024 : 0;
  signature.has_dynamic_shared = uses_shared && kernel.shared_bytes <= reserved_bytes;
  if (listing.empty())
    signature.thread_axes[0] = signature.block_axes[0] = signature.block_size_axes[0] = true;
}

// Random integers would be NaN and infinity to a kernel that computes with floats.
Type arithmetic_type(ByteSpan code) {
  Type type = Type::u32;
  for (std::size_t at = 0; at + sass::instruction_bytes <= code.size();
       at += sass::instruction_bytes) {
    const u64 opcode = load(Type::u16, code, at / 2) & 0x1ff;
    if (opcode == 0x28 || opcode == 0x29 || opcode == 0x2b) return Type::f64;  // DMUL, DADD, DFMA
    if (opcode == 0x20 || opcode == 0x21 || opcode == 0x23) type = Type::f32;  // FMUL, FADD, FFMA
  }
  return type;
}

Slot slot_for(u32 index, const cubin::Kernel& kernel, const Declared& declared, const Flow& flow) {
  const u32 size = kernel.parameters[index].size;
  const bool may_be_number = !flow.addressed.contains(index);
  const bool is_real = may_be_number && size >= 4 && flow.floats.contains(index);
  const bool is_number = size != 8 || is_real || (may_be_number && flow.compared.contains(index));
  Slot slot{.parameter = index, .is_type_certain = declared.type || is_real};
  if (declared.is_pointer || (!declared.type && !is_number)) {
    slot.kind = Slot::Kind::pointer;
    slot.type = declared.type.value_or(arithmetic_type(kernel.code));
    slot.is_read = true;
    slot.is_written = !declared.is_const;
    return slot;
  }
  slot.type = declared.type.value_or(!is_real    ? workload::integer_type(size, false)
                                     : size == 4 ? Type::f32
                                                 : Type::f64);
  if (is_float(slot.type)) slot.kind = Slot::Kind::real;
  return slot;
}

}  // namespace

Signature signature_in_sass(const cubin::Kernel& kernel, Arch arch,
                            const std::vector<Declared>& declared) {
  const sass::Listing listing = listing_of(kernel, arch);
  Signature signature;
  note_behaviour(signature, listing, kernel, arch);
  Flow flow(kernel);
  for (const auto& instruction : listing) flow.step(instruction);

  for (u32 i = 0; i < kernel.parameters.size(); ++i) {
    const u32 size = kernel.parameters[i].size;
    const bool is_vector = declared[i].type && declared[i].lanes > 1 && !declared[i].is_pointer;
    const bool is_struct = is_vector || size > 8 || !std::has_single_bit(size);
    signature.is_struct.push_back(is_struct);
    if (is_struct && !is_vector) continue;
    Slot slot = slot_for(i, kernel, declared[i], flow);
    for (u32 lane = 0; lane < (is_vector ? declared[i].lanes : 1); ++lane) {
      slot.offset = lane * size_of(slot.type);
      signature.slots.push_back(slot);
    }
  }
  return signature;
}

}  // namespace workbench::infer

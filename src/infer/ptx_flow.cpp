#include "infer/ptx_flow.hpp"

#include <algorithm>
#include <bitset>
#include <unordered_map>

namespace workbench::infer {
namespace {

// Parameters by position. Those past the last are not followed.
using Parameters = std::bitset<256>;

// What is known of a register.
struct Value {
  Parameters bases;      // it is one of these, give or take an offset
  Parameters elements;   // it holds the bits of an element of these
  Parameters unbounded;  // it grows with an element of these
  std::optional<Type> computed_as;

  void merge(const Value& other) {
    bases |= other.bases;
    elements |= other.elements;
    unbounded |= other.unbounded;
    if (!computed_as || (other.computed_as && is_float(*other.computed_as)))
      computed_as = other.computed_as;
  }
};

struct Evidence {
  bool is_converted = false;  // by cvta or .ptr, so surely a pointer
  bool escapes = false;       // into a call, or an access that is not understood
  unsigned access_size = 0;   // the narrowest
  std::optional<Type> float_type;
  bool has_sign = false;
};

bool is_any(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::optional<Type> type_of_word(std::string word) {
  if (word == "tf32") return Type::f32;
  if (word == "b128") return Type::u32;
  if (word.ends_with("x2")) word.resize(word.size() - 2);
  if (word.starts_with('b') && word != "bf16") word[0] = 'u';
  return parse_type(word);
}

std::vector<Type> types_of(const PtxInstruction& instruction) {
  std::vector<Type> types;
  for (const auto& word : instruction.words)
    if (const auto type = type_of_word(word)) types.push_back(*type);
  return types;
}

class Flow {
 public:
  explicit Flow(const PtxKernel& kernel)
      : kernel_(kernel), usages_(kernel.parameters.size()), evidence_(usages_.size()) {
    for (std::size_t i = 0; i < usages_.size(); ++i)
      evidence_[i].is_converted = kernel.parameters[i].is_pointer;
  }

  std::vector<ParameterUsage> follow() {
    for (const auto& instruction : kernel_.body) step(instruction);
    for (std::size_t i = 0; i < usages_.size(); ++i) conclude(i);
    return std::move(usages_);
  }

 private:
  template <typename Body>
  void for_each(const Parameters& parameters, Body body) {
    for (std::size_t i = 0; i < std::min(usages_.size(), parameters.size()); ++i)
      if (parameters[i]) body(usages_[i], evidence_[i]);
  }

  Value value_of(const PtxOperand& operand) {
    Value value;
    for (const auto& name : operand.names) value.merge(registers_[name]);
    return value;
  }

  void assign(const PtxInstruction& instruction, const Value& value) {
    for (const auto& name : instruction.operands[0].names) {
      if (!instruction.is_guarded) registers_[name] = {};
      registers_[name].merge(value);
    }
  }

  void note_type(const Parameters& buffers, std::optional<Type> type) {
    if (!type) return;
    for_each(buffers, [&](ParameterUsage&, Evidence& evidence) {
      if (is_float(*type) && !evidence.float_type) evidence.float_type = type;
      evidence.has_sign |= is_signed(*type);
    });
  }

  // The buffers that an address may point into.
  Parameters buffers_at(const PtxOperand& operand, bool on_chip) {
    const Value address = value_of(operand);
    for_each(address.unbounded, [&](ParameterUsage& usage, Evidence&) {
      using Indexes = ParameterUsage::Indexes;
      usage.indexes = std::max(usage.indexes, on_chip ? Indexes::on_chip : Indexes::global);
    });
    if (on_chip) return {};
    // In `bytes + offset` both are 64-bit parameters. The pointer is the one known as such.
    Parameters sure;
    for (std::size_t i = 0; i < std::min(usages_.size(), sure.size()); ++i)
      sure[i] = address.bases[i] && evidence_[i].is_converted;
    return sure.any() ? sure : address.bases;
  }

  void note_access(const Parameters& buffers, bool reads, bool writes, std::optional<Type> type) {
    note_type(buffers, type);
    for_each(buffers, [&](ParameterUsage& usage, Evidence& evidence) {
      usage.is_read |= reads;
      usage.is_written |= writes;
      if (type && (evidence.access_size == 0 || size_of(*type) < evidence.access_size))
        evidence.access_size = size_of(*type);
    });
  }

  void load_parameter(const PtxInstruction& instruction, std::optional<Type> type) {
    Value value;
    const PtxOperand& address = instruction.operands.back();
    for (std::size_t i = 0; i < std::min(usages_.size(), value.bases.size()); ++i) {
      if (std::ranges::count(address.names, kernel_.parameters[i].name) == 0 || !type) continue;
      if (kernel_.parameters[i].is_array) {
        for (u64 part = 0; part < instruction.operands[0].names.size(); ++part)
          usages_[i].fields.push_back({address.offset + part * size_of(*type), *type});
      } else {
        value.bases[i] = size_of(*type) == 8 && !is_float(*type);
        value.elements[i] = !value.bases[i];
      }
    }
    assign(instruction, value);
  }

  // All of shared and local memory counts as one register, which carries types through a tile.
  void access_memory(const PtxInstruction& instruction, const PtxOperand& address,
                     std::optional<Type> type) {
    const bool has_result = !instruction.operands[0].is_address;
    const bool is_atomic = is_any(instruction.words[0], {"atom", "red"});
    const bool on_chip =
        instruction.has("shared") || instruction.has("local") || instruction.has("const");
    const Parameters buffers = buffers_at(address, on_chip);
    note_access(buffers, has_result || is_atomic, !has_result || is_atomic, type);
    if (!has_result) {
      const Value stored = value_of(instruction.operands.back());
      note_type(buffers, stored.computed_as);
      if (on_chip) on_chip_.merge({{}, stored.elements, {}, stored.computed_as});
    }
    if (is_atomic) note_type(value_of(instruction.operands.back()).elements, type);
    // A counter that hands out places in another buffer must start within it.
    const bool may_index = !is_atomic || instruction.has("add");
    if (has_result)
      assign(instruction,
             on_chip ? on_chip_ : Value{{}, buffers, may_index ? buffers : Parameters{}});
  }

  void copy_asynchronously(const PtxInstruction& instruction) {
    if (instruction.operands.size() < 2) return;
    const Parameters sources = buffers_at(instruction.operands[1], false);
    note_access(sources, true, false, std::nullopt);
    on_chip_.elements |= sources;
    note_access(value_of(instruction.operands[0]).bases, false, true, std::nullopt);
  }

  void compute(const PtxInstruction& instruction, const std::vector<Type>& types) {
    const std::string& name = instruction.words[0];
    const bool moves_bits =
        is_any(name, {"mov", "selp", "shfl", "prmt", "and", "or", "xor", "bfi"});
    const bool is_matrix = is_any(name, {"mma", "wmma", "wgmma"});
    Value result;
    for (std::size_t i = 1; i < instruction.operands.size(); ++i) {
      const Value source = value_of(instruction.operands[i]);
      if (!types.empty())
        note_type(source.elements, is_matrix && i < types.size() ? types[i] : types.back());
      if (is_any(name, {"mov", "selp", "cvta", "add", "sub"}) || (name == "mad" && i == 3))
        result.bases |= source.bases;
      if (moves_bits) result.merge({{}, source.elements, {}, source.computed_as});
      if (!is_any(name, {"and", "rem", "shr", "min", "bfe", "setp"}))
        result.unbounded |= source.unbounded;
    }
    if (name == "wgmma" && types.size() > 1) note_type(on_chip_.elements, types[1]);
    if (name == "cvta")
      for_each(result.bases,
               [](ParameterUsage&, Evidence& evidence) { evidence.is_converted = true; });
    if (!types.empty() && name != "setp" && (!moves_bits || is_float(types[0])))
      result.computed_as = types[0];
    assign(instruction, result);
  }

  void step(const PtxInstruction& instruction) {
    const auto types = types_of(instruction);
    const auto type = types.empty() ? std::nullopt : std::optional(types.back());
    const auto address = std::ranges::find_if(instruction.operands, &PtxOperand::is_address);
    const std::string& name = instruction.words[0];
    if (address == instruction.operands.end())
      compute(instruction, types);
    else if (name == "ld" && instruction.has("param"))
      load_parameter(instruction, type);
    else if (name == "cp")
      copy_asynchronously(instruction);
    else if (!instruction.has("param") &&
             is_any(name, {"ld", "ldu", "ldmatrix", "st", "stmatrix", "atom", "red", "wmma"}))
      access_memory(instruction, *address, type);
    else if (name != "prefetch")
      for (const auto& operand : instruction.operands)
        for_each(value_of(operand).bases,
                 [](ParameterUsage&, Evidence& evidence) { evidence.escapes = true; });
  }

  static Type type_from(const Evidence& evidence, unsigned size) {
    if (evidence.float_type && size_of(*evidence.float_type) <= size) return *evidence.float_type;
    // Two bytes that are used as an f32 have been shifted into its upper half.
    if (evidence.float_type == Type::f32 && size == 2) return Type::bf16;
    return integer_type(size, evidence.has_sign);
  }

  void conclude(std::size_t index) {
    const PtxParameter& parameter = kernel_.parameters[index];
    Evidence& evidence = evidence_[index];
    ParameterUsage& usage = usages_[index];
    const auto declared = type_of_word(parameter.type);
    usage.size = parameter.size;
    usage.is_length = parameter.name.ends_with("_len");
    if (parameter.is_array || !declared || size_of(*declared) != parameter.size) {
      usage.kind = ParameterUsage::Kind::structure;
    } else if (usage.is_read || usage.is_written || evidence.is_converted || evidence.escapes) {
      usage.kind = ParameterUsage::Kind::pointer;
      if (evidence.escapes || !usage.is_written) usage.is_read = true;
      usage.is_written |= evidence.escapes;
      const unsigned unseen_size = evidence.float_type ? size_of(*evidence.float_type) : 4;
      usage.type =
          type_from(evidence, evidence.access_size != 0 ? evidence.access_size : unseen_size);
    } else {
      // Only an untyped parameter can be a float in disguise.
      const bool is_untyped = parameter.type.starts_with('b') && evidence.float_type &&
                              size_of(*evidence.float_type) == parameter.size;
      usage.type = is_untyped ? *evidence.float_type : *declared;
    }
  }

  const PtxKernel& kernel_;
  std::vector<ParameterUsage> usages_;
  std::vector<Evidence> evidence_;
  std::unordered_map<std::string, Value> registers_;
  Value on_chip_;
};

}  // namespace

std::vector<ParameterUsage> follow_parameters(const PtxKernel& kernel) {
  return Flow(kernel).follow();
}

}  // namespace workbench::infer

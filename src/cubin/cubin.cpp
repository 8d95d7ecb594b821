#include "cubin/cubin.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cubin/notes.hpp"

namespace workbench::cubin {
namespace {

constexpr std::string_view text_prefix = ".text.";
constexpr std::string_view constant_prefix = ".nv.constant";
constexpr std::string_view compat_name = ".nv.compat";
constexpr u8 entry_symbol_flag = 0x10;

bool compat_says_accelerated(const Elf& elf) {
  constexpr AttributeCode accelerator_target{9};
  const Section* compat = find_section(elf, compat_name);
  return compat != nullptr &&
         std::ranges::any_of(read_attributes(elf, *compat), [](const Attribute& attribute) {
           return attribute.code == accelerator_target && attribute.value == 1;
         });
}

// Gathers what the sections and attributes say about each `.text.NAME` section.
class FunctionTable {
 public:
  FunctionTable(const Elf& elf, const std::vector<Symbol>& symbols)
      : by_section_(elf.sections.size(), none), by_symbol_(symbols.size(), none) {
    std::vector<u32> entry_in(elf.sections.size());
    for (u32 index = 0; index < symbols.size(); ++index)
      if ((symbols[index].other & entry_symbol_flag) != 0) entry_in[symbols[index].section] = index;
    for (u32 index = 0; index < elf.sections.size(); ++index)
      if (elf.sections[index].name.starts_with(text_prefix)) add(elf, index, entry_in[index]);
  }

  Kernel* of_section(u32 section) { return find(by_section_, section); }
  Kernel* of_symbol(u32 symbol) { return find(by_symbol_, symbol); }
  std::vector<Kernel>& all() { return functions_; }

 private:
  static constexpr u32 none = 0xffffffff;

  void add(const Elf& elf, u32 index, u32 entry_symbol) {
    const Section& text = elf.sections[index];
    Kernel function;
    function.name = text.name.substr(text_prefix.size());
    function.code = text.bytes;
    function.section = index;
    function.symbol = text.info & 0xffffffU;
    // The cubins that cuBLAS writes as it runs leave it out.
    if (function.symbol == 0) function.symbol = entry_symbol;
    // Older cubins keep these two counts in the section header. Attributes override them.
    function.regs = text.info >> 24U;
    function.barriers = static_cast<u32>(text.flags >> 20U) & 0x7fU;
    if (function.symbol >= by_symbol_.size())
      elf.source.fail(text.file_offset, "a code section's symbol does not exist");
    by_section_[index] = by_symbol_[function.symbol] = static_cast<u32>(functions_.size());
    functions_.push_back(std::move(function));
  }

  Kernel* find(const std::vector<u32>& positions, u32 key) {
    return key < positions.size() && positions[key] != none ? &functions_[positions[key]] : nullptr;
  }

  std::vector<Kernel> functions_;
  std::vector<u32> by_section_;
  std::vector<u32> by_symbol_;
};

Shape read_shape(PayloadReader payload) { return {payload.word(), payload.word(), payload.word()}; }

// Attributes that name their function by symbol, in whichever section they stand.
void apply_symbol_attribute(const Elf& elf, const Attribute& attribute, FunctionTable& functions) {
  u32 Kernel::*field = nullptr;
  switch (attribute.code) {
    case AttributeCode::regcount: field = &Kernel::regs; break;
    case AttributeCode::frame_size: field = &Kernel::frame_bytes; break;
    case AttributeCode::min_stack_size: field = &Kernel::declared_stack; break;
    default: return;
  }
  PayloadReader payload(elf, attribute);
  if (Kernel* function = functions.of_symbol(payload.word())) function->*field = payload.word();
}

void apply_kernel_attribute(const Elf& elf, const Attribute& attribute, Kernel& kernel) {
  PayloadReader payload(elf, attribute);
  switch (attribute.code) {
    case AttributeCode::param_cbank: {
      payload.word();  // the symbol of the bank's section
      const u32 extent = payload.word();
      kernel.parameter_base = extent & 0xffffU;
      kernel.parameter_bytes = extent >> 16U;
      break;
    }
    case AttributeCode::indirect_branch_targets:
      for (IndirectBranch& branch : read_indirect_branches(elf, attribute))
        kernel.indirect_branches.push_back(std::move(branch));
      break;
    case AttributeCode::annotations:
      for (const u32 offset : read_spill_offsets(elf, attribute)) kernel.spills.push_back(offset);
      break;
    case AttributeCode::reqntid: kernel.required_block = read_shape(payload); break;
    case AttributeCode::max_threads: kernel.max_threads = read_shape(payload); break;
    case AttributeCode::cta_per_cluster: kernel.cluster = read_shape(payload); break;
    case AttributeCode::num_barriers: kernel.barriers = attribute.value; break;
    default: break;
  }
}

std::vector<Parameter> read_parameters(const Elf& elf, const std::vector<Attribute>& attributes) {
  std::vector<ParameterInfo> described;
  for (const Attribute& attribute : attributes)
    if (attribute.code == AttributeCode::kparam_info ||
        attribute.code == AttributeCode::kparam_info_v2)
      described.push_back(read_parameter_info(elf, attribute));
  std::ranges::sort(described, {}, &ParameterInfo::ordinal);
  std::vector<Parameter> parameters;
  parameters.reserve(described.size());
  for (const ParameterInfo& info : described) parameters.push_back({info.offset, info.size});
  return parameters;
}

void apply_nv_info(const Elf& elf, const Section& section, FunctionTable& functions) {
  const std::vector<Attribute> attributes = read_attributes(elf, section);
  for (const Attribute& attribute : attributes) apply_symbol_attribute(elf, attribute, functions);
  if (Kernel* kernel = functions.of_section(section.info)) {
    for (const Attribute& attribute : attributes) apply_kernel_attribute(elf, attribute, *kernel);
    kernel->parameters = read_parameters(elf, attributes);
  }
}

// The N of `.nv.constantN` or `.nv.constantN.KERNEL`.
std::optional<u32> bank_number(std::string_view name) {
  if (!name.starts_with(constant_prefix)) return std::nullopt;
  name.remove_prefix(constant_prefix.size());
  u32 bank = 0;
  if (std::from_chars(name.data(), name.data() + name.size(), bank).ec != std::errc{})
    return std::nullopt;
  return bank;
}

// A section that belongs to one function names that function's code section in `info`.
void apply_section(Cubin& cubin, u32 index, FunctionTable& functions) {
  const Section& section = cubin.elf.sections[index];
  Kernel* owner = functions.of_section(section.info);
  if (section.name.starts_with(".nv.global") && section.size > 0)
    cubin.variable_sections.push_back(index);
  else if (is_nv_info(section))
    apply_nv_info(cubin.elf, section, functions);
  else if (const auto bank = bank_number(section.name))
    (owner != nullptr ? owner->constant_banks : cubin.constant_banks).push_back({*bank, index});
  else if (owner != nullptr && section.name.starts_with(".nv.shared."))
    owner->shared_bytes = section.size;
  else if (owner != nullptr && section.name.starts_with(".nv.local."))
    owner->local_bytes = section.size;
}

// Sections that share bytes, or millions of attributes, would let a small file take minutes and
// gigabytes to read. The `.nv.merc.*` sections rightly share some bytes, hence the margin.
void check_section_sizes(const Elf& elf) {
  constexpr u64 most_attribute_bytes = u64{32} << 20;
  u64 bytes = 0;
  u64 attribute_bytes = 0;
  for (const Section& section : elf.sections) {
    bytes += section.bytes.size();
    if (is_nv_info(section) || section.name == compat_name) attribute_bytes += section.bytes.size();
    if (bytes > 4 * elf.source.bytes.size())
      elf.source.fail(section.file_offset, "the sections overlap");
    if (attribute_bytes > most_attribute_bytes)
      elf.source.fail(section.file_offset, "the attributes pass the limit of 32 MiB");
  }
}

}  // namespace

bool is_cubin(ByteSpan bytes) {
  constexpr std::size_t machine_offset = 18;
  return is_elf(bytes) && bytes.size() >= machine_offset + 2 &&
         ByteReader{{}, bytes}.read<u16>(machine_offset) == machine_cuda;
}

Elf parse_cubin_elf(ByteReader source) {
  Elf elf = parse_elf(source);
  if (elf.machine != machine_cuda)
    throw Error(source.file, "this ELF file is host code, not a cubin",
                "`workbench inspect FILE --extract DIR` writes out the cubins inside it");
  if (elf.sections.empty()) source.fail(40, "the cubin has no sections");
  check_section_sizes(elf);
  return elf;
}

Arch read_arch(const Elf& elf) {
  constexpr int newest_abi = 8, oldest_sm = 10;
  const bool old_abi = elf.abi_version < newest_abi;
  Arch arch{};
  arch.sm = static_cast<int>((old_abi ? elf.flags : elf.flags >> 8U) & 0xffU);
  if (elf.abi_version > newest_abi || arch.sm < oldest_sm)
    throw Error(
        elf.source.file,
        fmt::format("its architecture cannot be read: it has ABI version {} and flags {:#x}",
                    elf.abi_version, elf.flags),
        "if a newer CUDA built it, upgrade workbench; else the file is corrupt");
  if (contains(tool_notes(elf), fmt::format("-arch sm_{}f", arch.sm))) arch.suffix = 'f';
  const u32 accelerated_flag = old_abi ? 0x800 : 0x8;
  if ((elf.flags & accelerated_flag) != 0 || compat_says_accelerated(elf)) arch.suffix = 'a';
  return arch;
}

Cubin parse_cubin(ByteReader source) {
  static std::atomic<u64> serial;
  Cubin cubin;
  cubin.serial = ++serial;
  cubin.elf = parse_cubin_elf(source);
  cubin.arch = read_arch(cubin.elf);
  cubin.symbols = read_symbols(cubin.elf);

  FunctionTable functions(cubin.elf, cubin.symbols);
  for (u32 index = 0; index < cubin.elf.sections.size(); ++index)
    apply_section(cubin, index, functions);

  for (Kernel& function : functions.all()) {
    const u32 known_stack = function.declared_stack == unknown_stack ? 0 : function.declared_stack;
    function.stack_bytes = std::max(function.frame_bytes, known_stack);
    const bool is_entry = (cubin.symbols[function.symbol].other & entry_symbol_flag) != 0;
    (is_entry ? cubin.kernels : cubin.functions).push_back(std::move(function));
  }
  return cubin;
}

const Kernel* kernel_with_symbol(const Cubin& cubin, std::string_view name) {
  const auto kernel = std::ranges::find(cubin.kernels, name, &Kernel::name);
  return kernel == cubin.kernels.end() ? nullptr : &*kernel;
}

}  // namespace workbench::cubin

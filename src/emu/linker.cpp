#include "emu/linker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cubin/variables.hpp"

namespace workbench::emu {
namespace {

using device::Fault;

// The relocations of instructions: the halves of an address as immediates, and the target of a
// call.
constexpr u32 relocation_low_half = 0x38, relocation_high_half = 0x39, relocation_call = 0x4b;

constexpr u32 relocation_kernel = 0x23;  // in data: what a kernel needs to launch another

sass::Word with_address(sass::Word word, u32 type, u64 address) {
  if (type == relocation_call)
    return {word.low | (address >> 2 & 0xff) << 16 | address >> 10 << 34,
            word.high | address >> 40};
  word.low |= (type == relocation_low_half ? address : address >> 32) << 32;
  return word;
}

// Gives each variable an allocation of its own, so that overrunning one is seen.
class Linker {
 public:
  Linker(const cubin::Cubin& cubin, GlobalMemory& memory, Module& module, PlaceVariable place)
      : cubin_(cubin), memory_(memory), module_(module), place_(std::move(place)) {}

  u64 address_of(u32 index) {
    const cubin::Symbol& symbol = cubin_.symbols[index];
    const bool is_function = symbol.type == cubin::SymbolType::function;
    auto& addresses = is_function ? functions_ : module_.variables.addresses;
    const auto [entry, is_new] = addresses.try_emplace(index);
    if (is_new) entry->second = is_function ? place_function(symbol) : place_variable(symbol);
    return entry->second;
  }

  // A generic pointer to a __constant__ variable points there, and each launch takes its bank from
  // there.
  void place_user_constants() {
    const Bytes& bank = module_.banks[cubin::user_constant_bank];
    module_.variables.constants = place_(nullptr, bank.size());
    std::ranges::copy(bank, memory_.find(module_.variables.constants, bank.size()));
  }

  void load_bank(const cubin::ConstantBank& bank) {
    const cubin::Section& section = cubin_.elf.sections.at(bank.section);
    if (bank.bank >= module_.banks.size() || section.size > max_bank_bytes)
      throw Fault(Fault::Kind::refused, fmt::format("{} fits no constant bank", section.name));
    Bytes& bytes = module_.banks[bank.bank];
    bytes.assign(section.bytes.begin(), section.bytes.end());
    bytes.resize(section.size);
    relocate(bytes, bank.section, 0);
  }

  void append_code(const cubin::Kernel& function) {
    code_offsets_[function.section] = module_.code.size();
    unrelocated_.push_back(&function);
    module_.code.insert(module_.code.end(), function.code.begin(), function.code.end());
    module_.registers = std::max(module_.registers, std::min(function.regs, 255U));
  }

  // Completes what was placed, which may place more: all that it points to.
  void finish() {
    while (!unrelocated_.empty() || !unfilled_.empty()) {
      for (const cubin::Kernel* function : std::exchange(unrelocated_, {}))
        relocate_code(*function);
      initialise_variables();
    }
  }

 private:
  struct Variable {
    u32 section;
    u64 offset, size, address;
  };

  void relocate_code(const cubin::Kernel& function) {
    for (const cubin::Relocation& relocation :
         cubin::read_relocations(cubin_.elf, function.section)) {
      const u64 at = code_offsets_.at(function.section) + relocation.offset;
      if (relocation.type != relocation_low_half && relocation.type != relocation_high_half &&
          relocation.type != relocation_call) {
        module_.unlinked_code.push_back(at);
        continue;
      }
      const u64 address = address_of(relocation.symbol) + relocation.addend.value_or(0);
      const auto word = ByteReader{"the cubin", function.code}.read<sass::Word>(relocation.offset);
      const sass::Word patched = with_address(word, relocation.type, address);
      std::memcpy(&module_.code[at], &patched, sizeof patched);
    }
  }

  void initialise_variables() {
    while (!unfilled_.empty()) {
      const Variable variable = unfilled_.back();
      unfilled_.pop_back();
      const ByteSpan initial = cubin_.elf.sections[variable.section].bytes;
      if (initial.empty() || variable.size == 0) continue;
      const std::span bytes(memory_.find(variable.address, variable.size), variable.size);
      std::ranges::copy(ByteReader{"the cubin", initial}.slice(variable.offset, variable.size),
                        bytes.begin());
      relocate(bytes, variable.section, variable.offset);
    }
  }

  // `bytes` is the part of the section that starts at `origin`.
  void relocate(std::span<u8> bytes, u32 section, u64 origin) {
    for (const cubin::Relocation& relocation : cubin::read_relocations(cubin_.elf, section)) {
      const u64 at = relocation.offset - origin;
      if (at >= bytes.size()) continue;
      if (relocation.type == relocation_kernel)
        throw Fault(Fault::Kind::unsupported, "the emulator lacks launches from the device");
      if (relocation.type != cubin::relocation_address64 &&
          relocation.type != cubin::relocation_generic64)
        throw Fault(Fault::Kind::unsupported,
                    fmt::format("the emulator lacks relocation type {:#x}", relocation.type));
      const auto stored = ByteReader{"the cubin", bytes}.read<s64>(at);
      const u64 address = address_of(relocation.symbol) + relocation.addend.value_or(stored);
      std::memcpy(&bytes[at], &address, sizeof address);
    }
  }

  u64 place_function(const cubin::Symbol& symbol) {
    const auto own = std::ranges::find(cubin_.functions, symbol.section, &cubin::Kernel::section);
    if (own != cubin_.functions.end() && !code_offsets_.contains(symbol.section)) {
      if (!own->constant_banks.empty())
        throw Fault(Fault::Kind::unsupported,
                    fmt::format("the emulator cannot link the constants of {}", symbol.name));
      append_code(*own);
    }
    if (const auto placed = code_offsets_.find(symbol.section); placed != code_offsets_.end())
      return placed->second + symbol.value;
    module_.system_functions.emplace_back(symbol.name);
    return u64{system_window} << 32 |
           (module_.system_functions.size() - 1) * sass::instruction_bytes;
  }

  u64 place_variable(const cubin::Symbol& symbol) {
    const cubin::Section& section = cubin_.elf.sections[symbol.section];
    if (!section.name.starts_with(".nv.global") && !section.name.starts_with(".nv.constant"))
      throw Fault(Fault::Kind::unsupported,
                  fmt::format("the emulator cannot take the address of {}", symbol.name));
    const u64 size = symbol.type == cubin::SymbolType::section ? section.size : symbol.size;
    const u64 address = place_(&symbol, size);
    unfilled_.push_back({symbol.section, symbol.value, size, address});
    return address;
  }

  const cubin::Cubin& cubin_;
  GlobalMemory& memory_;
  Module& module_;
  PlaceVariable place_;
  std::map<u32, u64> functions_;     // by symbol
  std::map<u32, u64> code_offsets_;  // by section
  std::vector<Variable> unfilled_;
  std::vector<const cubin::Kernel*> unrelocated_;
};

}  // namespace

u64 allocate_constant(GlobalMemory& memory, u64 size, std::string_view label) {
  const u64 address = memory.allocate(size, label);
  memory.with_high_word(address >> 32)->is_input = true;
  return address;
}

void link(const cubin::Cubin& cubin, const cubin::Kernel& kernel, GlobalMemory& memory,
          Module& module) {
  Linker linker(cubin, memory, module, [&](const cubin::Symbol* symbol, u64 size) {
    return symbol != nullptr ? memory.allocate(size, fmt::format("variable {}", symbol->name))
                             : allocate_constant(memory, size, "constant memory");
  });
  linker.append_code(kernel);
  for (const cubin::ConstantBank& bank : cubin.constant_banks) linker.load_bank(bank);
  for (const cubin::ConstantBank& bank : kernel.constant_banks) linker.load_bank(bank);
  linker.finish();
  if (module.variables.constants == 0) linker.place_user_constants();
}

Variables place_variables(const cubin::Cubin& cubin, GlobalMemory& memory,
                          const PlaceVariable& place) {
  Module module;
  Linker linker(cubin, memory, module, place);
  for (const cubin::ConstantBank& bank : cubin.constant_banks)
    if (bank.bank == cubin::user_constant_bank) linker.load_bank(bank);
  for (const cubin::Variable& variable : cubin::list_variables(cubin))
    if (!variable.constant_offset) linker.address_of(variable.symbol);
  linker.finish();
  // Each kernel has a copy of its own of every function, at another address.
  if (!module.code.empty())
    throw Fault(Fault::Kind::unsupported,
                "the emulator lacks variables that hold the address of a separately compiled "
                "function; build without -rdc and -G");
  linker.place_user_constants();
  return module.variables;
}

}  // namespace workbench::emu

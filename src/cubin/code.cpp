// What cubin.hpp computes from a kernel's machine code: counts and hashes.
#include "base/hash.hpp"
#include "cubin/cubin.hpp"
#include "cubin/notes.hpp"

namespace workbench::cubin {
namespace {

// From sm_70 on an instruction is 16 bytes. Before, three of 8 bytes follow one control word.
bool has_wide_instructions(const Cubin& cubin) { return cubin.arch.sm >= 70; }

class Digest {
 public:
  void add(u64 number) { append_value(parts_, number); }
  void add(ByteSpan bytes) { add(hash_u64(bytes)); }
  u64 value() const { return hash_u64(parts_); }

 private:
  Bytes parts_;
};

// A target in this cubin counts by where it lies, as its name may hold a hash of the source's path.
void add_target(Digest& digest, const Cubin& cubin, const Symbol& symbol) {
  if (symbol.section == 0) {
    digest.add(bytes_of(symbol.name));
    return;
  }
  const Section& home = cubin.elf.sections[symbol.section];
  digest.add(home.flags);
  digest.add(home.size);
  digest.add(symbol.value);
  if (symbol.type == SymbolType::function) digest.add(home.bytes);
}

void add_section(Digest& digest, const Cubin& cubin, u32 section) {
  digest.add(cubin.elf.sections[section].bytes);
  for (const Relocation& relocation : read_relocations(cubin.elf, section)) {
    digest.add(relocation.offset);
    digest.add(relocation.type);
    digest.add(static_cast<u64>(relocation.addend.value_or(0)));
    add_target(digest, cubin, cubin.symbols[relocation.symbol]);
  }
}

// A sum, because the order of the sections means nothing.
u64 hash_banks(const Cubin& cubin, const std::vector<ConstantBank>& banks) {
  u64 sum = 0;
  for (const ConstantBank& bank : banks) {
    Digest digest;
    digest.add(bank.bank);
    add_section(digest, cubin, bank.section);
    sum += digest.value();
  }
  return sum;
}

}  // namespace

std::size_t sass_total(const Cubin& cubin, const Kernel& kernel) {
  return has_wide_instructions(cubin) ? kernel.code.size() / 16 : kernel.code.size() / 32 * 3;
}

std::size_t sass_non_nop(const Cubin& cubin, const Kernel& kernel) {
  const ByteReader code{kernel.name, kernel.code};
  const auto is_nop = [&](std::size_t index) {
    if (has_wide_instructions(cubin)) return (code.read<u16>(16 * index) & 0xfffU) == 0x918;
    const std::size_t word = index + index / 3 + 1;
    return code.read<u64>(8 * word) >> 48U == 0x50b0;
  };
  const std::size_t total = sass_total(cubin, kernel);
  std::size_t count = 0;
  for (std::size_t index = 0; index < total; ++index)
    if (!is_nop(index)) ++count;
  return count;
}

std::optional<Spills> count_spills(const Cubin& cubin, const Kernel& kernel) {
  if (kernel.frame_bytes > 0 &&
      (!has_wide_instructions(cubin) || (kernel.spills.empty() && tool_notes(cubin.elf).empty())))
    return std::nullopt;
  constexpr u32 store_local = 0x387, load_local = 0x983;
  constexpr std::array<u32, 8> sizes = {1, 1, 2, 2, 4, 8, 16, 16};  // by bits 73 to 75
  const ByteReader code{kernel.name, kernel.code};
  Spills spills;
  for (const u64 offset : kernel.spills) {
    if (offset + 16 > kernel.code.size()) return std::nullopt;
    const u32 opcode = code.read<u16>(offset) & 0xfffU;
    const u32 size = sizes.at(code.read<u8>(offset + 9) >> 1U & 7U);
    if (opcode == store_local) spills.stores += size;
    if (opcode == load_local) spills.loads += size;
  }
  return spills;
}

u64 constant_data_hash(const Cubin& cubin, const Kernel& kernel) {
  Digest digest;
  digest.add(hash_banks(cubin, kernel.constant_banks) + hash_banks(cubin, cubin.constant_banks));
  for (const u32 index : cubin.variable_sections)
    if (cubin.elf.sections[index].name == ".nv.global.init") add_section(digest, cubin, index);
  return digest.value();
}

u64 kernel_hash(const Cubin& cubin, const Kernel& kernel) {
  Digest digest;
  digest.add(constant_data_hash(cubin, kernel));
  add_section(digest, cubin, kernel.section);
  return digest.value();
}

}  // namespace workbench::cubin

#include "cubin/variables.hpp"

#include <algorithm>
#include <map>

namespace workbench::cubin {

std::vector<Variable> list_variables(const Cubin& cubin) {
  constexpr u8 managed = 4;
  const auto bank =
      std::ranges::find(cubin.constant_banks, user_constant_bank, &ConstantBank::bank);
  std::map<u32, std::vector<Relocation>> relocations;
  for (const u32 section : cubin.variable_sections)
    relocations[section] = read_relocations(cubin.elf, section);
  if (bank != cubin.constant_banks.end())
    relocations[bank->section] = read_relocations(cubin.elf, bank->section);

  std::vector<Variable> variables;
  for (u32 index = 0; index < cubin.symbols.size(); ++index) {
    const Symbol& symbol = cubin.symbols[index];
    const auto patches = relocations.find(symbol.section);
    if (symbol.type != SymbolType::object || patches == relocations.end()) continue;
    const Section& section = cubin.elf.sections[symbol.section];
    if (symbol.value > section.size || symbol.size > section.size - symbol.value)
      cubin.elf.source.fail(section.file_offset, "a variable lies outside its section");
    Variable variable{.name = symbol.name,
                      .symbol = index,
                      .size = symbol.size,
                      .is_managed = (symbol.other & managed) != 0};
    if (bank != cubin.constant_banks.end() && symbol.section == bank->section)
      variable.constant_offset = symbol.value;
    variable.holds_address = std::ranges::any_of(patches->second, [&](const Relocation& patch) {
      return patch.offset - symbol.value < symbol.size;
    });
    if (!section.bytes.empty())
      variable.initial =
          ByteReader{cubin.elf.source.file, section.bytes}.slice(symbol.value, symbol.size);
    variables.push_back(variable);
  }
  return variables;
}

}  // namespace workbench::cubin

#include "infer/signature.hpp"

#include <fmt/core.h>

#include "infer/signature_readers.hpp"

namespace workbench::infer {
namespace {

// Compilers number parameters, as in k_param_0. People name them.
std::string name_in_ptx(const ptx::Function& kernel, std::size_t parameter) {
  const std::string& name = kernel.parameters[parameter].name;
  return name.ends_with(fmt::format("_param_{}", parameter)) ? "" : name;
}

void name_slots(Signature& signature, const std::vector<Declared>& declared) {
  auto& slots = signature.slots;
  for (Slot& slot : slots) {
    slot.name = declared[slot.parameter].name;
    if (slot.name.empty()) slot.name = fmt::format("argument {}", slot.parameter);
    if (signature.is_struct[slot.parameter]) slot.name += fmt::format("+{}", slot.offset);
  }
  for (std::size_t i = 0; i < slots.size(); ++i) {
    if (slots[i].kind != Slot::Kind::integer || !slots[i].name.ends_with("_len")) continue;
    const std::string span = slots[i].name.substr(0, slots[i].name.rfind('_'));
    for (std::size_t j = 0; j < slots.size(); ++j) {
      const std::string& name = slots[j].name;
      if (slots[j].kind == Slot::Kind::pointer &&
          (name == span || name == span + "_data" || name == span + "_ptr"))
        slots[i].length_of = j;
    }
  }
}

}  // namespace

Signature find_signature(const cubin::Cubin& cubin, const cubin::Kernel& kernel,
                         const KernelSource& source) {
  const ptx::Function* entry = source.ptx ? source.ptx->find_function(kernel.name) : nullptr;
  // An assembler under test may lay the parameters out wrongly. The PTX says what they should be.
  std::vector<u32> sizes;
  if (entry != nullptr)
    for (const auto& parameter : entry->parameters)
      sizes.push_back(static_cast<u32>(parameter.size()));
  else
    for (const auto& parameter : kernel.parameters) sizes.push_back(parameter.size);

  std::vector<Declared> declared = find_declarations(kernel.name, source.cuda, sizes);
  for (std::size_t i = 0; entry != nullptr && i < declared.size(); ++i)
    if (declared[i].name.empty()) declared[i].name = name_in_ptx(*entry, i);
  Signature signature = entry != nullptr ? signature_in_ptx(*source.ptx, *entry, declared)
                                         : signature_in_sass(kernel, cubin.arch, declared);
  signature.parameter_sizes = std::move(sizes);
  name_slots(signature, declared);
  return signature;
}

}  // namespace workbench::infer

#pragma once

#include <optional>

#include "infer/signature_declarations.hpp"
#include "infer/signature_fields.hpp"

namespace workbench::infer {

// What a kernel does with a field that is a pointer.
struct PointerUse {
  ptx::NodeSet addresses;  // those that are computed from it
  Nodes accesses;
  bool escapes = false;  // into code that is not followed
};

// For each field; nothing for a number.
std::vector<std::optional<PointerUse>> find_pointers(const ptx::DataFlow& flow,
                                                     const ptx::Function& kernel,
                                                     const std::vector<Field>& fields,
                                                     const std::vector<Declared>& declared);

}  // namespace workbench::infer

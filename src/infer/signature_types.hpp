#pragma once

#include "infer/signature_fields.hpp"
#include "workload/element.hpp"

namespace workbench::infer {

// What a kernel's code shows of the type of a number, or of a buffer's elements.
struct TypeEvidence {
  enum class Strength {
    none,      // it is only moved, and `type` has no more than the size
    implied,   // by the type of an access, or by what is done with the shared memory it is put in
    computed,  // it is an operand or the result of arithmetic
  };

  workload::Type type = workload::Type::u32;
  Strength strength = Strength::none;
  Nodes copied_to;  // the stores to global memory that it reaches unchanged
};

TypeEvidence type_of_number(const ptx::DataFlow& flow, const Field& field);
TypeEvidence type_of_elements(const ptx::DataFlow& flow, const Nodes& accesses,
                              const ptx::NodeSet& addresses);

}  // namespace workbench::infer

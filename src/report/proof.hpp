#pragma once

#include "base/json.hpp"
#include "prove/proof.hpp"

namespace workbench::report {

// The forms that differ, then a count for each opcode.
void print_proof(const prove::Proof& proof);

Json proof_json(const prove::Proof& proof);

}  // namespace workbench::report

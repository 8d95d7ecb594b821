#pragma once

#include <optional>
#include <string>
#include <vector>

#include "infer/signature.hpp"
#include "workload/manifest.hpp"

namespace workbench::infer {

using device::Dim3;
using workload::Case;
using Values = std::vector<u64>;  // the bits of each of a call's numbers

// A number that is passed, or a hidden size: the extent of a grid that no parameter tells of.
struct Number {
  Slot slot;
  std::optional<std::size_t> field;    // in its argument; none for a hidden size
  std::optional<u64> given;            // by the user, or by the length of a given buffer
  std::optional<std::size_t> divisor;  // among the numbers
  bool is_used_by_candidate = true;    // `slot.is_used` speaks of the oracle

  bool is_hidden() const { return !field; }
  // Whether it can be a size.
  bool is_count() const { return !is_float(slot.type) && size_of(slot.type) > 1; }
};

struct Memory {
  Slot slot;  // as the oracle uses it, but for the candidate's atomics and indices
  bool is_given = false, has_given_role = false;
  bool is_written_by_candidate = false;
};

// A kernel's parameters, with whatever the user has given. The rest is for cases to fill in.
struct Call {
  Case form;  // one launch; open buffers have one element
  std::vector<Number> numbers;
  std::vector<Memory> memories;  // for each of the form's buffers

  std::size_t hidden_size(std::size_t axis) const { return numbers.size() - 3 + axis; }
  Case with(const Values& values) const;
};

// `given` is the manifest's case, if it has all the arguments. Throws an Error for a single
// argument that fits no parameter.
Call make_call(const workload::Manifest& manifest, const Case* given, const Signature& oracle,
               const Signature& candidate);

// Whether an argument that was given singly is for one of this kernel's parameters.
bool has_parameter(const Signature& signature, const workload::GivenArgument& given);

// Throws an Error at `place` where a .npy file holds another type than its parameter takes.
void check_file_types(const Case& which, const workload::Launch& launch, const Signature& signature,
                      std::string_view place);

}  // namespace workbench::infer

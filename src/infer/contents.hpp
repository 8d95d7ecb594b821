#pragma once

#include "infer/problem.hpp"
#include "verify/compare.hpp"

// What goes into a case's buffers.
namespace workbench::infer {

enum class Fill {
  usual,
  // Of floats.
  large,
  negative,
  very_negative,
  constant,
  tiny,
  minus_infinity,
  plus_infinity,
  // Of integers.
  small_integers,
  long_rows,  // between offsets
  wide_indices,
  negative_indices,
  sweep,
};

// All that makes one case.
struct Draw {
  Values values;
  Fill fill = Fill::usual;
  std::optional<std::size_t> null_buffer;
  std::optional<u32> few_blocks;  // along each axis on which a kernel strides
};

// What the oracle has shown that it does with a buffer, and needs of it.
struct BufferUse {
  workload::Role role = workload::Role::inout;
  bool needs_positive = false;  // as a logarithm or a root does
  bool is_loose = false;        // where it is touched depends on the data, so it gets room to spare
  bool may_be_workspace = false;
  bool is_overwritten = false;  // before it is read, so its values have no effect
};

struct Contents {
  std::vector<BufferUse> uses;
  bool needs_small_integers = false;  // others are taken for indices, or for counts of trips
};

// From the code alone, before anything has run.
Contents first_contents(const Call& call);

// The case, but for its launch and its buffers' lengths.
Case fill_case(const Call& call, const Contents& contents, const Draw& draw, u64 seed);

// Whether that fill gives any buffer other values than the usual one does.
bool has_effect(const Call& call, const Contents& contents, Fill fill);

// How closely results can be expected to agree on such inputs.
verify::Closeness closeness_for(Fill fill, const workload::Tolerance& given);

}  // namespace workbench::infer

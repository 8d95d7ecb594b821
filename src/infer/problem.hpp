#pragma once

#include "infer/blocks.hpp"

// What each number means to the oracle.
namespace workbench::infer {

struct NumberUse {
  enum class Kind {
    value,  // it has no bearing on what is touched
    size,
    stride,  // it moves the accesses further apart, and adds none
  };

  Kind kind = Kind::value;
  bool is_inner = false;     // one block touches more when it grows
  double tile = 0;           // how much of it one block covers, where the grid grows with it
  double cost_exponent = 0;  // the cost grows with this power of it
  u64 unit = 1;              // the oracle takes only multiples of this
  u64 round_unit = 1;        // and both sides have whole tiles at multiples of this
  u64 most = ~u64{0};        // beyond this, the oracle does no more work, or does not run
};

struct Problem {
  Values point;
  std::vector<NumberUse> uses;  // for each number
  double cost = 0;              // at the point, in warp instructions
  Extents extents;
  bool has_wide_strides = false;  // each must exceed the product of the sizes, not just each size

  double cost_at(const Values& values) const;
  // The bytes that a buffer would have if it were a plain array of some of the sizes.
  std::optional<u64> natural_bytes(const Call& call, std::size_t buffer,
                                   const Values& values) const;
};

// The bytes that a launch reaches in each buffer, going by its corner blocks.
struct Reach {
  std::vector<u64> extents;
  Survey first;
};
Reach reach_of(const Prober& prober, const Values& values, const workload::Geometry& geometry);

// Also sets `learned`. Nothing where the oracle cannot be understood.
std::optional<Problem> learn_problem(const Prober& oracle, Learned& learned, u64 multiple_of);

// A buffer that the user gave settles a size, where that is the only open one in its length.
void settle_sizes(Call& call, const Problem& problem);

// Makes the round sizes suit a candidate's tiles as well.
void allow_for(Problem& problem, const Prober& candidate, const Learned& learned);

}  // namespace workbench::infer

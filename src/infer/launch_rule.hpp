#pragma once

#include "infer/monomial.hpp"
#include "infer/probe.hpp"

// A side's block and grid, as a function of the sizes. It follows from what the kernel touches, and
// never from whether its results are right.
namespace workbench::infer {

struct BlockRule {
  Dim3 shape;
  // A kernel with a thread for each element of a row has a block as wide as this number: exactly,
  // or rounded up to a power of two where it checks the bound.
  std::optional<std::size_t> width;
  bool is_exact = false;

  Dim3 at(const Values& values, const Kernel& kernel) const;
};

// Tells a block that has work from one that lies past the end of the problem.
struct Activity {
  bool writes = false;
  std::optional<std::size_t> main_input;

  static Activity of(const Survey& working_block);
  bool is_idle(const Call& call, const Survey& survey, Dim3 block) const;
};

struct AxisRule {
  enum class Kind {
    single,     // the kernel does not tell its blocks apart along it
    guarded,    // blocks past the end do nothing, so it ends at the last that has work
    unguarded,  // it has as many blocks as `formula` says
  };

  Kind kind = Kind::single;
  Monomial formula;
  bool strides = false;  // fewer blocks each do more
};

struct LaunchRule {
  BlockRule block;
  Activity activity;
  std::array<AxisRule, 3> axes;
  bool has_overlap = false;  // neighbouring blocks store to the same elements

  bool strides() const;
  bool has_unguarded_axis() const;
};

// The smallest launch that does all the work, whatever grid the user gave. A grid that is likely
// saves a search. Nothing where no device would take it.
std::optional<workload::Geometry> covering_geometry(const Prober& prober, const LaunchRule& rule,
                                                    const Values& values,
                                                    std::optional<Dim3> likely_grid = {});

// Whether blocks along the axis go on through the main input, up to a bound, but store nothing.
// Such a kernel stores only for some data, so its reads show where its work ends.
bool reads_without_storing(const Prober& prober, const Activity& activity, const Values& values,
                           Dim3 block, std::size_t axis);

// The first block that has work, among the first two on each axis.
Survey working_block(const Prober& prober, const Values& values, Dim3 block);

// Whether a block stores no more than a reduction does: an element or two for each warp.
bool stores_little(const Call& call, const Survey& survey, Dim3 block);

// Whether two blocks do some of the same work, as they do where the block is too large.
bool have_overlap(const Call& call, const Survey& first, const Survey& second, Dim3 block);

// The bytes that the oracle reaches in each buffer, which a candidate's grid has to cover.
using Extents = std::vector<std::optional<Monomial>>;

// Finds the grid that goes with a block. `like` is the same kernel's rule for another block.
std::optional<LaunchRule> learn_launch_rule(const Prober& prober, const Values& point,
                                            const BlockRule& block, const Extents* target,
                                            const LaunchRule* like);

}  // namespace workbench::infer

#pragma once

#include "suite/run.hpp"
#include "sweep/binding.hpp"

namespace workbench::sweep {

// Applies the call's flags to a point's manifests, and chooses its baseline. May throw an Error.
using Completer = std::function<void(Request&)>;

struct Plan {
  Request request;
  Completer complete;
  std::vector<Axis> axes;
  std::vector<Values> points;
  bool trusts_first = false;  // where points disagree, and nothing else says which is right
  bool counts_if_emulated = true;
};

// One kernel at one point.
struct Row {
  Values values;
  std::size_t record = 0;  // in the run
  u32 rank = 0;            // by time, from 1; 0 where it was not raced
  artifact::Speed speed;   // its time over that of the group's fastest
  std::vector<double> times_us;
  std::string grid, block;  // that it was measured in, where those are inferred and differ
};

// Points that solve one problem.
struct Group {
  std::string kernel;
  std::vector<Row> rows;  // by rank, and then in the order of the points
  bool is_disputed = false;
  bool may_name_fastest = true;
  std::vector<std::string> notes;
};

struct Result {
  suite::Result checked;
  std::vector<Axis> axes;
  std::vector<std::string> roles;  // of each axis
  std::vector<Group> groups;
  std::vector<std::string> notes;
  double build_s = 0, check_s = 0, timing_s = 0;
};

// Builds and checks every point, and in bench mode races those that passed. After Ctrl-C it gives
// what is known. Throws an Error for bad input.
Result run_sweep(const Plan& plan);

suite::Conclusion conclude(const Result& result, bool strict);

}  // namespace workbench::sweep

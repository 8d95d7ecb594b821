#pragma once

#include "suite/check.hpp"
#include "sweep/axes.hpp"

namespace workbench::sweep {

// One kernel at one combination of values, on its way to a verdict and a rank.
struct Point {
  Values values;
  std::string label;
  const suite::Settings* settings = nullptr;
  suite::Job job;                     // it has no candidate where it cannot run
  std::vector<workload::Case> cases;  // those that the user gave
  suite::TimingCase timing;
  std::vector<workload::Size> sizes;  // as in suite::Rivalry
  Json device;
  std::exception_ptr error;  // an Error that kept it from being checked
  bool is_settled = false;   // its record is final, unless other points dispute it

  bool passed() const { return is_settled && job.record.verdict == artifact::Verdict::pass; }
};

// Points that solve one problem.
struct Rivals {
  std::vector<Point*> points;
  bool is_disputed = false;
  bool may_name_fastest = true;  // where not, a note says why
  std::vector<std::string> notes;
};

}  // namespace workbench::sweep

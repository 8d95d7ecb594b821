#pragma once

#include "sweep/point.hpp"

namespace workbench::sweep {

// Equal for points of one kernel that work on the same buffers.
std::string key_of_problem(const Point& point);
// Equal for points that run the same code in the same way.
std::string key_of_work(const Point& point);

struct CheckOptions {
  suite::Devices& devices;
  suite::Memo& memo;
  bool trusts_first = false;
  std::function<void(const Point&)> on_checked;  // called from any thread
};

// Gives a verdict to points that have the same `key_of_problem`. Those whose arguments ask for
// other results come back as further rivals. After Ctrl-C, some points are not settled.
std::vector<Rivals> check_points(std::vector<Point*> points, const CheckOptions& options);

}  // namespace workbench::sweep

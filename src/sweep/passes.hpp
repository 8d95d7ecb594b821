#pragma once

#include "sweep/sweep.hpp"

// Turns off OpenPTXas's passes over PTX.
namespace workbench::sweep {

// Those that the text of its sass/pipeline.py lets a variable turn off, in the order that they run.
std::vector<std::string> passes_in(std::string_view pipeline);

// No pass off, and then all of the list, which has commas between the names. Throws an Error for a
// name that the checkout does not have.
Axis axis_of_passes(std::string_view list);

struct Mending {
  Result result;  // of one group: no pass off, each alone, and then several
  std::size_t passes = 0;
  std::vector<std::string> remedies;  // passes that mend it alone, or else one least set of them
};

// The plan has no axes yet. Throws an Error unless it is for one kernel.
Mending find_mending_passes(const Plan& plan);

}  // namespace workbench::sweep

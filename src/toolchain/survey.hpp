#pragma once

#include <string>
#include <vector>

namespace workbench::toolchain {

struct Finding {
  std::string name;
  bool found = false;
  std::string location, version;  // where it was found
  std::string problem, advice;    // where it was not: where we looked, and how to get it
  bool is_misfit = false;         // it was found, and still has a problem
};

// Each toolchain, those of workbench.toml included, and each part of the stack.
std::vector<Finding> survey();

}  // namespace workbench::toolchain

#pragma once

#include <string>
#include <vector>

#include "base/embedded.hpp"
#include "workload/manifest.hpp"

// The kernels in kernels/, which are part of the binary.
namespace workbench::workload {

struct Suite {
  std::string name;
  std::vector<std::string> kernels;
};

// Every kernel, by family and then by name. Its `suites` hold the family, and "all" unless it is
// one of the known bugs.
const std::vector<Manifest>& catalog();

// "all" first, then by name.
std::vector<Suite> catalog_suites();

// By its name or an alias. These throw an Error that suggests the nearest name.
Manifest catalog_kernel(std::string_view name);
std::vector<Manifest> catalog_suite(std::string_view name);

// A catalog kernel's source and manifest. Nothing for another kernel.
std::vector<EmbeddedFile> catalog_files_of(const Manifest& manifest);

}  // namespace workbench::workload

#pragma once

#include "workload/manifest.hpp"

// A Forge target is a manifest whose source is a .fg file. Only the source's name is filled in:
// its content is for Forge to make.
namespace workbench::workload {

// Those in forge-targets/, which are part of the binary. Their sources are named from the root of
// Forge's checkout.
std::vector<Manifest> forge_targets();

// One of those by its name, a manifest, or a bare .fg file. The source's name is its real path.
Manifest find_forge_target(const std::string& name);

}  // namespace workbench::workload

#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "sass/binary.hpp"
#include "workload/manifest.hpp"

// Builds code that is only to be read, such as the two sides of a kdiff. Nothing runs, so no device
// has a say in the architecture.
namespace workbench::suite {

struct DiffSide {
  toolchain::Source source;
  std::string toolchain;
};

struct BuiltSide {
  std::string title;          // the toolchain and its version; the source too, where they differ
  std::vector<Bytes> cubins;  // several where the assembler makes one for each kernel
  std::string error;          // empty on success
  std::string borrowed;       // as in toolchain::Build
};

struct DiffBuildOptions {
  std::optional<Arch> arch;
  int min_sm = 0;  // as in a manifest
};

// A captured launch brings its own cubin, unless it `is_rebuilt`.
toolchain::Source source_to_build(const workload::Manifest& manifest, bool is_rebuilt);

BuiltSide build_alone(const DiffSide& side, const DiffBuildOptions& options);

// The old side comes first. The architecture is the one that a run without a GPU would choose.
std::array<BuiltSide, 2> build_diff_sides(const std::array<DiffSide, 2>& sides,
                                          const DiffBuildOptions& options);

// Views the side's cubins.
sass::Binary as_binary(const BuiltSide& side);

}  // namespace workbench::suite

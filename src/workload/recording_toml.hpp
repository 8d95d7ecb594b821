#pragma once

#include "base/toml.hpp"
#include "workload/manifest.hpp"

// The manifest of a captured launch. docs/capture.md describes it.
namespace workbench::workload {

// The key that marks such a manifest, and holds the version of its format.
inline constexpr std::string_view capture_key = "capture";

std::string to_toml(const Recording& recording);

// Throws an Error with the file and the line.
Manifest read_captured_manifest(const Toml& root, const fs::path& path);

}  // namespace workbench::workload

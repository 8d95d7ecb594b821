#pragma once

#include "artifact/classify.hpp"
#include "artifact/record.hpp"
#include "base/files.hpp"

// docs/artifacts.md describes the format.
namespace workbench::artifact {

inline constexpr std::string_view kernel_schema = "workbench.kernel/v1";
inline constexpr std::string_view suite_schema = "workbench.suite/v1";
inline constexpr std::string_view forge_schema = "workbench.forge_run/v1";

// The artifact, stamped with the present time. A run with no suite name and one record is a kernel
// artifact; any other is a suite.
Json to_json(const Run& run);

Json to_json(const Speed& speed);
Json to_json(const Tally& tally);

// Makes the folder, and throws if a file cannot be written there. Call it before the work.
void check_results_folder(const fs::path& folder);

// Writes the document atomically as <timestamp>_<label>.json, and returns the path. The label comes
// from the document: suite_NAME, forge_TARGET or the kernel. Later runs in the same second get
// <timestamp>~002_<label>.json and so on, which sort after it.
fs::path save_artifact(const fs::path& folder, const Json& document);

// A name as it stands in a file name.
std::string file_label(std::string_view name);

// The local time as YYYYMMDD_HHMMSS.
std::string timestamp_now();

}  // namespace workbench::artifact

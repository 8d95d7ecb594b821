#pragma once

#include "artifact/record.hpp"
#include "base/files.hpp"

namespace workbench::artifact {

// One stop on the way from a .fg file to a verdict.
struct ForgeStage {
  std::string name;    // forge-workbench's: "forge_compile", "openptxas_assemble", ...
  std::string status;  // "PASS", "FAIL" or "SKIPPED"
  double duration_ms = 0;
  bool cached = false;
  std::string error;
};

// What `forge run` adds to a run.
struct ForgeTrail {
  std::string target, fg_path;
  std::string ptx;  // as the assembler got it; empty where Forge failed
  int exit_code = 0;
  std::string out, err;  // Forge's
  std::vector<ForgeStage> stages;
};

struct SavedForgeRun {
  fs::path path;
  Json document;
};

// Writes the artifact, and the PTX beside it under the same name. A file with several kernels gets
// a suite artifact, with the same additions.
SavedForgeRun save_forge_run(const fs::path& folder, const Run& run, const ForgeTrail& trail);

}  // namespace workbench::artifact

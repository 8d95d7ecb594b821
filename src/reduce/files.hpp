#pragma once

#include "reduce/cause.hpp"
#include "suite/settings.hpp"

namespace workbench::reduce {

// A reduced kernel as it was written out, and then checked from those files like any other.
struct Filed {
  fs::path kernel, manifest, report;
  std::size_t instructions = 0;
  Cause cause;
  std::optional<std::string> known_bug;
  artifact::Record record;  // on a GPU where there is one
  std::string device;       // "NVIDIA H200", "SASS emulator"
  bool is_reproduced = false;
};

// Writes the kernel to that path, and beside it a manifest and a report in Markdown.
Filed file_finding(const Variant& variant, const Cause& cause, const fs::path& path,
                   const suite::Settings& settings);

// Throws an Error where those would take the place of a manifest or a page of the user's.
void refuse_to_replace_others(const fs::path& path);

Json to_json(const Filed& filed);

}  // namespace workbench::reduce

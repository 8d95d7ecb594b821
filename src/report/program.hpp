#pragma once

#include "capture/capture.hpp"

namespace workbench::report {

// What `exec` prints: each kernel with its launches, then the findings.
void print_program_run(const artifact::Run& run);

// What `capture` adds: what it kept, and what it left out.
void print_capture(const capture::Result& result, const std::string& folder);
Json capture_json(const capture::Result& result, const std::string& folder);

}  // namespace workbench::report

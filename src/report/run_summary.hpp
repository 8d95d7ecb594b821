#pragma once

#include "artifact/record.hpp"
#include "report/table.hpp"

namespace workbench::report {

// What `run` prints: a card for one kernel, or for several a table with the failures first.
void print_run(const artifact::Run& run);

// Its parts, for commands with a table of their own.

// "ptxas (13.0.88) against ptxas -O0 (13.0.88), on the emulator".
std::string describe_setup(const artifact::Run& run);
// The flags that repeat its call, as they are typed in a shell.
std::string launch_text(const artifact::Record& record);
// In static mode, "built".
Cell run_verdict_cell(const artifact::Record& record, const artifact::Run& run);
// A paragraph for each kernel that did not simply pass. Of many failures, one for each cause.
void print_details(const artifact::Run& run);
// One such paragraph, with all its notes.
void print_in_full(const artifact::Record& record, const artifact::Run& run, std::string_view name);
void print_totals(const artifact::Run& run);

}  // namespace workbench::report

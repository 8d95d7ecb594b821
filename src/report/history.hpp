#pragma once

#include "artifact/run_files.hpp"

// A row for each run, or for the selection's kernel in each run. Rows are printed as the runs are
// read.
namespace workbench::report {

// A terminal gets one table and sparklines. A pipe gets forge-workbench's table, which scripts
// parse, and then ours.
void print_history(const artifact::RunFiles& stored);

void print_history_json(const artifact::RunFiles& stored);

}  // namespace workbench::report

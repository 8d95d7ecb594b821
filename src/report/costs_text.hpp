#pragma once

#include "artifact/costs.hpp"
#include "report/table.hpp"

// What --explain shows, for the terminal and for the page.
namespace workbench::report {

struct CostsText {
  Table totals;
  Table lines;                       // the baseline's count follows in brackets where it differs
  std::vector<double> shares;        // of each row of `lines` in the candidate's weight
  std::vector<std::string> caveats;  // on how the counts were made
  // A place with its source text, and why it costs.
  std::vector<std::pair<std::string, std::string>> costliest;
};

// For a record whose candidate has costs. Of more than `most_lines`, the heaviest are kept.
CostsText describe_costs(const artifact::Record& record, std::size_t most_lines);

// Prints nothing for a record without costs.
void print_costs(const artifact::Record& record, bool with_name);

}  // namespace workbench::report

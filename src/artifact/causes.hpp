#pragma once

#include "artifact/record.hpp"

namespace workbench::artifact {

// Failures that probably share a cause.
struct Cause {
  std::string kind;    // the finding's, or the verdict where a record has no finding
  std::string detail;  // the faulting opcode, or the message without names and numbers; or empty
  std::vector<const Record*> records;  // in the run's order
  const Record* example = nullptr;     // the one with the least code, which is the easiest to read
};

// The largest first. They point into what was passed.
std::vector<Cause> causes_of(const std::vector<const Record*>& records);
std::vector<Cause> causes_of(const std::vector<Record>& records);

Json to_json(const std::vector<Cause>& causes);

}  // namespace workbench::artifact

#pragma once

#include "toolchain/toolchain.hpp"
#include "workload/case.hpp"

// One launch of a real program, with the memory that it could reach.
namespace workbench::workload {

inline constexpr int capture_format = 1;

struct RecordedMemory {
  u64 address = 0, size = 0;
  std::string variable;       // its name, where it is one of the module's
  std::string before, after;  // in the store; `after` is empty where nothing changed
  std::optional<Type> type;   // which only the user gives
};

struct Recording {
  fs::path folder;
  std::string cubin, ptx;  // files in that folder; the second may be empty
  std::string entry, program;
  u64 number = 0;  // among the process's launches, from 1
  Geometry geometry;
  std::optional<device::Dim3> cluster;
  bool is_cooperative = false;
  std::vector<Bytes> arguments;
  std::vector<RecordedMemory> memory;  // the allocations by rising address, then the variables
  std::string fault;                   // where it did not finish, and so has no results
};

// Each aligned word of an argument that holds an address in the memory is a pointer.
Case case_of(const Recording& recording);
// Follows a change of the launches' arguments.
void divide_into_parts(const Recording& recording, Case& which);

toolchain::Source recorded_cubin(const Recording& recording);
// Nothing where the program had none.
std::optional<toolchain::Source> recorded_ptx(const Recording& recording);

// What goes into the case and what came out. Throws an Error where the capture is damaged.
struct Data;
Data recorded_data(const Recording& recording);

}  // namespace workbench::workload

#pragma once

#include <optional>
#include <string>

#include "artifact/record.hpp"
#include "workload/case.hpp"

namespace workbench::verify {

using Kind = artifact::Finding::Kind;

// Something that went wrong, or kept a kernel from running. Whom it blames is for `decide` to say.
struct Failure {
  Kind kind = Kind::not_run;
  std::string reason;
  std::optional<artifact::Site> site, other;
  bool is_from_shared_memory = false;  // of an uninitialised value
  bool is_within_warp = false;         // of a race
  bool is_near_buffer = false;         // of an access out of bounds, where that is known
  bool is_of_stack = false;            // likewise: it is deeper than a thread may go

  bool is_of_schedule() const { return kind == Kind::scoreboard || kind == Kind::stall; }
};
Failure failure_of(const device::Fault& fault);
artifact::Site to_site(const device::Site& site);

// What a device saw of one side, in one case.
struct Observation {
  workload::Outputs outputs;  // empty after a fault, unless the emulator went on
  std::optional<Failure> failure;
  // A race in global memory. A guessed launch may be the cause of one.
  std::optional<Failure> conflict;
  bool is_free_of_conflicts = false;  // one was looked for, to the end
  bool has_padding = false;  // it stored never-written bytes that lie as a struct's padding does
  std::vector<u8> executed;  // as in emu::Survey; empty unless it was surveyed
  std::vector<std::string> notes;
};

}  // namespace workbench::verify

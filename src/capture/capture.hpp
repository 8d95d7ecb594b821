#pragma once

#include "capture/recorder.hpp"
#include "exec/exec.hpp"

// Records the launches of an unchanged program: on a GPU through CUPTI, or else on the emulator.
namespace workbench::capture {

struct Request {
  fs::path folder;
  exec::Target target;
  exec::Settings settings;
  std::optional<double> gpu_timeout_s;
  std::string device;  // "auto", "gpu" or "emu"
  Filter filter;
};

struct Result {
  workload::CaptureIndex index;
  u64 written_bytes = 0;
  exec::Outcome outcome;  // on a GPU it has no records
  bool is_emulated = false;
};

// Throws an Error where the program cannot be built or started.
Result capture_program(const Request& request);

}  // namespace workbench::capture

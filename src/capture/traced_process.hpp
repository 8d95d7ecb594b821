#pragma once

#include "capture/recorder.hpp"
#include "exec/command.hpp"

namespace workbench::capture {

// Records one process that runs on a GPU, until it ends.
void record_process(exec::Connection& connection, Recorder& recorder);

}  // namespace workbench::capture

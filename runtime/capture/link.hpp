#pragma once

#include <cuda.h>

#include <functional>

#include "capture/protocol.hpp"
#include "lasting.hpp"

// The process's side of a capture: its line to the workbench that records it.
namespace workbench::tracer {

using capture::Event;
using capture::Range;

// Why a launch cannot be recorded, as it follows "left out 3 launches: ".
struct Obstacle {
  std::string reason;
};
// Throws an Obstacle unless the call succeeded.
void check(CUresult result);

// What the orders that follow an event are about.
struct Scene {
  CUmodule module = nullptr;
  std::function<void()> prepare;  // called before the first order
};

// These two are false where there is no workbench to talk to.
bool connect();
bool is_connected();
bool wants_copies();
void stop_copies();

// Only one thread at a time may call it. Throws an Obstacle where workbench has gone.
MessageReader tell(const Bytes& event, const Scene& scene = {});

}  // namespace workbench::tracer

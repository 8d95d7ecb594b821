#pragma once

#include "driver/graph.hpp"

// Work runs when it is issued, so a stream has none waiting. It matters only to a capture.
namespace workbench::driver {

struct Capture;

// Where a capture has got to: the nodes on which the next one will depend.
using Frontier = std::vector<CUgraphNode>;

struct Stream : Object {
  using Handle = CUstream;
  ~Stream() override;

  unsigned flags = 0;
  Attributes attributes;
  std::shared_ptr<Capture> capture;
  Frontier frontier;
  std::vector<CUgraphEdgeData> frontier_edges;  // zeros, for a program that asks
};

struct Event : Object {
  using Handle = CUevent;
  unsigned flags = 0;
  std::optional<s64> time_ns;
  bool is_captured = false;  // its latest record
  std::weak_ptr<Capture> capture;
  Frontier frontier;
};

Stream& find_stream(CUstream handle);
bool is_legacy(const Stream& stream);

// Runs the work, or adds it to the stream's capture.
void submit(CUstream handle, const Work& work);
void record_event(CUevent event, CUstream stream);
void stamp(Event& event);
void join_capture(Stream& stream, const Event& event);

// A call that a capture forbids fails, and so does the capture.
[[noreturn]] void break_capture(Capture& capture, CUresult status);
void forbid_capture_of(const Stream& stream);
void forbid_any_capture();
// For calls like cudaMalloc, which only the relaxed mode allows.
void forbid_strict_capture();

}  // namespace workbench::driver

#include <pthread.h>

#include <algorithm>
#include <set>

#include "driver/stream.hpp"

namespace workbench::driver {

struct Capture {
  u64 id = 0;
  CUgraph graph = nullptr;
  bool owns_graph = false;
  CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
  pthread_t thread = pthread_self();
  std::vector<Stream*> streams;  // the one that began it first
  bool is_broken = false;
};

namespace {

using Captures = std::vector<Capture*>;

thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
u64 last_capture_id = 0;

void extend(Frontier& frontier, std::span<const CUgraphNode> nodes) {
  for (CUgraphNode node : nodes)
    if (std::ranges::find(frontier, node) == frontier.end()) frontier.push_back(node);
}

void check_unbroken(const Capture& capture) {
  require(!capture.is_broken, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
}

void check_plain_edges(const CUgraphEdgeData* edges, size_t count) {
  for (size_t i = 0; edges != nullptr && i < count; ++i)
    if (edges[i].type != 0 || edges[i].from_port != 0 || edges[i].to_port != 0) lack("edge data");
}

void begin(CUstream handle, CUgraph graph, std::span<const CUgraphNode> dependencies,
           CUstreamCaptureMode mode) {
  Stream& stream = find_stream(handle);
  require(!is_legacy(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  require(!stream.capture, CUDA_ERROR_ILLEGAL_STATE);
  stream.capture =
      std::make_shared<Capture>(Capture{.id = ++last_capture_id,
                                        .graph = graph != nullptr ? graph : handle_of(*new Graph),
                                        .owns_graph = graph == nullptr,
                                        .mode = mode,
                                        .streams = {&stream}});
  stream.frontier.assign(dependencies.begin(), dependencies.end());
  lasting<Captures>().push_back(stream.capture.get());
}

// Whether the first stream waits for all that the others have captured.
bool is_joined(const Capture& capture) {
  Frontier pending = capture.streams.front()->frontier;
  std::set<CUgraphNode> awaited;
  while (!pending.empty()) {
    CUgraphNode node = pending.back();
    pending.pop_back();
    if (!awaited.insert(node).second) continue;
    if (const Node* found = try_find<Node>(node))
      for (const Node::Edge& edge : found->dependencies) pending.push_back(handle_of(*edge.from));
  }
  for (const Stream* stream : capture.streams)
    for (CUgraphNode node : stream->frontier)
      if (!awaited.contains(node)) return false;
  return true;
}

void end(Stream& first, bool keeps_graph) {
  const std::shared_ptr<Capture> capture = first.capture;
  std::erase(lasting<Captures>(), capture.get());
  for (Stream* stream : capture->streams) {
    stream->capture.reset();
    stream->frontier.clear();
  }
  if (!keeps_graph && capture->owns_graph) delete try_find<Graph>(capture->graph);
}

// The legacy stream waits for each blocking stream, which it cannot do for one that is captured.
Capture* capture_that_blocks(const Stream& stream) {
  if (!is_legacy(stream)) return nullptr;
  for (Capture* capture : lasting<Captures>())
    for (const Stream* captured : capture->streams)
      if (captured->flags != CU_STREAM_NON_BLOCKING) return capture;
  return nullptr;
}

CUstreamCaptureStatus status_of(const Stream& stream) {
  require(capture_that_blocks(stream) == nullptr, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (!stream.capture) return CU_STREAM_CAPTURE_STATUS_NONE;
  return stream.capture->is_broken ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                   : CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

}  // namespace

Stream::~Stream() {
  if (!capture) return;
  if (capture->streams.front() == this)
    end(*this, false);
  else
    std::erase(capture->streams, this);
}

void submit(CUstream handle, const Work& work) {
  Stream& stream = find_stream(handle);
  if (!stream.capture) {
    forbid_capture_of(stream);
    if (!is_legacy(stream)) note_overlap();
    return run_work(work);
  }
  check_unbroken(*stream.capture);
  Node& node = add_node(find_graph(stream.capture->graph), stream.frontier, nullptr, work);
  stream.frontier = {handle_of(node)};
}

void join_capture(Stream& stream, const Event& event) {
  const std::shared_ptr<Capture> capture = event.capture.lock();
  if (!capture) {
    require(!event.is_captured);
    if (stream.capture && event.time_ns)
      break_capture(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    return;
  }
  check_unbroken(*capture);
  if (is_legacy(stream)) break_capture(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
  if (!stream.capture) {
    stream.capture = capture;
    capture->streams.push_back(&stream);
  }
  if (stream.capture != capture) break_capture(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
  extend(stream.frontier, event.frontier);
}

void break_capture(Capture& capture, CUresult status) {
  capture.is_broken = true;
  fail(status);
}

void forbid_capture_of(const Stream& stream) {
  if (stream.capture) break_capture(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  if (Capture* capture = capture_that_blocks(stream))
    break_capture(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

void forbid_any_capture() {
  if (!lasting<Captures>().empty())
    break_capture(*lasting<Captures>().front(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void forbid_strict_capture() {
  if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED) return;
  for (Capture* capture : lasting<Captures>()) {
    const bool forbids = capture->thread == pthread_self()
                             ? capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED
                             : capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
                                   thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    if (forbids) break_capture(*capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
  }
}

}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

extern "C" {

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return with_context([&] { begin(stream, nullptr, {}, mode); });
}

CUresult cuStreamBeginCaptureToGraph(CUstream stream, CUgraph graph,
                                     const CUgraphNode* dependencies, const CUgraphEdgeData* edges,
                                     size_t count, CUstreamCaptureMode mode) {
  return with_context([&] {
    check_plain_edges(edges, count);
    begin(stream, handle_of(find_graph(graph)), array_at(dependencies, count), mode);
  });
}

decltype(cuStreamBeginCapture) cuStreamBeginCapture_v2_ptsz;
CUresult cuStreamBeginCapture_v2_ptsz(CUstream stream, CUstreamCaptureMode mode) {
  runtime::use_per_thread_streams();
  return cuStreamBeginCapture(stream, mode);
}

decltype(cuStreamBeginCaptureToGraph) cuStreamBeginCaptureToGraph_ptsz;
CUresult cuStreamBeginCaptureToGraph_ptsz(CUstream stream, CUgraph graph,
                                          const CUgraphNode* dependencies,
                                          const CUgraphEdgeData* edges, size_t count,
                                          CUstreamCaptureMode mode) {
  runtime::use_per_thread_streams();
  return cuStreamBeginCaptureToGraph(stream, graph, dependencies, edges, count, mode);
}

CUresult cuStreamEndCapture(CUstream handle, CUgraph* graph) {
  return with_context([&] {
    Stream& stream = find_stream(handle);
    set_if_wanted(graph, nullptr);
    require(stream.capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    const Capture capture = *stream.capture;
    if (capture.streams.front() != &stream)
      break_capture(*stream.capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
    require(capture.mode == CU_STREAM_CAPTURE_MODE_RELAXED || capture.thread == pthread_self(),
            CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD);
    const bool is_whole = !capture.is_broken && is_joined(capture);
    end(stream, is_whole);
    check_unbroken(capture);
    require(is_whole, CUDA_ERROR_STREAM_CAPTURE_UNJOINED);
    set_if_wanted(graph, capture.graph);
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return with_context([&] { at(status) = status_of(find_stream(stream)); });
}

CUresult cuStreamGetCaptureInfo(CUstream handle, CUstreamCaptureStatus* status, cuuint64_t* id,
                                CUgraph* graph, const CUgraphNode** dependencies,
                                const CUgraphEdgeData** edges, size_t* count) {
  return with_context([&] {
    Stream& stream = find_stream(handle);
    at(status) = status_of(stream);
    if (*status != CU_STREAM_CAPTURE_STATUS_ACTIVE) return;
    stream.frontier_edges.resize(stream.frontier.size());
    set_if_wanted(id, stream.capture->id);
    set_if_wanted(graph, stream.capture->graph);
    set_if_wanted(dependencies, stream.frontier.data());
    set_if_wanted(edges, stream.frontier_edges.data());
    set_if_wanted(count, stream.frontier.size());
  });
}

CUresult cuStreamUpdateCaptureDependencies(CUstream handle, CUgraphNode* dependencies,
                                           const CUgraphEdgeData* edges, size_t count,
                                           unsigned flags) {
  return with_context([&] {
    Stream& stream = find_stream(handle);
    require(stream.capture != nullptr, CUDA_ERROR_ILLEGAL_STATE);
    require(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES);
    check_plain_edges(edges, count);
    Frontier frontier = flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES ? Frontier() : stream.frontier;
    extend(frontier, array_at(dependencies, count));
    stream.frontier = frontier;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return at_any_time([&] { std::swap(at(mode), thread_mode); });
}

}  // extern "C"

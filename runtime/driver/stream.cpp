#include "driver/stream.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <ctime>

#include "driver/context.hpp"

namespace workbench::driver {
namespace {

std::atomic<bool> is_null_per_thread = false;

template <typename T>
T& create(unsigned flags) {
  auto& object = *new T;
  object.owner = current_context();
  object.flags = flags;
  return object;
}

void check_finished(CUevent handle) {
  const Event& event = find<Event>(handle);
  if (const auto capture = event.capture.lock()) break_capture(*capture, CUDA_ERROR_CAPTURED_EVENT);
}

void warn_of_times_once() {
  static bool has_warned = false;
  if (!std::exchange(has_warned, true))
    std::fputs("workbench: event times mean nothing on the emulator\n", stderr);
}

}  // namespace

Stream& find_stream(CUstream handle) {
  if (handle == nullptr) handle = is_null_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (handle == CU_STREAM_LEGACY) return lasting<Stream>();
  if (handle != CU_STREAM_PER_THREAD) return find<Stream>(handle);
  thread_local auto* const own = new Stream;
  return *own;
}

bool is_legacy(const Stream& stream) { return &stream == &lasting<Stream>(); }

void stamp(Event& event) {
  timespec now = {};
  clock_gettime(CLOCK_MONOTONIC, &now);
  event.time_ns = now.tv_sec * 1'000'000'000 + now.tv_nsec;
  event.is_captured = false;
  event.capture.reset();
}

void record_event(CUevent handle, CUstream stream_handle) {
  Event& event = find<Event>(handle);
  const Stream& stream = find_stream(stream_handle);
  if (!stream.capture) {
    forbid_capture_of(stream);
    return stamp(event);
  }
  event.is_captured = true;
  event.capture = stream.capture;
  event.frontier = stream.frontier;
}

}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

void runtime::use_per_thread_streams() { is_null_per_thread = true; }

extern "C" {

CUresult cuStreamCreateWithPriority(CUstream* handle, unsigned flags, int priority) {
  return with_context([&] {
    require(handle != nullptr && flags <= CU_STREAM_NON_BLOCKING);
    auto& stream = create<Stream>(flags);
    set_attribute(stream.attributes, CU_LAUNCH_ATTRIBUTE_PRIORITY,
                  {.priority = std::clamp(priority, greatest_priority, least_priority)});
    *handle = handle_of(stream);
  });
}

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return cuStreamCreateWithPriority(stream, flags, least_priority);
}

CUresult cuStreamDestroy(CUstream stream) {
  return with_context([&] { delete &find<Stream>(stream); });
}

CUresult cuStreamGetPriority(CUstream stream, int* priority) {
  return with_context([&] {
    at(priority) =
        get_attribute(find_stream(stream).attributes, CU_LAUNCH_ATTRIBUTE_PRIORITY).priority;
  });
}

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return with_context([&] { at(flags) = find_stream(stream).flags; });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return with_context([&] { at(id) = find_stream(stream).id; });
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice* device) {
  return with_context([&] {
    find_stream(stream);
    at(device) = 0;
  });
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext* context) {
  return with_device([&] {
    CUcontext owner = find_stream(stream).owner;
    at(context) = owner != nullptr ? owner : current_context();
  });
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext* context, CUgreenCtx* green_context) {
  set_if_wanted(green_context, nullptr);
  return cuStreamGetCtx(stream, context);
}

CUresult cuStreamGetAttribute(CUstream stream, CUstreamAttrID id, CUstreamAttrValue* value) {
  return with_context([&] { at(value) = get_attribute(find_stream(stream).attributes, id); });
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID id, const CUstreamAttrValue* value) {
  return with_context([&] { set_attribute(find_stream(stream).attributes, id, at(value)); });
}

CUresult cuStreamCopyAttributes(CUstream target, CUstream source) {
  return with_context([&] { find_stream(target).attributes = find_stream(source).attributes; });
}

CUresult cuStreamQuery(CUstream stream) {
  return with_context([&] { forbid_capture_of(find_stream(stream)); });
}

CUresult cuStreamSynchronize(CUstream stream) { return cuStreamQuery(stream); }

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void* data,
                             unsigned flags) {
  return with_context([&] {
    require(callback != nullptr && flags == 0);
    forbid_capture_of(find_stream(stream));
    auto call = [&] { callback(stream, CUDA_SUCCESS, data); };
    call_unlocked([](void* closure) { (*static_cast<decltype(call)*>(closure))(); }, &call);
  });
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return with_context([&] {
    require(flags <= CU_EVENT_WAIT_EXTERNAL);
    if (flags == CU_EVENT_WAIT_EXTERNAL)
      submit(stream, make_work(node_params(CU_GRAPH_NODE_TYPE_WAIT_EVENT, event)));
    else
      join_capture(find_stream(stream), find<Event>(event));
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return with_context([&] {
    require(event != nullptr && flags < 2 * CU_EVENT_INTERPROCESS);
    *event = handle_of(create<Event>(flags));
  });
}

CUresult cuEventDestroy(CUevent event) {
  return with_context([&] { delete &find<Event>(event); });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return with_context([&] {
    require(flags <= CU_EVENT_RECORD_EXTERNAL);
    if (flags == CU_EVENT_RECORD_EXTERNAL)
      submit(stream, make_work(node_params(CU_GRAPH_NODE_TYPE_EVENT_RECORD, event)));
    else
      record_event(event, stream);
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return cuEventRecordWithFlags(event, stream, CU_EVENT_RECORD_DEFAULT);
}

CUresult cuEventQuery(CUevent event) {
  return with_context([&] { check_finished(event); });
}

CUresult cuEventSynchronize(CUevent event) { return cuEventQuery(event); }

CUresult cuEventElapsedTime(float* time_ms, CUevent start, CUevent end) {
  return with_context([&] {
    const auto time_ns = [](CUevent handle) {
      check_finished(handle);
      const Event& event = find<Event>(handle);
      require(!event.is_captured);
      require(event.time_ns && (event.flags & CU_EVENT_DISABLE_TIMING) == 0,
              CUDA_ERROR_INVALID_HANDLE);
      return *event.time_ns;
    };
    // Programs divide by it.
    at(time_ms) = std::max<s64>(time_ns(end) - time_ns(start), 1000) * 1e-6F;
    warn_of_times_once();
  });
}

}  // extern "C"

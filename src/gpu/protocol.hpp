#pragma once

#include "base/files.hpp"
#include "base/message.hpp"
#include "device/device.hpp"

// What passes between us and the GPU's worker. Both are the same binary, so values go as they lie
// in memory.
namespace workbench::gpu {

// The worker first sends two replies unasked: the device's Info, and, once it has a context, the
// free bytes.
enum class Request : u8 {
  load,      // serial, whether shareable, cubin or nothing, entry -> KernelId if it has the cubin
  unload,    // KernelId
  allocate,  // size, Guard, label -> Buffer
  place,     // Buffer, label
  variable,  // KernelId, name -> Buffer, if it has one
  write,     // Buffer, offset in the staging area. It has no reply: the next one tells of a fault
  read,      // Buffer -> its content, at the start of the staging area
  run,       // launches
  time,      // batches, order, Conditions -> times
  reset,
  wait,  // for the writes to leave the staging area, as they have after any reply
};

// The start of a reply. The last two go on with a Fault's kind, cause and reason.
enum class Status : u8 {
  ok,
  fault,  // the worker has reset itself
  fatal,  // it must be replaced
};

// Memory that both processes map. Buffers pass through it, a piece at a time.
class Staging {
 public:
  static constexpr int worker_descriptor = 4;
  static constexpr u64 size = u64{4} << 20;

  static Descriptor create_file();
  explicit Staging(Descriptor file);
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  int descriptor() const { return file_.get(); }
  u8* data() const { return data_; }

 private:
  Descriptor file_;
  u8* data_;
};

}  // namespace workbench::gpu

namespace workbench::device {

void fields(auto& message, Launch& value) {
  message(value.kernel, value.grid, value.block, value.shared_bytes, value.parameters,
          value.cluster, value.is_cooperative);
}
void fields(auto& message, Batch& value) { message(value.workload, value.repeats); }
void fields(auto& message, Conditions& value) { message(value.cold, value.changed_inputs); }
void fields(auto& message, Info& value) {
  message(value.kind, value.name, value.arch, value.uuid, value.driver, value.cuda_major,
          value.multiprocessors, value.sm_clock_mhz, value.memory_clock_mhz, value.l2_bytes);
}

}  // namespace workbench::device

#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "cubin/cubin.hpp"
#include "device/content.hpp"

namespace workbench::device {

struct Dim3 {
  u32 x = 1, y = 1, z = 1;

  u64 count() const { return u64{x} * y * z; }
  bool operator==(const Dim3&) const = default;
};

struct Info {
  std::string kind;          // "gpu" or "emu"
  std::string name;          // "NVIDIA H200"
  std::optional<Arch> arch;  // none for the emulator, which has several
  std::string uuid, driver;
  u32 cuda_major = 0;  // the newest CUDA that the driver serves
  u32 multiprocessors = 0;
  u32 sm_clock_mhz = 0, memory_clock_mhz = 0;
  u64 l2_bytes = 0;
  u64 free_bytes = 0;  // when it was opened
};

// Both stay valid until `reset` or a Fault.
enum class KernelId : u32 {};
struct Buffer {
  u64 address = 0;  // as a kernel sees it
  u64 size = 0;
};

enum class Guard {
  checked,  // an access just outside it is a Fault
  plain,    // an ordinary allocation, for timing
};

struct Launch {
  KernelId kernel{};
  Dim3 grid, block;
  u32 shared_bytes = 0;
  Bytes parameters;             // packed at the offsets that the cubin gives
  std::optional<Dim3> cluster;  // for a kernel whose cubin fixes none
  bool is_cooperative = false;  // all its blocks must run at once, for grid.sync()
};

// An instruction, and a thread that executed it.
struct Site {
  std::string instruction;
  u32 offset = 0;             // in the kernel's code
  std::optional<u64> thread;  // block after block, each counting x first, then y, then z
  std::string kernel;
};

// The card or its driver failed, whatever the kernel. It is no Fault, so no verdict follows from
// it.
struct Breakdown : Error {
  explicit Breakdown(std::string_view what)
      : Error("GPU", what, "check it with nvidia-smi, or use --device emu") {}
};

// A kernel did not run to a good end. The device is reset, and ready for the next.
struct Fault : std::runtime_error {
  enum class Kind {
    crash,        // out of bounds, misaligned, illegal instruction, trap
    timeout,      // no end in time, or a deadlock
    hazard,       // it executed something whose result is not defined, such as a race
    unsupported,  // this device cannot run it, which says nothing of the kernel
    refused,      // the launch does not fit: too many threads, or too much memory
    machine,      // only within the GPU's layer, which passes it on as a Breakdown
  };
  enum class Cause {
    unknown,
    out_of_bounds,
    use_after_free,
    beyond_shared_memory,  // out of bounds there, as it also is in a block that is too large
    misaligned,
    uninitialised,
    uninitialised_shared_memory,  // which is also how a lost barrier can show
    race,
    bad_mask,
    scoreboard,
    stall,
    illegal_instruction,
    trap,
    assertion,
    deadlock,
  };

  Fault(Kind fault_kind, const std::string& reason, Cause fault_cause = Cause::unknown)
      : std::runtime_error(reason), kind(fault_kind), cause(fault_cause) {}

  Kind kind;
  Cause cause;
  bool is_far_from_buffers = false;  // of an access out of bounds: no index that is a little off
  bool is_of_stack = false;          // likewise: it is deeper than a thread may go
  std::optional<Site> site;
  std::optional<Site> other;  // the other access of a race, or where a never-written value arose
};

// What a device noticed in a run, and went on after. Each is the first of its kind.
struct Remarks {
  std::optional<Fault> hazard;    // a missing wait, or a stall that is too short
  std::optional<Fault> conflict;  // a race in global memory
  // Races, unless the source has what machine code keeps no trace of: a __syncwarp between two
  // lanes, or a volatile flag in shared memory between two warps.
  std::optional<Fault> between_lanes, between_warps;
  std::optional<Fault> padding;  // never-written bytes that were stored, and lie as a struct's do
  // Where a whole program is to go on: what would otherwise have ended the launch.
  bool goes_on = false;
  std::optional<Fault> shared_race, unwritten_store, unwritten_branch;
  // And three races that a kernel checked by itself is forgiven: a plain load beside an atomic
  // minimum, maximum or bit operation; volatile stores of different values; and in shared memory, a
  // load beside another warp's store that happened to change nothing.
  std::optional<Fault> peek, volatile_stores, idle_store;
  // How much of global memory was searched for races.
  enum class Search { none, partial, complete } search = Search::none;
};

// One launch, or several that belong together, timed as a unit.
using Workload = std::vector<Launch>;

struct Batch {
  Workload workload;
  u32 repeats = 1;
};

struct Conditions {
  bool cold = false;                   // a batch starts with none of its data in the L2 cache
  std::vector<Buffer> changed_inputs;  // every repeat works on a fresh copy of these
};

// Times batches on the device itself, so that none of the host's delays is counted.
class Stopwatch {
 public:
  virtual ~Stopwatch() = default;
  // Places the batches anew in the device's memory, then runs those that `order` indexes. Gives,
  // for each run, the microseconds that one repeat took.
  virtual std::vector<double> time_us(const std::vector<Batch>& batches,
                                      const std::vector<u32>& order, const Conditions& conditions,
                                      double timeout_s) = 0;
};

// The GPU or the emulator. One thread uses it at a time. Any call may throw Fault, or Interrupted.
class Device {
 public:
  virtual ~Device() = default;

  virtual const Info& info() = 0;
  // Why code for that architecture cannot run here, or nothing if it can.
  virtual std::optional<std::string> cannot_run(Arch arch) = 0;

  // Each call loads a copy of its own, with fresh module globals.
  virtual KernelId load(const cubin::Cubin& cubin, const cubin::Kernel& kernel) = 0;
  // Frees one kernel. False on a device that frees kernels only in `reset`.
  virtual bool unload(KernelId) { return false; }
  // Aligned to 256 bytes. `label`, such as "argument 1", names it in a Fault.
  virtual Buffer allocate(u64 size, Guard guard, std::string_view label) = 0;
  // The same at a given address, with no guard. Where that cannot be had, the Fault is `refused`.
  virtual Buffer allocate_at(Buffer place, std::string_view label) = 0;
  // One of the __device__ or __constant__ variables of that copy of a kernel, to write and read.
  virtual std::optional<Buffer> find_variable(KernelId kernel, std::string_view name) = 0;
  // These take an allocation, or any part of one.
  virtual void write(Buffer buffer, ByteSpan content) = 0;
  virtual Bytes read(Buffer buffer) = 0;
  // These take a whole allocation. `first_change` gives the offset of the first byte that differs
  // from the content that it was filled with. `take` reads what `fill_to_take` filled, which must
  // then be filled again.
  virtual void fill(Buffer buffer, const Content& content);
  virtual void fill_to_take(Buffer buffer, const Content& content) { fill(buffer, content); }
  virtual std::optional<u64> first_change(Buffer buffer, const Content& content);
  virtual Bytes take(Buffer buffer) { return read(buffer); }
  // No more of its bytes than this have been read by a kernel since it was filled.
  virtual u64 most_touched(Buffer buffer) { return buffer.size; }
  // Runs the launches one after another, and waits for the last.
  virtual void run(std::span<const Launch> launches, double timeout_s) = 0;
  // The same with every check that the device has. Nothing may write to `inputs`, so their reads
  // need no watching. The remarks up to a Fault are kept.
  virtual void run_watched(std::span<const Launch> launches, double timeout_s,
                           std::span<const Buffer> /*inputs*/, Remarks& /*remarks*/) {
    run(launches, timeout_s);
  }
  // Frees every kernel and buffer.
  virtual void reset() = 0;

  // Null for a device whose times would mean nothing.
  virtual Stopwatch* stopwatch() = 0;
};

// `entry` is the mangled name.
KernelId load_by_name(Device& device, ByteSpan image, std::string_view entry);

}  // namespace workbench::device

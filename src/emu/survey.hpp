#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "device/device.hpp"

namespace workbench::device {
class GlobalMemory;
}

// A survey runs a kernel on buffers that have no end, to see what it touches. It is lenient: shared
// memory that was never written reads as 0.
namespace workbench::emu {

// The bytes of a buffer that were touched, as sorted runs with gaps between them.
struct Runs {
  struct Run {
    u64 begin = 0, end = 0;
    bool operator==(const Run&) const = default;
  };
  std::vector<Run> runs;
  u64 bytes = 0;

  u64 end() const { return runs.empty() ? 0 : runs.back().end; }
  u64 longest_gap() const;  // the one before the first run too
  bool overlaps(const Runs& other) const;
  bool operator==(const Runs&) const = default;
};

struct Footprint {
  Runs touched;                   // in any way
  Runs read;                      // by loads
  Runs stored;                    // by stores
  Runs updated;                   // by atomics
  bool reads_old_values = false;  // which it had not itself stored
  bool reads_own_values = false;

  bool operator==(const Footprint&) const = default;
};

struct Survey {
  std::vector<Footprint> buffers;      // up to the fault, if there is one
  std::optional<device::Fault> fault;  // a timeout at the limit of instructions
  // The first two threads that touch the same global bytes, one changing them, with nothing to
  // order them. A load whose value has no effect is excused.
  std::optional<device::Fault> conflict;
  bool is_free_of_conflicts = false;  // all its accesses were searched for one
  bool is_starved = false;  // it read shared memory that its block never wrote, early or late
  u32 shared_bytes = 0;     // the dynamic shared memory that it reached
  u64 instructions = 0;
  std::vector<u8> executed;            // 1 for each instruction that was
  std::optional<device::Site> writer;  // the last store to the byte that was asked about
};

struct SurveyedBuffer {
  std::string label;
  bool may_be_written = true;  // only the reads of these are held against other threads' stores
  // Gives the content from `offset` on. It may throw a Fault.
  std::function<void(u64 offset, std::span<u8> bytes)> fill;
};

struct SurveyOptions {
  struct Byte {
    std::size_t buffer = 0;
    u64 offset = 0;
  };

  std::optional<device::Dim3> only_block;
  u64 most_instructions = 0;
  bool finds_races = false;     // in shared memory, as faults
  bool is_shared_open = false;  // it gets all the dynamic shared memory that it wants
  std::optional<Byte> find_writer;
  // A race between the lanes of a warp, or in shared memory, is a conflict like any other.
  bool weighs_lanes = false;
};

struct LoadedKernel;
class Watch;

// Any thread may survey with it.
class Surveyor {
 public:
  // Throws a Fault where the emulator cannot take the kernel.
  Surveyor(const cubin::Cubin& cubin, const cubin::Kernel& kernel);
  ~Surveyor();

  static u64 address_of(std::size_t buffer);
  Survey survey(device::Launch launch, std::span<const SurveyedBuffer> buffers,
                const SurveyOptions& options) const;

  // The share of the kernel's instructions, without its padding, that are marked.
  double coverage(const std::vector<u8>& executed) const;
  bool has_barrier() const;

 private:
  // False where the shadow grew too large.
  bool run(const device::Launch& launch, const SurveyOptions& options, Watch& watch,
           Survey& survey) const;
  Survey survey_once(const device::Launch& launch, std::span<const SurveyedBuffer> buffers,
                     const SurveyOptions& options) const;

  std::unique_ptr<device::GlobalMemory> variables_;  // as they start
  std::unique_ptr<LoadedKernel> kernel_;
};

}  // namespace workbench::emu

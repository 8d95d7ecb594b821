#pragma once

#include <deque>
#include <map>

#include "device/global_memory.hpp"
#include "exec/protocol.hpp"
#include "exec/storage.hpp"
#include "verify/observation.hpp"

namespace workbench::exec {

// A request that CUDA answers with an error. Some are findings too.
struct Refusal {
  Status status;
  std::optional<verify::Failure> failure = std::nullopt;
};

// The device memory of one emulated process. Its functions throw a Refusal.
class ProcessMemory {
 public:
  // Where an allocation came from and went.
  struct History {
    std::string label;
    Call made;
    std::optional<Call> freed;
  };

  explicit ProcessMemory(MemoryFile& file) : file_(file) {}
  ProcessMemory(const ProcessMemory&) = delete;
  ProcessMemory& operator=(const ProcessMemory&) = delete;

  device::GlobalMemory& global() { return global_; }

  Allocation allocate(const Call& call, MemoryKind kind, u64 size, u64 registered_address);
  // Zeros, which the program cannot free.
  Allocation allocate_variable(std::string label, u64 size, bool is_managed);
  void release(const Call& call, MemoryKind kind, u64 address);
  void release_all(const Call& call);

  std::optional<Allocation> describe(u64 address) const;
  std::vector<device::Buffer> allocations() const;
  bool is_shared_with_host() const;  // any of it
  // Of those that a finding's reason names.
  std::vector<History> histories_in(std::string_view reason) const;

  struct Range {
    std::span<u8> bytes;
    std::span<u8> written;  // as in device::GlobalMemory; empty where all of it counts as written
    MemoryKind kind = MemoryKind::device;
  };
  // `verb` is "reads" or "writes".
  Range reach(const Call& call, u64 address, u64 size, std::string_view verb);
  void mark_written(u64 address, u64 size);
  void copy_marks(const Range& from, u64 to);

 private:
  struct Entry {
    Allocation place;
    History history;
    Storage bytes, written;
    bool is_variable = false;
  };

  u64 next_address(u64 size);
  Entry& add(Allocation place, History history);
  void retire(const Call& call, u64 address);

  device::GlobalMemory global_{true};
  MemoryFile& file_;
  std::map<u64, Entry> entries_;
  std::deque<u64> freed_;  // the latest, which are remembered
  u64 count_ = 0, next_ = arena_start;
};

}  // namespace workbench::exec

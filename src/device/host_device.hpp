#pragma once

#include "device/device.hpp"
#include "device/global_memory.hpp"

namespace workbench::device {

// A device that runs on the CPU, with its global memory in ours.
class HostDevice : public Device {
 public:
  Buffer allocate(u64 size, Guard, std::string_view label) override;
  Buffer allocate_at(Buffer place, std::string_view label) override;
  void write(Buffer buffer, ByteSpan content) override;
  Bytes read(Buffer buffer) override;
  void fill(Buffer buffer, const Content& content) override;
  std::optional<u64> first_change(Buffer buffer, const Content& content) override;
  void fill_to_take(Buffer buffer, const Content& content) override;
  Bytes take(Buffer buffer) override;
  u64 most_touched(Buffer buffer) override;
  Stopwatch* stopwatch() override { return nullptr; }

 protected:
  template <typename Body>
  std::invoke_result_t<Body> resetting_on_fault(Body body) {
    try {
      return body();
    } catch (const Fault&) {
      reset();
      throw;
    }
  }

  void mark_as_inputs(std::span<const Buffer> inputs);

  GlobalMemory memory_;

 private:
  GlobalMemory::Allocation& allocation_of(Buffer buffer) {
    return *memory_.candidate_for(buffer.address);
  }
  PagedBuffer* paged_at(Buffer buffer) { return allocation_of(buffer).paged.get(); }
  u8* bytes_at(u64 address, u64 size);
};

}  // namespace workbench::device

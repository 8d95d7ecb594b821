#pragma once

#include "base/files.hpp"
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

template <typename T>
concept Plain = std::is_trivially_copyable_v<T>;

// Each of these lists a struct's fields once, for both writing and reading.
void fields(auto& message, device::Launch& value) {
  message(value.kernel, value.grid, value.block, value.shared_bytes, value.parameters,
          value.cluster, value.is_cooperative);
}
void fields(auto& message, device::Batch& value) { message(value.workload, value.repeats); }
void fields(auto& message, device::Conditions& value) { message(value.cold, value.changed_inputs); }
void fields(auto& message, device::Info& value) {
  message(value.kind, value.name, value.arch, value.uuid, value.driver, value.cuda_major,
          value.multiprocessors, value.sm_clock_mhz, value.memory_clock_mhz, value.l2_bytes);
}

struct MessageWriter {
  Bytes bytes;

  template <typename... Values>
  void operator()(const Values&... values) {
    (put(values), ...);
  }

 private:
  template <typename T>
  void put(const T& value) {
    if constexpr (requires { value.data(); }) {
      put(u64{value.size()});
      if constexpr (sizeof(value[0]) == 1)
        bytes.insert(bytes.end(), value.begin(), value.end());
      else
        for (const auto& item : value) put(item);
    } else if constexpr (Plain<T>) {
      append_value(bytes, value);
    } else {
      fields(*this, const_cast<T&>(value));
    }
  }
};

template <typename... Values>
Bytes pack(const Values&... values) {
  MessageWriter writer;
  writer(values...);
  return std::move(writer.bytes);
}

class MessageReader {
 public:
  explicit MessageReader(Bytes bytes) : bytes_(std::move(bytes)) {}

  template <typename... Values>
  void operator()(Values&... values) {
    ((values = take<Values>()), ...);
  }

  template <typename T>
  T take() {
    T value{};
    if constexpr (requires { value.data(); }) {
      const u64 count = take<u64>();
      if constexpr (sizeof(value[0]) == 1) {
        const ByteSpan raw = next(count);
        value.assign(raw.begin(), raw.end());
      } else {
        for (u64 i = 0; i < count; ++i) value.push_back(take<typename T::value_type>());
      }
    } else if constexpr (Plain<T>) {
      std::memcpy(&value, next(sizeof value).data(), sizeof value);
    } else {
      fields(*this, value);
    }
    return value;
  }

 private:
  ByteSpan next(u64 count) {
    const ByteSpan raw = ByteReader{"a message of the GPU's worker", bytes_}.slice(at_, count);
    at_ += count;
    return raw;
  }

  Bytes bytes_;
  u64 at_ = 0;
};

}  // namespace workbench::gpu

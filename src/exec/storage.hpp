#pragma once

#include <memory>

#include "base/files.hpp"

// The host memory behind a process's allocations. What cannot be had is null.
namespace workbench::exec {

struct ReleaseStorage {
  u64 size = 0;  // 0 for memory from calloc
  bool is_of_file = false;
  void operator()(u8* bytes) const;
};
using Storage = std::unique_ptr<u8, ReleaseStorage>;

// Takes memory only as it is touched.
Storage make_zeros(u64 size);

// Memory that the user's process maps too. It starts with the staging area.
class MemoryFile {
 public:
  explicit MemoryFile(u64 staging_bytes);

  // Another process can open it by this path.
  std::string path() const;
  std::span<u8> staging() const { return {staging_.get(), staging_.get_deleter().size}; }

  u64 end() const { return end_; }
  // Zeros at what was the end.
  Storage append(u64 size);

 private:
  Descriptor file_;
  u64 end_ = 0;
  Storage staging_;
};

}  // namespace workbench::exec

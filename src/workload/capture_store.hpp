#pragma once

#include <atomic>

#include "base/files.hpp"

namespace workbench::workload {

// The memory in a capture: compressed, and stored once by content. docs/capture.md has the format.
class CaptureStore {
 public:
  explicit CaptureStore(const fs::path& capture, u64 most_bytes = 0)
      : capture_(capture), most_bytes_(most_bytes) {}

  // Gives the name under which `get` finds it. Throws an Error where the capture would pass its
  // limit, or leave the disk nearly full. Any thread may call these.
  std::string put(ByteSpan content);
  // The same for code, which stays a plain file. Gives its path within the capture.
  std::string put_code(ByteSpan content, std::string_view extension);
  // Throws an Error that names the file where it is missing or damaged.
  Bytes get(std::string_view name, u64 size) const;

  u64 written_bytes() const { return written_bytes_; }

  static bool is_name(std::string_view text);

 private:
  fs::path path_of(std::string_view name) const;
  void write(const fs::path& path, ByteSpan content);
  std::string put_piece(ByteSpan piece);
  void get_piece(std::string_view name, std::span<u8> piece) const;

  fs::path capture_;
  u64 most_bytes_;
  std::atomic<u64> written_bytes_ = 0;
};

}  // namespace workbench::workload

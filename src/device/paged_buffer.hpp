#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>

#include "device/content.hpp"

namespace workbench::device {

// A large allocation. Each piece of it gets its content, and takes memory, when it is first
// touched.
class PagedBuffer {
 public:
  explicit PagedBuffer(u64 size);
  PagedBuffer(const PagedBuffer&) = delete;
  PagedBuffer& operator=(const PagedBuffer&) = delete;
  ~PagedBuffer();

  u64 size() const { return size_; }

  // Makes the bytes of [begin, end) ready, and gives the start of the buffer. Any thread may call
  // it.
  u8* reach(u64 begin, u64 end) {
    for (u64 piece = begin / piece_bytes; piece * piece_bytes < end; ++piece)
      if (!is_ready_[piece].load(std::memory_order_acquire)) fetch(piece);
    return bytes_;
  }
  // The same for lanes that lie somewhere in that range. Null where that could make much in vain.
  u8* reach_if_cheap(u64 begin, u64 end) {
    if (missing_.load(std::memory_order_acquire) == 0) return bytes_;
    return end - begin <= piece_bytes ? reach(begin, end) : nullptr;
  }
  // Summed over the threads. It is not the kernel's time.
  double fetching_s() const { return fetching_s_; }

  // As in device::Device.
  void fill(const Content& content);
  std::optional<u64> first_change() const;
  u64 most_touched() const { return std::min(size_, (is_ready_.size() - missing_) * piece_bytes); }

 private:
  static constexpr u64 piece_bytes = Content::piece_bytes;

  std::span<u8> bytes_of_piece(u64 piece) const;
  bool has_changed(u64 piece) const;
  void fetch(u64 piece);
  void drop(u64 piece);

  u64 size_;
  u8* bytes_;
  Content content_;  // empty for zeros
  std::vector<std::atomic<bool>> is_ready_;
  std::vector<u64> hashes_;  // of each piece as it was fetched
  std::atomic<u64> missing_;
  std::atomic<double> fetching_s_ = 0;
  std::array<std::mutex, 64> locks_;
};

}  // namespace workbench::device

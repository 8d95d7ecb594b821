#pragma once

#include <functional>
#include <memory>

#include "base/bytes.hpp"

namespace workbench::device {

// What a buffer is filled with. A large one need not be in memory: any piece of it can be made when
// it is wanted. Copies share it, and any thread may use it.
class Content {
 public:
  static constexpr u64 piece_bytes = 64 << 10;
  // Up to this size, a buffer is simply kept whole.
  static constexpr u64 small_bytes = 16 << 20;

  // Makes one piece, which starts at that offset. Only the last is shorter than `piece_bytes`.
  using Maker = std::function<void(u64 offset, std::span<u8> piece)>;

  Content(Bytes bytes = {}) : Content(std::make_shared<const Bytes>(std::move(bytes))) {}
  explicit Content(std::shared_ptr<const Bytes> bytes);
  Content(u64 size, Maker maker);

  u64 size() const { return size_; }
  // Null unless it is in memory.
  const Bytes* stored() const { return stored_.get(); }
  // Copies a part, on all cores. What lies beyond the end is 0.
  void copy(u64 offset, std::span<u8> target) const;
  Bytes whole() const;

  // Whether the two are copies of one.
  bool is_copy_of(const Content& other) const {
    return stored_ == other.stored_ && maker_ == other.maker_;
  }

 private:
  u64 size_;
  std::shared_ptr<const Bytes> stored_;
  std::shared_ptr<const Maker> maker_;
};

// Bytes that `make` supplies a part at a time, so that Ctrl-C need not wait for them all.
Bytes gather(u64 size, const std::function<void(u64 offset, std::span<u8> part)>& make);

}  // namespace workbench::device

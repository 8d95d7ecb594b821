#include "device/paged_buffer.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/hash.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"

namespace workbench::device {

PagedBuffer::PagedBuffer(u64 size)
    : size_(size),
      bytes_(static_cast<u8*>(mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))),
      is_ready_((size + piece_bytes - 1) / piece_bytes),
      hashes_(is_ready_.size()),
      missing_(is_ready_.size()) {
  if (bytes_ == MAP_FAILED) throw std::bad_alloc();
}

PagedBuffer::~PagedBuffer() { munmap(bytes_, size_); }

std::span<u8> PagedBuffer::bytes_of_piece(u64 piece) const {
  return {bytes_ + piece * piece_bytes, std::min(piece_bytes, size_ - piece * piece_bytes)};
}

bool PagedBuffer::has_changed(u64 piece) const {
  return is_ready_[piece] && hash_u64(bytes_of_piece(piece)) != hashes_[piece];
}

void PagedBuffer::fetch(u64 piece) {
  const double start_s = now_s();
  const std::lock_guard lock(locks_[piece % locks_.size()]);
  if (is_ready_[piece]) return;
  content_.copy(piece * piece_bytes, bytes_of_piece(piece));
  hashes_[piece] = hash_u64(bytes_of_piece(piece));
  is_ready_[piece] = true;
  // Huge pages are several times as quick to get, but wasteful unless much of the buffer is used.
  if (--missing_ == is_ready_.size() - is_ready_.size() / 8) madvise(bytes_, size_, MADV_HUGEPAGE);
  fetching_s_ += now_s() - start_s;
}

void PagedBuffer::drop(u64 piece) {
  if (is_ready_[piece].exchange(false)) ++missing_;
}

void PagedBuffer::fill(const Content& content) {
  const bool is_same = content.is_copy_of(content_);
  content_ = content;
  parallel_for(is_ready_.size(), [&](std::size_t piece) {
    if (!is_same || has_changed(piece)) drop(piece);
  });
}

std::optional<u64> PagedBuffer::first_change() const {
  for (u64 piece = 0; piece < is_ready_.size(); ++piece) {
    throw_if_interrupted();
    if (!has_changed(piece)) continue;
    const ByteSpan now = bytes_of_piece(piece);
    Bytes before(now.size());
    content_.copy(piece * piece_bytes, before);
    return piece * piece_bytes + (std::ranges::mismatch(now, before).in1 - now.begin());
  }
  return std::nullopt;
}

}  // namespace workbench::device

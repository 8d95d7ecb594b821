#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>

#include "base/bytes.hpp"

// The latest accesses to each byte of shared and global memory.
namespace workbench::device {

// The threads with which an atomic or volatile access cannot race, if theirs is one too.
enum class Scope : u8 { none, block, device };

struct Access {
  enum Kind : u8 {
    nothing,
    read,
    write,
    idle_write,  // it changed nothing, so it cannot matter to a read
    // Several threads store one value, and each may read it back. They are of one warp, of one
    // cluster, or of more.
    warp_repeated_write,
    repeated_write,
    widely_repeated_write,
    // Reading a location that others update is a known way to skip an atomic, or to prepare a
    // compare-and-swap. Only where the atomics accumulate is it surely a fault.
    accumulation,
    update,
  };

  u32 time = 0;
  u32 cluster = 0;
  u16 thread = 0;  // within its cluster, as 32 times its warp's agent plus its lane
  u16 agent = 0;   // that warp, or the stream that acted for it
  u32 step : 23 = 0;
  u32 kind : 4 = nothing;
  u32 scope : 2 = 0;
  // Above 0 where consecutive lanes touched consecutive elements of 2^(spread - 1) bytes.
  u32 spread : 3 = 0;

  // What is left of it for the 2^shift bytes from `offset` on.
  Access part(u32 offset, u32 shift) const {
    Access piece = *this;
    if (spread != 0) piece.thread += offset >> (spread - 1);
    if (spread > shift) piece.spread = 0;
    return piece;
  }
};

// What is done to the bytes of an access.
struct Touch {
  u64 address;
  u32 size;
  Access::Kind kind = Access::read;
  u32 element_bytes = 0;  // where that many belong to each lane, from the accessor's on
  bool observes = false;  // an atomic whose result is used
  // For a write: the bytes as they are and as they will be, and likewise their never-written bits.
  u8* before = nullptr;
  const u8 *after = nullptr, *unknown_before = nullptr, *unknown_after = nullptr;
};

// Of each, the latest, and an earlier one by another agent.
struct History {
  std::array<Access, 2> writes, reads;
};

// 64 bytes, in cells of one size. They are cut up only as finely as an access needs.
class Line {
 public:
  static constexpr u32 whole_shift = 6, bytes = 1 << whole_shift;

  u32 shift() const { return shift_; }
  History& cell(u32 offset) { return shift_ == whole_shift ? whole_ : parts_[offset >> shift_]; }
  void cut_to(u32 shift) {
    if (shift < shift_) cut(shift);
  }
  // Shared memory starts afresh with each cluster.
  void renew(u32 cluster) {
    if (cluster_ == cluster) return;
    cluster_ = cluster;
    shift_ = whole_shift;
    whole_ = {};
  }
  // The cells that it has room for.
  u32 capacity() const { return capacity_; }

 private:
  void cut(u32 shift);

  History whole_;
  std::unique_ptr<History[]> parts_;
  u32 cluster_ = 0;
  u8 shift_ = whole_shift, capacity_ = 0;
};

// That of global memory, for one launch. Its parts are made when they are first touched.
class GlobalShadow {
 public:
  static constexpr u64 page_bytes = 4096, book_bytes = 64 * page_bytes;

  // Most pages are written once, a whole line at a time, and not read. Until anything else happens,
  // each line keeps just that write.
  struct Page {
    std::array<Access, page_bytes / Line::bytes> only_writes;
    std::unique_ptr<std::array<Line, page_bytes / Line::bytes>> lines;
  };

  struct Book {
    std::array<std::unique_ptr<Page>, book_bytes / page_bytes> pages;
    std::array<std::atomic_flag, book_bytes / page_bytes> locks;
  };

  // Null once the shadow has grown as large as it may.
  Book* book(u64 number);
  // These need the page's lock.
  Page& page(Book& book, u64 address) {
    std::unique_ptr<Page>& page = book.pages[address % book_bytes / page_bytes];
    if (!page) make(page);
    return *page;
  }
  Line& line(Page& page, u64 address);

  void count_cells(u32 added) { used_bytes_ += added * sizeof(History); }
  // Some accesses could not be judged.
  void give_up() { used_bytes_ += most_bytes + 1; }
  bool is_full() const { return used_bytes_.load(std::memory_order_relaxed) > most_bytes; }

 private:
  static constexpr u64 most_bytes = 320 << 20;

  void make(std::unique_ptr<Page>& page);

  std::mutex mutex_;
  std::unordered_map<u64, std::unique_ptr<Book>> books_;
  std::atomic<u64> used_bytes_ = 0;
};

}  // namespace workbench::device

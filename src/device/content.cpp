#include "device/content.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "base/interrupt.hpp"
#include "base/parallel.hpp"

namespace workbench::device {

Content::Content(std::shared_ptr<const Bytes> bytes)
    : size_(bytes->size()), stored_(std::move(bytes)) {}

Content::Content(u64 size, Maker maker)
    : size_(size), maker_(std::make_shared<const Maker>(std::move(maker))) {
  if (size <= small_bytes) *this = whole();
}

void Content::copy(u64 offset, std::span<u8> target) const {
  const u64 count = offset < size_ ? std::min<u64>(target.size(), size_ - offset) : 0;
  std::ranges::fill(target.subspan(count), 0);
  if (count == 0) return;
  if (stored_) return void(std::memcpy(target.data(), stored_->data() + offset, count));
  const u64 first = offset / piece_bytes, last = (offset + count - 1) / piece_bytes;
  parallel_for(last - first + 1, [&](std::size_t i) {
    const u64 start = (first + i) * piece_bytes, end = std::min(start + piece_bytes, size_);
    const u64 from = std::max(start, offset), to = std::min(end, offset + count);
    if (from == start && to == end)
      return (*maker_)(start, target.subspan(start - offset, end - start));
    Bytes piece(end - start);
    (*maker_)(start, piece);
    std::memcpy(&target[from - offset], &piece[from - start], to - from);
  });
}

Bytes Content::whole() const {
  return gather(size_, [&](u64 offset, std::span<u8> part) { copy(offset, part); });
}

Bytes gather(u64 size, const std::function<void(u64, std::span<u8>)>& make) {
  constexpr u64 part_bytes = 8 << 20, huge_page_bytes = 2 << 20;
  constexpr int populate = 23;  // MADV_POPULATE_WRITE; a kernel before 5.14 refuses it, at no loss
  Bytes bytes;
  bytes.reserve(size);
  const bool is_large = size > Content::small_bytes;
  const u64 to_page = -reinterpret_cast<u64>(bytes.data()) % huge_page_bytes;
  u8* const pages = is_large ? bytes.data() + to_page : nullptr;
  if (is_large) madvise(pages, size - to_page, MADV_HUGEPAGE);
  for (u64 done = 0; done < size; done = bytes.size()) {
    throw_if_interrupted();
    // Getting the memory takes longer than filling it, so all cores do that.
    if (is_large && done + to_page + part_bytes <= size)
      parallel_for_pieces(part_bytes, huge_page_bytes, [&](u64 begin, u64 end) {
        madvise(pages + done + begin, end - begin, populate);
      });
    bytes.resize(std::min(size, done + part_bytes));
    make(done, std::span(bytes).subspan(done));
  }
  return bytes;
}

}  // namespace workbench::device

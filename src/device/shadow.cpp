#include "device/shadow.hpp"

namespace workbench::device {

void Line::cut(u32 shift) {
  const u32 count = bytes >> shift;
  std::unique_ptr<History[]> larger =
      count > capacity_ ? std::make_unique<History[]>(count) : nullptr;
  History* const parts = larger ? larger.get() : parts_.get();
  // From the end, as they may be cut in place.
  for (u32 offset = bytes; offset != 0;) {
    offset -= 1U << shift;
    History part = cell(offset);
    for (auto* latest : {&part.writes, &part.reads})
      for (Access& access : *latest) access = access.part(offset % (1U << shift_), shift);
    parts[offset >> shift] = part;
  }
  shift_ = shift;
  if (!larger) return;
  parts_ = std::move(larger);
  capacity_ = count;
}

GlobalShadow::Book* GlobalShadow::book(u64 number) {
  if (is_full()) return nullptr;
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Book>& book = books_[number];
  if (!book) {
    book = std::make_unique<Book>();
    used_bytes_ += sizeof(Book);
  }
  return book.get();
}

void GlobalShadow::make(std::unique_ptr<Page>& page) {
  page = std::make_unique<Page>();
  used_bytes_ += sizeof(Page);
}

Line& GlobalShadow::line(Page& page, u64 address) {
  if (!page.lines) {
    page.lines = std::make_unique<std::array<Line, page_bytes / Line::bytes>>();
    used_bytes_ += sizeof *page.lines;
    for (std::size_t i = 0; i < page.only_writes.size(); ++i)
      (*page.lines)[i].cell(0).writes[0] = page.only_writes[i];
  }
  return (*page.lines)[address % page_bytes / Line::bytes];
}

}  // namespace workbench::device

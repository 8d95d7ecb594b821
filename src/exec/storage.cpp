#include "exec/storage.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.hpp"

namespace workbench::exec {

void ReleaseStorage::operator()(u8* bytes) const {
  if (size == 0) return std::free(bytes);
  if (is_of_file) madvise(bytes, size, MADV_REMOVE);
  munmap(bytes, size);
}

Storage make_zeros(u64 size) {
  constexpr u64 huge_page_bytes = 2 << 20;
  if (size < huge_page_bytes) return Storage(static_cast<u8*>(std::calloc(size, 1)));
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED) return nullptr;
  madvise(bytes, size, MADV_HUGEPAGE);
  return {static_cast<u8*>(bytes), {size}};
}

MemoryFile::MemoryFile(u64 staging_bytes)
    : file_(memfd_create("device-memory", MFD_CLOEXEC)), staging_(append(staging_bytes)) {
  if (!staging_)
    throw Error("shared memory", "cannot make it: " + errno_text(),
                "raise the limits (ulimit -n, -f)");
}

std::string MemoryFile::path() const {
  return fmt::format("/proc/{}/fd/{}", getpid(), file_.get());
}

Storage MemoryFile::append(u64 size) {
  constexpr u64 largest_page_bytes = 64 << 10;
  const auto offset = static_cast<off_t>(end_);
  end_ += (size + largest_page_bytes - 1) / largest_page_bytes * largest_page_bytes;
  if (ftruncate(file_.get(), static_cast<off_t>(end_)) != 0) return nullptr;
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), offset);
  return bytes == MAP_FAILED ? nullptr : Storage(static_cast<u8*>(bytes), {size, true});
}

}  // namespace workbench::exec

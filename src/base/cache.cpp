#include "base/cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <map>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace workbench {

fs::path cache_folder() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value != nullptr ? value : "");
  };
  if (auto folder = variable("WORKBENCH_CACHE_DIR"); !folder.empty()) return folder;
  if (const auto folder = variable("XDG_CACHE_HOME"); !folder.empty()) return folder / "workbench";
  if (const auto home = variable("HOME"); !home.empty()) return home / ".cache/workbench";
  return fmt::format("/tmp/workbench-cache-{}", getuid());
}

namespace {

// The cache's folder is the user's choice, and may hold other things.
fs::path entries_folder() { return cache_folder() / "workbench-entries"; }

// An entry is the value, then this. A file under another entry's name is then a miss.
std::string seal(std::string_view kind, std::string_view key, ByteSpan value) {
  return Hasher().add(kind).add(key).add(value).hex();
}
constexpr std::size_t hash_digits = 32;

u64 limit_bytes() {
  constexpr u64 usual_mb = 2048, most_mb = u64{1} << 30;
  const char* chosen = std::getenv("WORKBENCH_CACHE_MB");
  return std::min(parse_unsigned(chosen != nullptr ? chosen : "").value_or(usual_mb), most_mb)
         << 20;
}

u64 room_taken(u64 size) {
  constexpr u64 block = 4096;
  return (size + block - 1) / block * block;
}

void trim(const fs::path& folder, u64 limit) {
  std::multimap<s64, std::pair<fs::path, u64>, std::greater<>> newest_first;
  std::error_code ignored;
  for (const auto& kind : fs::directory_iterator(folder, ignored))
    for (const auto& file : fs::directory_iterator(kind, ignored))
      if (struct stat status = {}; lstat(file.path().c_str(), &status) == 0)
        newest_first.emplace(status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
                             std::pair(file.path(), room_taken(status.st_size)));
  for (u64 total = 0; const auto& [time, entry] : newest_first)
    if ((total += entry.second) > limit) unlink(entry.first.c_str());
}

// Listing the cache is slow, so it is done each time that a sixteenth of the limit has been added.
// Any process can add to that count without a lock: it is the length of a file.
void count_addition(const fs::path& folder, u64 size) {
  const fs::path tally = folder / "added";
  const Descriptor file(open(tally.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
  const u64 block = room_taken(1), limit = limit_bytes(), step = limit / 16;
  const std::string marks(room_taken(size) / block, '.');
  if (write(file.get(), marks.data(), marks.size()) < 0) return;
  if (lseek(file.get(), 0, SEEK_END) * block > step && ftruncate(file.get(), 0) == 0)
    trim(folder, limit - step);
}

}  // namespace

std::optional<Bytes> cache_get(std::string_view kind, std::string_view key) {
  const fs::path path = entries_folder() / kind / key;
  if (access(path.c_str(), R_OK) != 0) return std::nullopt;
  try {
    Bytes entry = read_file(path);
    const std::size_t size = entry.size() - std::min(entry.size(), hash_digits);
    if (text_of(entry).substr(size) != seal(kind, key, ByteSpan(entry).first(size)))
      return std::nullopt;
    utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
    entry.resize(size);
    return entry;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void cache_put(std::string_view kind, std::string_view key, ByteSpan value) {
  const std::string entry = std::string(text_of(value)) + seal(kind, key, value);
  try {
    write_file(entries_folder() / kind / key, entry);
    count_addition(entries_folder(), entry.size());
  } catch (const std::runtime_error&) {
    return;  // The next run computes it again.
  }
}

}  // namespace workbench

#include "base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "base/error.hpp"
#include "base/janitor.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace workbench {
namespace {

[[noreturn]] void fail_to_read(const fs::path& path) {
  throw Error(path.string(), "cannot read it: " + errno_text(),
              "check the path and its permissions");
}

Descriptor open_to_read(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.get() < 0) fail_to_read(path);
  return file;
}

// Zero for anything but a regular file.
std::size_t size_of(const Descriptor& file) {
  struct stat status = {};
  return fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

Bytes read_to_end(const Descriptor& file, const fs::path& path) {
  Bytes bytes(size_of(file) + 1);
  std::size_t size = 0;
  for (;;) {
    if (size == bytes.size()) bytes.resize(2 * size + 4096);
    const ssize_t count = read(file.get(), bytes.data() + size, bytes.size() - size);
    if (count == 0) break;
    if (count > 0) size += count;
    if (count < 0 && errno != EINTR) fail_to_read(path);
  }
  bytes.resize(size);
  return bytes;
}

bool write_whole(const fs::path& path, ByteSpan content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.get() < 0) return false;
  while (!content.empty()) {
    const ssize_t count = write(file.get(), content.data(), content.size());
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) content = content.subspan(count);
  }
  return true;
}

}  // namespace

Bytes read_file(const fs::path& path) { return read_to_end(open_to_read(path), path); }

std::string read_text(const fs::path& path) { return normalize_text(read_file(path)); }

std::string normalize_text(ByteSpan raw) {
  std::string text = to_utf8(text_of(raw));
  if (text.find('\r') == std::string::npos) return text;
  std::size_t size = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\r' && text[at + 1] == '\n') continue;
    text[size++] = text[at] == '\r' ? '\n' : text[at];
  }
  text.resize(size);
  return text;
}

void write_file(const fs::path& path, ByteSpan content) {
  static std::atomic<unsigned> serial;
  if (path.has_parent_path()) make_folder(path.parent_path());

  // Renaming would replace a link, a pipe or a device, where the user means what is behind it.
  std::error_code ignored;
  const auto status = fs::symlink_status(path, ignored);
  const bool in_place = fs::exists(status) && !fs::is_regular_file(status);
  const fs::path draft =
      in_place ? path : path.parent_path() / fmt::format(".draft-{}-{}", getpid(), serial++);
  if (write_whole(draft, content) && (in_place || rename(draft.c_str(), path.c_str()) == 0)) return;

  const std::string cause = errno_text();
  if (!in_place) fs::remove(draft, ignored);
  throw Error(path.string(), "cannot write it: " + cause,
              "check the folder's permissions and space");
}

void write_file(const fs::path& path, std::string_view content) {
  write_file(path, bytes_of(content));
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error)
    throw Error(path.string(), "cannot make this folder: " + error.message(),
                "choose a place that you can write to");
}

fs::path expand_home(std::string_view path) {
  const char* home = std::getenv("HOME");
  if (home == nullptr || !path.starts_with("~/")) return path;
  return fs::path(home) / path.substr(2);
}

fs::path own_program() { return fs::read_symlink("/proc/self/exe"); }

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  std::swap(number_, other.number_);
  return *this;
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

MappedFile::MappedFile(const fs::path& path) : name_(path.string()) {
  const Descriptor file = open_to_read(path);
  const std::size_t size = size_of(file);
  void* start = size > 0 ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0) : MAP_FAILED;
  if (start == MAP_FAILED)
    copy_ = read_to_end(file, path);
  else
    mapping_ = {static_cast<const u8*>(start), size};
}

MappedFile::~MappedFile() {
  if (!mapping_.empty()) munmap(const_cast<u8*>(mapping_.data()), mapping_.size());
}

TempFolder::TempFolder(Name style) {
  const char* chosen = std::getenv("TMPDIR");
  const fs::path root = fs::absolute(chosen != nullptr && *chosen != 0 ? chosen : "/tmp");
  const bool is_plain = std::ranges::all_of(root.native(), [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           contains("/._-+", std::string(1, static_cast<char>(letter)));
  });
  std::string name = (style == Name::any || is_plain ? root : "/tmp") / "workbench-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw Error(fs::path(name).parent_path().string(),
                "cannot make a temporary folder there: " + errno_text(),
                "set TMPDIR to a folder that you can write to, with a plain name");
  path_ = name;
  janitor::watch_folder(name);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
  janitor::forget_folder(path_);
}

}  // namespace workbench

#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "base/bytes.hpp"

namespace workbench {

namespace fs = std::filesystem;

// All of these throw an Error that names the file. Pipes can be read too.
Bytes read_file(const fs::path& path);

// Text as people save it: a BOM is dropped, UTF-16 becomes UTF-8, and CRLF or CR becomes LF.
std::string read_text(const fs::path& path);
std::string normalize_text(ByteSpan raw);

// Makes the folder if need be. A reader sees the old file or the whole new one, never a part.
void write_file(const fs::path& path, ByteSpan content);
void write_file(const fs::path& path, std::string_view content);

void make_folder(const fs::path& path);

// Replaces a leading "~/", which a shell leaves alone inside quotes.
fs::path expand_home(std::string_view path);

// The running binary.
fs::path own_program();

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.number_) { other.number_ = -1; }
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int get() const { return number_; }

 private:
  int number_;
};

// A file's bytes, read only as they are touched.
class MappedFile {
 public:
  explicit MappedFile(const fs::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  ByteSpan bytes() const { return mapping_.empty() ? ByteSpan(copy_) : mapping_; }
  ByteReader reader() const { return {name_, bytes()}; }

 private:
  std::string name_;
  ByteSpan mapping_;
  Bytes copy_;  // for what cannot be mapped, such as a pipe
};

// A new folder, removed with its content at the end of the scope.
class TempFolder {
 public:
  enum class Name {
    any,
    plain,  // safe in a shell and in a list; it lies in /tmp where TMPDIR's own path is not
  };

  explicit TempFolder(Name style = Name::any);
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const fs::path& path() const { return path_; }
  fs::path operator/(std::string_view name) const { return path_ / name; }

 private:
  fs::path path_;
};

}  // namespace workbench

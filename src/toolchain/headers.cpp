#include "toolchain/headers.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "toolchain/dependencies.hpp"

namespace workbench::toolchain {
namespace {

using Names = std::set<std::string>;

bool asks_more_than_files(std::string_view text) {
  return std::ranges::any_of(std::array{"__has_include", "__has_embed", "__TIME", "__DATE__"},
                             [&](const char* word) { return contains(text, word); });
}

// With a final slash, or empty for the current folder.
std::string folder_of(const std::string& file) { return file.substr(0, file.rfind('/') + 1); }

// Those of the system, the host compiler and the toolkit. They test only for each other.
class InstalledHeaders {
 public:
  explicit InstalledHeaders(const Words& headers) {
    for (const auto& header : headers)
      if (header.ends_with("/include/cuda_runtime.h")) toolkit_ = folder_of(header);
  }

  bool has(std::string_view header) const {
    return (!toolkit_.empty() && header.starts_with(toolkit_)) ||
           std::ranges::any_of(std::array{"/usr/include/", "/include/c++/", "/lib/gcc/",
                                          "/lib/clang/", "/include/cccl/"},
                               [&](const char* part) { return contains(header, part); });
  }

 private:
  std::string toolkit_;
};

Names searched_folders(const Source& source, const Words& command) {
  std::vector<fs::path> paths = possible_paths(command);
  paths.insert(paths.end(), source.include_folders.begin(), source.include_folders.end());
  paths.insert(paths.end(), {source.path.parent_path(), "/usr/local/include"});
  for (const char* variable : {"CPATH", "CPLUS_INCLUDE_PATH"})
    if (const char* list = std::getenv(variable))
      for (const auto folder : split(list, ':')) paths.emplace_back(folder);
  Names folders = {""};
  std::error_code ignored;
  for (const auto& path : paths)
    if (fs::is_directory(path, ignored)) folders.insert(path / "");
  return folders;
}

// All that an #include could have said to reach them.
Names names_of(const Words& headers) {
  Names names;
  for (const auto& header : headers)
    for (std::size_t at = 0; at < header.size(); ++at)
      if (header[at] != '/' && (at == 0 || header[at - 1] == '/')) names.insert(header.substr(at));
  return names;
}

std::mutex steady_mutex;
std::optional<std::map<Bytes, std::optional<std::string>>> steady_stamps;

}  // namespace

std::optional<Words> parse_dependency_rule(std::string_view text) {
  const auto colon = text.find(": ");
  if (colon == std::string_view::npos) return std::nullopt;
  text.remove_prefix(colon + 1);
  Words files(1);
  for (; !text.empty() && text[0] != '\n'; text.remove_prefix(1)) {
    const bool is_gap = text[0] == ' ' || text.starts_with("\\\n");
    for (const std::string_view escape : {"\\\n", "\\ ", "\\#", "$$"})
      if (text.starts_with(escape)) {
        text.remove_prefix(1);
        break;
      }
    if (is_gap)
      files.emplace_back();
    else
      files.back() += text[0];
  }
  std::erase(files, "");
  return files;
}

std::optional<std::string> stamp_of_headers(const Words& headers, const Source& source,
                                            const Words& command) {
  if (asks_more_than_files(source.content)) return std::nullopt;
  if (headers.empty()) return "";
  const InstalledHeaders installed(headers);
  Names folders = searched_folders(source, command);
  Hasher stamp;
  try {
    for (const auto& header : headers) {
      const Bytes content = read_file(header);
      stamp.add(content);
      if (installed.has(header)) continue;
      if (asks_more_than_files(text_of(content))) return std::nullopt;
      folders.insert(folder_of(header));
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  const Names names = names_of(headers);
  for (const auto& folder : folders)
    for (const auto& name : names)
      if (const std::string path = folder + name; access(path.c_str(), F_OK) == 0) stamp.add(path);
  return stamp.hex();
}

SteadyHeaders::SteadyHeaders() { steady_stamps.emplace(); }
SteadyHeaders::~SteadyHeaders() { steady_stamps.reset(); }

std::optional<std::string> SteadyHeaders::stamp(const Words& headers, const Source& source,
                                                const Words& command) {
  if (!steady_stamps) return stamp_of_headers(headers, source, command);
  const Bytes key = pack_words({source.path, source.content, join(source.include_folders, "\n"),
                                join(headers, "\n"), join(command, "\n")});
  const std::lock_guard lock(steady_mutex);
  if (!steady_stamps->contains(key))
    (*steady_stamps)[key] = stamp_of_headers(headers, source, command);
  return steady_stamps->at(key);
}

timespec file_time_now() {
  timespec now = {};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return now;
}

bool any_changed_since(const Words& files, timespec time) {
  const auto is_newer = [&](const std::string& file, auto look) {
    struct stat status = {};
    return look(file.c_str(), &status) != 0 ||
           std::pair(status.st_ctim.tv_sec, status.st_ctim.tv_nsec) >=
               std::pair(time.tv_sec, time.tv_nsec);
  };
  return std::ranges::any_of(files, [&](const std::string& file) {
    return is_newer(file, stat) || is_newer(file, lstat);
  });
}

}  // namespace workbench::toolchain

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/unicode.hpp"

namespace workbench::artifact {
namespace {

std::string label_of(const Json& document) {
  const std::string& schema = document["schema"].string();
  if (schema == forge_schema) return "forge_" + file_label(document["target"].string());
  const bool is_suite = schema == suite_schema;
  std::string name = file_label(document[is_suite ? "suite" : "kernel"].string());
  return is_suite ? "suite_" + name : name;
}

// One more than the highest that the folder holds for this second. The first has no number.
u64 next_serial(const fs::path& folder, const std::string& timestamp) {
  u64 highest = 0;
  for (const auto& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(timestamp) || !name.ends_with(".json")) continue;
    const char* rest = name.c_str() + timestamp.size();
    highest = std::max<u64>(highest, *rest == '~' ? std::strtoull(rest + 1, nullptr, 10) : 1);
  }
  return highest + 1;
}

}  // namespace

void check_results_folder(const fs::path& folder) {
  const fs::path probe = folder / fmt::format(".probe-{}", getpid());
  try {
    write_file(probe, "\n");
  } catch (const Error& error) {
    throw Error(folder.string(), "results cannot be saved here: " + error.cause,
                "choose another folder with --results-dir");
  }
  fs::remove(probe);
}

fs::path save_artifact(const fs::path& folder, const Json& document) {
  const std::string text = document.dump();
  const fs::path place = folder.empty() ? "." : folder;
  make_folder(place);
  const Descriptor lock(open(place.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const bool locked = flock(lock.get(), LOCK_EX) == 0;

  std::string stamp = document["timestamp"].string();
  const u64 serial = next_serial(place, stamp);
  if (serial > 1 || !locked) stamp += fmt::format("~{:03}", serial);
  // Some network file systems cannot lock a folder.
  if (!locked) stamp += fmt::format(".{}", getpid());
  fs::path path = folder / fmt::format("{}_{}.json", stamp, label_of(document));
  write_file(path, text);
  return path;
}

std::string file_label(std::string_view name) {
  constexpr std::size_t longest = 120;  // mangled names run past the limit on a file name
  std::string label = printable(first_bytes(name, longest));
  std::ranges::replace_if(
      label,
      [](unsigned char byte) {
        return byte < 0x80 && std::isalnum(byte) == 0 && byte != '_' && byte != '-' && byte != '.';
      },
      '-');
  // Readers find a suite by "_suite_" in the file's name, so no other name may hold that.
  constexpr std::string_view marker = "suite_";
  for (auto at = label.find(marker); at != std::string::npos; at = label.find(marker, at + 1))
    label[at + marker.size() - 1] = '-';
  return label;
}

std::string timestamp_now() {
  const std::time_t now = std::time(nullptr);
  std::tm local = {};
  localtime_r(&now, &local);
  std::array<char, 32> text = {};
  return {text.data(), std::strftime(text.data(), text.size(), "%Y%m%d_%H%M%S", &local)};
}

}  // namespace workbench::artifact

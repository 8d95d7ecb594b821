#include "artifact/run_labels.hpp"

#include <dirent.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "artifact/shard_file.hpp"
#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace workbench::artifact {

std::string_view label_of(std::string_view file) {
  constexpr std::string_view stamp = "00000000_000000";
  file.remove_suffix(run_extension.size());
  const auto fits = [](char wanted, char got) {
    return wanted == '0' ? got >= '0' && got <= '9' : got == wanted;
  };
  const bool is_stamped = std::ranges::equal(stamp, file.substr(0, stamp.size()), fits);
  const auto separator = is_stamped ? file.find('_', stamp.size()) : file.rfind("_suite_");
  return separator == std::string_view::npos ? "" : file.substr(separator + 1);
}

// readdir, because std::filesystem splits each path into parts and so takes twice as long.
void for_each_json_file(const fs::path& folder,
                        const std::function<void(std::string_view)>& visit) {
  const auto close = [](DIR* listing) { closedir(listing); };
  const std::unique_ptr<DIR, decltype(close)> listing(opendir(folder.c_str()));
  if (!listing)
    throw Error(folder.string(),
                errno == ENOENT ? "results dir not found" : "cannot read it: " + errno_text(),
                first_run_hint);
  while (const dirent* entry = readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    if (name.ends_with(run_extension) && !name.starts_with('.') && !name.starts_with("stress_") &&
        !name.starts_with(shard_prefix))
      visit(name);
  }
}

std::string suite_label(const std::string& suite) {
  if (!contains(suite, "/") && suite != ".") return file_label(suite);
  const fs::path folder = fs::absolute(suite).lexically_normal();
  return file_label((folder.has_filename() ? folder : folder.parent_path()).filename().string());
}

std::vector<std::string> take_runs_of(std::vector<std::string>& files, const std::string& suite) {
  const std::string label = suite_label(suite);
  for (const std::string_view kind : {"suite_", "", "forge_"}) {
    const std::string ending = fmt::format("_{}{}{}", kind, label, run_extension);
    const auto others = std::partition(files.begin(), files.end(), [&](const std::string& file) {
      return file.ends_with(ending) &&
             (kind == "suite_" || label_of(file).size() == kind.size() + label.size());
    });
    if (others == files.begin()) continue;
    std::vector<std::string> taken(std::move_iterator(files.begin()), std::move_iterator(others));
    files.erase(files.begin(), others);
    return taken;
  }
  return {};
}

bool has_runs(const fs::path& folder, const std::string& suite) {
  if (!fs::is_directory(folder)) return false;
  std::vector<std::string> files;
  for_each_json_file(folder, [&](std::string_view file) { files.emplace_back(file); });
  return !(suite.empty() ? files : take_runs_of(files, suite)).empty();
}

}  // namespace workbench::artifact

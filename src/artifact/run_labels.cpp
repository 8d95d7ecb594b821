#include "artifact/run_labels.hpp"

#include <dirent.h>
#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "artifact/kernel_lookup.hpp"
#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace workbench::artifact {
namespace {

using Files = std::vector<std::string>;

Files take_if(Files& files, const std::function<bool(const std::string&)>& is_wanted) {
  const auto others = std::partition(files.begin(), files.end(), is_wanted);
  Files taken(std::move_iterator(files.begin()), std::move_iterator(others));
  files.erase(files.begin(), others);
  return taken;
}

// Whether the label is FILE@KERNEL, and `part` is one of the two.
bool has_part(std::string_view label, std::string_view part) {
  const auto mark = label.find(label_separator);
  return mark != std::string_view::npos &&
         (label.substr(0, mark) == part || label.substr(mark + 1) == part);
}

// Which kernel `wanted` stands for, among those that were run alone.
KernelName find_lone_kernel(const fs::path& folder, Files files, const std::string& wanted) {
  const std::string label = file_label(wanted);
  NameSearch search(wanted);
  std::ranges::sort(files, std::greater());
  for (const auto& file : files) {
    if (search.is_done()) break;
    if (label_of(file) != label && !has_part(label_of(file), label)) continue;
    std::optional<Artifact> run;
    try {
      run = read_artifact(folder / file, pick_answering(wanted));
    } catch (const Error&) {
      continue;  // whoever reads it next reports that
    }
    search.add_run(records_of(*run));
  }
  return search.result();
}

// Files are opened only where a kernel may have been stored under two names.
Files take_runs_of_kernel(const fs::path& folder, Files& files, const std::string& wanted,
                          const std::string& label) {
  const auto is_related = [&](const std::string& file) {
    return has_part(label_of(file), label) || has_part(label, label_of(file));
  };
  if (std::ranges::none_of(files, is_related))
    return take_if(files, [&](const std::string& file) { return label_of(file) == label; });

  const KernelName name = find_lone_kernel(folder, files, wanted);
  const std::string stored = file_label(name.stored), full = file_label(full_name(name));
  return take_if(files, [&](const std::string& file) {
    const std::string_view own = label_of(file);
    if (own == stored || own == full) return true;
    if (!has_part(full, own)) return false;
    try {
      return !read_kernel(folder / file, name).entries.empty();
    } catch (const Error&) {
      return true;  // it may be the latest run, whose damage must not pass unseen
    }
  });
}

}  // namespace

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
    if (name.ends_with(run_extension) && !name.starts_with('.') && !name.starts_with("stress_"))
      visit(name);
  }
}

std::string suite_label(const std::string& suite) {
  if (!contains(suite, "/") && suite != ".") return file_label(suite);
  const fs::path folder = fs::absolute(suite).lexically_normal();
  return file_label((folder.has_filename() ? folder : folder.parent_path()).filename().string());
}

Files take_runs_of(const fs::path& folder, Files& files, const std::string& name) {
  const std::string label = suite_label(name);
  const std::string suite_ending = fmt::format("_suite_{}{}", label, run_extension);
  Files taken = take_if(files, [&](const auto& file) { return file.ends_with(suite_ending); });
  if (taken.empty()) taken = take_runs_of_kernel(folder, files, name, label);
  if (!taken.empty()) return taken;
  return take_if(files, [&](const auto& file) { return label_of(file) == "forge_" + label; });
}

bool has_runs(const fs::path& folder, const std::string& suite) {
  if (!fs::is_directory(folder)) return false;
  Files files;
  for_each_json_file(folder, [&](std::string_view file) { files.emplace_back(file); });
  return !(suite.empty() ? files : take_runs_of(folder, files, suite)).empty();
}

std::string name_in_folder(const fs::path& folder, const Artifact& run) {
  if (run.schema != kernel_schema || run.entries.empty() || !fs::is_directory(folder))
    return run.name;
  const std::string name = full_name(kernel_name_of(run.entries.front().record));
  const std::string label = file_label(name);
  bool is_renamed = false;
  for_each_json_file(folder, [&](std::string_view file) { is_renamed |= label_of(file) == label; });
  return is_renamed ? name : run.name;
}

}  // namespace workbench::artifact

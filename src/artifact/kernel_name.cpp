#include "artifact/kernel_name.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cubin/names.hpp"

namespace workbench::artifact {

std::optional<NameParts> split_name(std::string_view name) {
  const auto colon = name.find(':');
  if (colon == std::string_view::npos || colon == 0 || colon + 1 == name.size() ||
      name[colon + 1] == ':')
    return std::nullopt;
  return NameParts{name.substr(0, colon), name.substr(colon + 1)};
}

KernelName parse_kernel_name(std::string_view name) {
  const NameParts parts = split_name(name).value_or(NameParts{});
  return {std::string(name), std::string(parts.file), std::string(parts.kernel)};
}

KernelName kernel_name_of(const Record& record) {
  const std::string& name = record.kernel;
  if (split_name(name)) return parse_kernel_name(name);
  const std::string file = fs::path(record.source).stem();
  if (record.entry.empty())
    return {name, record.verdict == Verdict::build_fail && name == file ? file : ""};
  std::string kernel = cubin::short_name(record.entry);
  if (file.empty() || (name != file && name != kernel)) return {name};
  return {name, file, std::move(kernel)};
}

std::string full_name(const KernelName& name) {
  return name.kernel.empty() ? name.stored : fmt::format("{}:{}", name.file, name.kernel);
}

bool is_same_kernel(const KernelName& a, const KernelName& b) {
  if (a.stored == b.stored) return true;
  // Two manifests may launch one kernel in two ways, under names that look like its two parts.
  if (!split_name(a.stored) && !split_name(b.stored)) return false;
  return a.file == b.file && (a.kernel == b.kernel || a.kernel.empty() || b.kernel.empty());
}

bool may_be_named(std::string_view stored, const KernelName& name) {
  if (stored == name.stored) return true;
  if (name.file.empty()) return false;
  const auto parts = split_name(stored);
  if (!parts) return stored == name.file || stored == name.kernel;
  return parts->file == name.file && (name.kernel.empty() || parts->kernel == name.kernel);
}

bool answers_to(std::string_view stored, std::string_view wanted) {
  if (stored == wanted) return true;
  const auto parts = split_name(stored);
  return parts && (parts->file == wanted || parts->kernel == wanted);
}

NameSearch::NameSearch(std::string_view wanted) : wanted_(wanted) {
  if (split_name(wanted)) found_ = parse_kernel_name(wanted);
}

void NameSearch::add_run(const std::vector<const Record*>& records) {
  if (found_) return;
  std::vector<KernelName> of_file;
  for (const Record* record : records) {
    KernelName name = kernel_name_of(*record);
    const auto known = std::ranges::find_if(
        choices_, [&](const KernelName& choice) { return full_name(choice) == full_name(name); });
    if (name.stored == wanted_ && !name.file.empty() && name.kernel.empty()) {
      unbuilt_ = std::move(name);
    } else if (name.stored == wanted_) {
      // An exact name wins, unless it is only the former name of one of the choices.
      if (known != choices_.end()) continue;
      found_ = std::move(name);
      return;
    } else if (name.file == wanted_) {
      of_file.push_back(std::move(name));
    } else if (known == choices_.end()) {
      choices_.push_back(std::move(name));
    }
  }
  // A file's name means what was last run from it, as it did when results had no other name.
  if (of_file.size() == 1) found_ = of_file.front();
  if (of_file.size() < 2) return;
  choices_ = std::move(of_file);
  found_ = unbuilt_ ? *unbuilt_ : result();
}

KernelName NameSearch::result() const {
  if (found_) return *found_;
  if (unbuilt_) return *unbuilt_;
  if (choices_.empty()) return {wanted_};
  if (choices_.size() == 1) return choices_.front();
  std::vector<std::string> names;
  for (const KernelName& choice : choices_) names.push_back(shell_quote(choice.stored));
  throw Error(fmt::format("'{}'", wanted_), "it is a part of the names of several kernels",
              "name one of: " + join(names, ", "));
}

}  // namespace workbench::artifact

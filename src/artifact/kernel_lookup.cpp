#include "artifact/kernel_lookup.hpp"

#include <algorithm>

namespace workbench::artifact {
namespace {

// All the names of one kernel have this in common, and it needs no demangling.
std::string file_part(const Record& record) {
  const auto parts = split_name(record.kernel);
  return parts ? std::string(parts->file) : fs::path(record.source).stem().string();
}

}  // namespace

EntryIndex::EntryIndex(const Artifact& run) {
  for (const Entry& entry : run.entries) {
    by_name_.try_emplace(entry.record.kernel, &entry);
    by_file_.emplace(file_part(entry.record), &entry);
  }
}

const Entry* EntryIndex::find(const Record& record) const {
  if (const auto same = by_name_.find(record.kernel); same != by_name_.end()) return same->second;
  const KernelName name = kernel_name_of(record);
  for (auto [next, end] = by_file_.equal_range(name.file); next != end; ++next)
    if (may_be_named(next->second->record.kernel, name) &&
        is_same_kernel(kernel_name_of(next->second->record), name))
      return next->second;
  return nullptr;
}

Artifact read_kernel(const fs::path& path, const KernelName& name) {
  Artifact run = read_artifact(path, [&](std::string_view stored, std::optional<Bucket>) {
    return may_be_named(stored, name);
  });
  const auto is_exact = [&](const Entry& entry) { return entry.record.kernel == name.stored; };
  const bool has_exact = std::ranges::any_of(run.entries, is_exact);
  std::erase_if(run.entries, [&](const Entry& entry) {
    return has_exact ? !is_exact(entry) : !is_same_kernel(kernel_name_of(entry.record), name);
  });
  return run;
}

Artifact read_kernel(const fs::path& path, std::string_view wanted) {
  NameSearch search(wanted);
  if (!search.is_done()) {
    Artifact run = read_artifact(path, pick_answering(std::string(wanted)));
    const auto is_exact = [&](const Entry& entry) { return entry.record.kernel == wanted; };
    if (std::ranges::all_of(run.entries, is_exact)) return run;
    search.add_run(records_of(run));
  }
  return read_kernel(path, search.result());
}

Pick pick_answering(std::string wanted) {
  return [name = std::move(wanted)](std::string_view stored, std::optional<Bucket> /*bucket*/) {
    return answers_to(stored, name);
  };
}

}  // namespace workbench::artifact

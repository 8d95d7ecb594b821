#pragma once

#include <unordered_map>

#include "artifact/kernel_name.hpp"
#include "artifact/read.hpp"

// Finds a kernel's records in a run, under its present name or a former one.
namespace workbench::artifact {

// Views the run, which must outlive it.
class EntryIndex {
 public:
  explicit EntryIndex(const Artifact& run);

  // The entry of the same kernel as a record of another run, or null.
  const Entry* find(const Record& record) const;

 private:
  std::unordered_map<std::string_view, const Entry*> by_name_;
  std::unordered_multimap<std::string, const Entry*> by_file_;
};

// The run with only this kernel's entry, if it has one.
Artifact read_kernel(const fs::path& path, const KernelName& name);

// The same for a name as a user typed it. Throws where it stands for several of the run's kernels.
Artifact read_kernel(const fs::path& path, std::string_view wanted);

// Picks the records that a NameSearch must see.
Pick pick_answering(std::string wanted);

}  // namespace workbench::artifact

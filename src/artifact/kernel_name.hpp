#pragma once

#include "artifact/record.hpp"

// A bare file's result is named FILE:KERNEL, as in `new:row_softmax`. Release 0.1.0 named it by
// either part alone, and a file that does not compile still has only its own name.
namespace workbench::artifact {

struct KernelName {
  std::string stored;
  std::string file, kernel;  // both empty for a name of another kind; `kernel` where it is unknown
};

struct NameParts {
  std::string_view file, kernel;
};

// Nothing for a name without the colon, `ns::kernel` included.
std::optional<NameParts> split_name(std::string_view name);

KernelName parse_kernel_name(std::string_view name);

// For a name of one part, the other comes from the record's source or entry.
KernelName kernel_name_of(const Record& record);

// FILE:KERNEL where both are known, else as stored.
std::string full_name(const KernelName& name);

// Whether the two belong to one trend.
bool is_same_kernel(const KernelName& a, const KernelName& b);

// False where a record's name alone shows that it is of another kernel. That spares parsing it.
bool may_be_named(std::string_view stored, const KernelName& name);

// Whether `wanted` is this name, or one of its two parts.
bool answers_to(std::string_view stored, std::string_view wanted);

// Works out which kernel a user's name stands for, from the runs that it is shown, newest first.
class NameSearch {
 public:
  explicit NameSearch(std::string_view wanted);

  bool is_done() const { return found_.has_value(); }

  // The records of one run that answer to the name.
  void add_run(const std::vector<const Record*>& records);

  // Throws an Error that lists the choices, where the name stands for several kernels.
  KernelName result() const;

 private:
  std::string wanted_;
  std::optional<KernelName> found_;
  std::optional<KernelName> unbuilt_;  // a file of this name that did not compile
  std::vector<KernelName> choices_;
};

}  // namespace workbench::artifact

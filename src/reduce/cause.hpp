#pragma once

#include "reduce/reducer.hpp"

namespace workbench::reduce {

// What a reduced kernel's fault is known by.
struct Cause {
  std::string kind;  // "mismatch", "compiler crash"
  // The instructions that are left, but for those that only bring values in and out. They have no
  // signs or comparisons in their names, and come in order of their last use.
  std::vector<std::string> operations;
  std::string message;  // the gist of a compiler's

  // "mismatch in neg, min": also the form that `parse_cause` reads.
  std::string text() const;
  // Whether the other is this with more left over, as a reduction may well leave it. `add` stands
  // for `sub` here, `min` for `max`, and so on.
  bool explains(const Cause& other) const;
};

Cause cause_of(const Variant& variant, const Trial& trial);
Cause parse_cause(std::string_view text);

// The kernel of the suite known-bugs that has this cause, if one has.
std::optional<std::string> find_known_bug(const Cause& cause);

}  // namespace workbench::reduce

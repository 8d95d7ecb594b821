#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "workload/element.hpp"

namespace workbench::infer {

// The names, numbers and single signs of C++, as parts of `text`. Comments and strings are dropped.
std::vector<std::string_view> words_of(std::string_view text);

// What C++ says of one parameter.
struct Declared {
  std::string name;                    // empty where it is not known
  std::optional<workload::Type> type;  // its own, or that of what it points at
  unsigned lanes = 1;                  // 4 for float4
  bool is_pointer = false;
  bool is_const = false;  // what it points at
};

// One for each parameter, given their sizes. Types come from the kernel's name where that is
// mangled, and else from the text of its .cu file, which also gives the names.
std::vector<Declared> find_declarations(std::string_view kernel, std::string_view cuda,
                                        const std::vector<u32>& sizes);

}  // namespace workbench::infer

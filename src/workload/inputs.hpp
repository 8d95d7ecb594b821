#pragma once

#include <unordered_map>

#include "workload/case.hpp"

namespace workbench::workload {

// What a buffer holds before the launches: the given values, seeded ones, or the first poison.
// Seeded values follow from the case's seed and the place of the buffer's argument.
Content initial_content(const Case& which, std::size_t buffer);
Inputs initial_contents(const Case& which);

// Gives the bits of any element of a content. It keeps the pieces that it had to make.
class ElementReader {
 public:
  ElementReader(Type type, Content content) : type_(type), content_(std::move(content)) {}

  u64 operator()(u64 index);

 private:
  Type type_;
  Content content_;
  std::unordered_map<u64, Bytes> pieces_;  // by offset
};

// An output is filled with poison 0 for one launch and poison 1 for the next. An element that
// keeps both was never written, whatever values the kernel may rightly produce. Float poisons are
// NaN.
u64 poison_bits(Type type, int which);
Content poisoned(const Buffer& buffer, int which);

}  // namespace workbench::workload

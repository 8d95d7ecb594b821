#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "base/random.hpp"

namespace workbench::workload {

// Finds where any element starts in a random sequence, when elements take unequal numbers of draws.
// Counting draws is several times as quick as making the values, and can be shared among the cores.
class DrawIndex {
 public:
  // How many an element takes: by its first draw modulo 8, then by its second modulo 3.
  using Lengths = std::array<std::array<u8, 3>, 8>;

  DrawIndex(Random start, const Lengths& lengths) : start_(start), lengths_(lengths) {}

  // Any thread may call it.
  Random at(u64 element);

 private:
  struct Mark {
    u64 element = 0, draw = 0;
  };
  struct Stretch {
    u64 entry = 0, exit = 0, elements = 0;
  };

  u64 length_at(u64 draw) const;
  void walk(Stretch& stretch, u64 end) const;
  void count_from_guesses(u64 first, std::span<Stretch> stretches) const;
  void extend(u64 elements);

  Random start_;
  Lengths lengths_;
  std::mutex mutex_;
  std::vector<Mark> marks_ = {{}};  // the first element that starts in each stretch of draws
};

}  // namespace workbench::workload

#pragma once

#include "base/bytes.hpp"

namespace workbench {

// SplitMix64. Unlike <random>'s distributions it gives the same numbers with every standard
// library, so a stored seed repeats a run anywhere.
class Random {
 public:
  explicit Random(u64 seed) : state_(seed) {}

  // As it will be after that many calls of `next`.
  Random after(u64 draws) const { return Random(state_ + draws * step); }

  u64 next() {
    u64 z = state_ += step;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  // In [0, bound), or any value where the bound is 0.
  u64 below(u64 bound) { return bound == 0 ? next() : next() % bound; }

  // In [0, 1).
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  static constexpr u64 step = 0x9e3779b97f4a7c15;

  u64 state_;
};

}  // namespace workbench

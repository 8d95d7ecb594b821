#pragma once

#include "infer/problem.hpp"
#include "verify/decide.hpp"

namespace workbench::infer {

struct SizeChoice {
  Values values;
  verify::Purpose purpose;
};

// Draws sizes that are cheap to run, and for which `is_allowed` holds if that can be had.
class SizeDrawer {
 public:
  SizeDrawer(const Call& call, const Problem& problem,
             std::function<bool(const Values&)> is_allowed);

  // Unequal, in whole tiles, with several blocks on each axis. `turn` changes which is the largest.
  Values round(std::size_t turn) const;
  Values equal(const Values& round) const;
  Values odd(const Values& round, std::size_t turn) const;
  // Just off a tile, below one, even but not whole vectors, equal, and each in turn very long.
  std::vector<SizeChoice> hostile(const Values& round, u64 seed) const;
  // Doubles the sizes in turn for as long as `can_grow` holds for the result. One that adds no
  // blocks
  // stops at `longest_loop`.
  Values grown(Values values, const std::function<bool(const Values&)>& can_grow,
               u64 longest_loop = 2048) const;

  const std::vector<std::size_t>& open_sizes() const { return open_; }

 private:
  Values completed(Values values, bool is_round, bool keeps_apart = true) const;
  Values shrunk(Values values, const Values& floors, double budget, bool is_round) const;

  const Call& call_;
  const Problem& problem_;
  std::function<bool(const Values&)> is_allowed_;
  std::vector<std::size_t> open_;
};

}  // namespace workbench::infer

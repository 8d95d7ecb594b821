#pragma once

#include "infer/rehearsal.hpp"

namespace workbench::infer {

struct Side {
  const Prober& prober;
  const Learned& learned;
};

inline bool has_several_warps(Dim3 block) { return block.count() > 32; }

// An early read of shared memory that is written later on is a race too.
bool is_race(const verify::Observation& seen, const Survey& survey);

// The oracle's results at round sizes in each of its blocks, and the blocks that it is right for.
class OracleBlocks {
 public:
  OracleBlocks(const Side& oracle, const Problem& problem, const CaseMaker& maker,
               const Values& round, const workload::Tolerance& tolerance);
  OracleBlocks(const OracleBlocks&) = delete;
  OracleBlocks& operator=(const OracleBlocks&) = delete;

  bool has_run() const { return !rehearsals_.empty(); }
  // Those that it is right for, the likeliest first.
  const std::vector<const Rehearsal*>& held() const { return held_; }
  const Rehearsal* held_at(Dim3 block) const;
  // Null unless it has a race, and is clean in no block of several warps.
  const Rehearsal* racing() const { return racing_; }
  const Rehearsal& first() const;
  bool depends_on_block() const { return depends_on_block_; }
  bool has_partial_results() const { return has_partial_results_; }  // one for each block

  const CaseMaker& maker() const { return maker_; }
  const Draw& draw() const { return draw_; }
  // Rounding is for `decide` to weigh. A gross agreement shows that a launch is the right one.
  const verify::Closeness& gross() const { return gross_; }

 private:
  void rehearse_oracle();
  bool agree(const Rehearsal& first, const Rehearsal& second) const;
  void hold_oracle();

  const Side& oracle_;
  const Problem& problem_;
  const CaseMaker& maker_;
  Draw draw_;
  verify::Closeness gross_;
  std::vector<Rehearsal> rehearsals_;
  std::vector<const Rehearsal*> held_;
  const Rehearsal* racing_ = nullptr;
  bool depends_on_block_ = false, has_partial_results_ = false;
};

}  // namespace workbench::infer

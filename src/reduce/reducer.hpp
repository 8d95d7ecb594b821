#pragma once

#include <set>

#include "reduce/edits.hpp"

namespace workbench::reduce {

using variants::Attempt;
using variants::Trial;

// Shrinks a variant while it fails in the same way. It only proposes and takes results, so that
// many reductions can share each start of the compiler. The same results give the same proposals.
class Reducer {
 public:
  struct Options {
    std::size_t width = 64;    // the most that it proposes at once
    bool shrinks_call = true;  // or only the code
    double timeout_s = 10;
  };

  Reducer(Variant variant, Trial trial, Options options);

  // Empty when it is done.
  std::vector<Attempt> propose();
  void take(std::span<const Trial> trials);

  const Variant& best() const { return best_; }
  const Trial& trial() const { return trial_; }

 private:
  using Size = std::array<u64, 6>;
  struct Candidate {
    Variant variant;
    Size size;
    std::vector<Edit> edits;
    Trial trial;
  };

  static Size size_of(const Variant& variant);
  void consider(std::vector<Edit> edits);
  void propose_merges();
  bool start_next_pass();
  void accept(Candidate candidate);

  Variant best_;
  Trial trial_;
  Size size_;
  std::size_t unwritten_;
  Options options_;
  u64 most_steps_;
  std::optional<bool> tidies_;  // not where that alone makes the fault go away
  std::size_t pass_ = 0;
  bool has_gained_ = false;  // since the first pass last began
  std::vector<Edit> edits_;
  std::size_t next_edit_ = 0;
  std::set<std::string> tried_;  // their hashes
  std::vector<Candidate> proposed_, successes_;
};

// Runs them to their ends, in step.
void finish(std::span<Reducer> reducers, const variants::Rig& rig,
            const std::function<void()>& on_step = {});

}  // namespace workbench::reduce

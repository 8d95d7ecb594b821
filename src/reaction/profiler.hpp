#pragma once

#include "reaction/profile.hpp"
#include "reaction/simulation.hpp"
#include "verify/decide.hpp"

namespace workbench::reaction {

// A variant as each toolchain built it.
struct Entry {
  Variant candidate;
  std::optional<Variant> baseline;
  artifact::Record record;
};

// Takes built variants through the oracle, the whole run and the stopwatch.
class Profiler {
 public:
  // `horizon` is the number of steps after which they are compared with the oracle.
  Profiler(const Request& request, const suite::Settings& settings, device::Device& device,
           Arch arch, u32 horizon);

  // Gives the entry's record its verdict and times. `comparisons` is the number of entries.
  void complete(Entry& entry, u32 comparisons);

 private:
  void show(std::string_view text) const;
  verify::Decision check(const Variant& variant, artifact::Record& record);
  double own_error() const;
  void run_steps(Simulation& simulation, const Variant& variant, bool shows_frames);
  std::optional<verify::Failure> run_and_time(Entry& entry, u32 comparisons);
  void add_times(Simulation& simulation, Entry& entry, u32 comparisons);

  const Request& request_;
  const Problem& problem_;
  const suite::Settings& settings_;
  device::Device& device_;
  Arch arch_;
  u32 horizon_;
  Fields seeded_;
  const Fields& start_;
  std::optional<Fields> expected_;
  std::optional<Kernel> copy_;
  bool has_run_ = false;
};

}  // namespace workbench::reaction

#include "infer/rehearsal.hpp"

#include <algorithm>

#include "emu/device.hpp"
#include "verify/device_buffers.hpp"
#include "workload/inputs.hpp"
#include "workload/reference.hpp"

namespace workbench::infer {
namespace {

using workload::Role;

// A survey has shown that the launch ends, so this is only a backstop.
constexpr double rehearsal_timeout_s = 60;

void learn_uses(const Prober& oracle, const OracleCase& made, Contents& contents) {
  const Call& call = oracle.call();
  const Survey on_ones = oracle.survey_on_ones(made.which, made.geometry);
  for (std::size_t at = 0; at < call.memories.size(); ++at) {
    const Memory& memory = call.memories[at];
    const emu::Footprint& footprint = made.survey.buffers[at];
    BufferUse& use = contents.uses[at];
    use.is_loose = !on_ones.fault && on_ones.buffers[at].touched != footprint.touched;
    use.is_overwritten = footprint.stored.bytes > 0 && !footprint.reads_old_values;
    if (memory.has_given_role) continue;
    const bool is_stored = footprint.stored.bytes > 0, is_touched = footprint.touched.bytes > 0;
    if (!is_touched && !memory.slot.is_used && memory.is_written_by_candidate)
      use.role = Role::scratch;
    else if (!is_stored && footprint.updated.bytes == 0 && !memory.slot.is_written)
      use.role = Role::in;
    else if (is_stored && !memory.slot.is_read && footprint.read.bytes == 0 &&
             memory.slot.atomic == Slot::Atomic::none)
      use.role = Role::out;
    use.may_be_workspace = is_stored && footprint.reads_own_values && !footprint.reads_old_values;
  }
  // The only output is no workspace.
  const auto is_result = [](const BufferUse& use) {
    return (use.role == Role::out || use.role == Role::inout) && !use.may_be_workspace;
  };
  if (std::ranges::none_of(contents.uses, is_result))
    for (BufferUse& use : contents.uses) use.may_be_workspace = false;
}

class GroundSearch {
 public:
  GroundSearch(const Prober& oracle, Contents& contents, const CaseMaker& maker)
      : oracle_(oracle), contents_(contents), maker_(maker) {}

  // 0 where it does not run, and 3 where its results are valid and finite.
  int grade(const Values& values, const LaunchRule& rule) {
    contents_ = first_contents(oracle_.call());
    auto made = maker_.make({values}, rule);
    if (!made) {
      contents_.needs_small_integers = true;
      made = maker_.make({values}, rule);
    }
    if (!made) return 0;
    learn_uses(oracle_, *made, contents_);
    const int usual = grade_contents(values, rule);
    if (usual == best_grade || made->survey.conflict) return usual;

    const Contents before = contents_;
    for (BufferUse& use : contents_.uses) use.needs_positive = true;
    if (grade_contents(values, rule) <= usual) {
      contents_ = before;
      return usual;
    }
    const int positive = grade_contents(values, rule);
    for (BufferUse& use : contents_.uses) {
      use.needs_positive = false;
      use.needs_positive = grade_contents(values, rule) < positive;
    }
    return positive;
  }

  static constexpr int best_grade = 3;

 private:
  int grade_contents(const Values& values, const LaunchRule& rule) const {
    const auto tried = rehearse(maker_, oracle_.kernel(), {values}, rule);
    if (!tried) return 0;
    return !tried->is_valid ? 1 : verify::is_finite(tried->made.which, tried->seen.outputs) ? 3 : 2;
  }

  const Prober& oracle_;
  Contents& contents_;
  const CaseMaker& maker_;
};

}  // namespace

verify::Observation observe_on_emulator(const Kernel& kernel, const Case& which,
                                        const workload::Geometry& geometry) {
  const auto emulator = emu::open_device();
  verify::Subject subject{which.launches, {kernel.program}};
  subject.launches[0].geometry = {geometry.grid, geometry.block, geometry.shared_bytes};
  return verify::DeviceBuffers(*emulator, which, device::Guard::checked, rehearsal_timeout_s)
      .observe(subject, initial_contents(which), {}, 1);
}

std::optional<Rehearsal> rehearse(const CaseMaker& maker, const Kernel& oracle, const Draw& draw,
                                  const LaunchRule& rule) {
  auto made = maker.make(draw, rule);
  if (!made) return std::nullopt;
  Rehearsal rehearsal{&rule, std::move(*made)};
  const Case& which = rehearsal.made.which;
  rehearsal.seen = observe_on_emulator(oracle, which, rehearsal.made.geometry);
  rehearsal.is_valid =
      !rehearsal.seen.failure && !rehearsal.made.survey.conflict &&
      has_informative_output(which, initial_contents(which), rehearsal.seen.outputs);
  return rehearsal;
}

std::optional<Ground> find_ground(const Prober& oracle, const Learned& learned, Problem& problem,
                                  Contents& contents, const CaseMaker& maker,
                                  const SizeDrawer& drawer) {
  GroundSearch search(oracle, contents, maker);
  std::optional<Ground> best;
  int best_grade = 0;
  std::pair<Contents, bool> kept;
  std::vector<Values> tried;
  const std::size_t rules = learned.has_free_block ? learned.rules.size() : 1;
  for (const auto& [turn, has_wide_strides] :
       {std::pair{0, false}, {1, false}, {0, true}, {2, false}}) {
    problem.has_wide_strides = has_wide_strides;
    const Values values = drawer.round(turn);
    if (std::ranges::count(tried, values) > 0) continue;
    tried.push_back(values);
    // Only at the first sizes is it worth trying each block.
    for (std::size_t rule = 0; rule < (tried.size() == 1 ? rules : 1) && best_grade < 2; ++rule)
      if (const int grade = search.grade(values, learned.rules[rule]); grade > best_grade) {
        best_grade = grade;
        best = {values, grade == GroundSearch::best_grade};
        kept = {contents, has_wide_strides};
      }
    if (best_grade >= 2) break;
  }
  if (best) std::tie(contents, problem.has_wide_strides) = kept;
  return best;
}

}  // namespace workbench::infer

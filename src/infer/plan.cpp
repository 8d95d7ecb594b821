#include "infer/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/parallel.hpp"
#include "infer/blind.hpp"
#include "infer/draws.hpp"
#include "infer/reference_launch.hpp"
#include "infer/timing_case.hpp"
#include "workload/flags.hpp"

namespace workbench::infer {
namespace {

using verify::Purpose;
using workload::Geometry;

class Planner {
 public:
  Planner(const Request& request, Call& call, const Kernel& oracle)
      : request_(request),
        call_(call),
        oracle_(call, oracle),
        candidate_(call, request.candidate) {}

  // Nothing where the oracle cannot be understood.
  std::optional<Plan> plan() {
    auto problem = learn_problem(oracle_, of_oracle_, request_.manifest.multiple_of);
    if (!problem) return std::nullopt;
    problem_ = std::move(*problem);
    settle_sizes(call_, problem_);
    if (is_edit()) {
      of_candidate_ = learn_kernel(candidate_, scales[0], &problem_.extents, &problem_.point);
      allow_for(problem_, candidate_, of_candidate_);
    }
    const SizeDrawer drawer(call_, problem_, [&](const Values& values) {
      return maker_.fits_what_is_given(values, of_oracle_.rules[0]);
    });
    const auto ground = find_ground(oracle_, of_oracle_, problem_, contents_, maker_, drawer);
    if (!ground) return std::nullopt;
    is_finite_ = ground->is_finite;
    const Side oracle{oracle_, of_oracle_}, candidate{candidate_, of_candidate_};
    pairing_ = pair_launches(oracle, is_edit() ? &candidate : nullptr, problem_, maker_,
                             ground->round, request_.manifest.tolerance);
    if (pairing_.pairs.empty()) return std::nullopt;

    const std::vector<std::size_t>& sizes = drawer.open_sizes();
    for (std::size_t i = 1; is_edit() && !pairing_.has_match && i < sizes.size(); ++i) {
      Values swapped = ground->round;
      std::swap(swapped[sizes[i - 1]], swapped[sizes[i]]);
      weigh_race(swapped);
    }

    std::vector<DrawnCase> draws;
    // One that has mixed up its sizes shows its launch where they are all equal.
    if (!pairing_.doubt.empty() && !pairing_.mended && drawer.open_sizes().size() > 1) {
      const Values equal = drawer.equal(ground->round);
      Pairing other =
          pair_launches(oracle, &candidate, problem_, maker_, equal, request_.manifest.tolerance);
      if (other.has_match && unexplained_number(call_, problem_).empty()) {
        pairing_ = std::move(other);
        draws = {{{equal}, Purpose::round_sizes}, {{ground->round}, Purpose::odd_sizes}};
      }
    }
    std::ranges::move(
        draw_cases(call_, problem_, contents_, drawer, pairing_, ground->round, request_.seed),
        std::back_inserter(draws));
    Plan plan{make_cases(draws), pairing_.why_undecided, {}, {}, pairing_.notes, pairing_.mended};
    if (plan.cases.empty()) return std::nullopt;
    note_limits(plan);
    if (request_.multiprocessors > 0)
      add_timing_case(plan, {oracle_, is_edit() ? &candidate_ : nullptr, problem_, contents_,
                             drawer, pairing_.pairs[0], ground->round, request_.multiprocessors,
                             pairing_.has_partial_results, request_.timing_sizes});
    return plan;
  }

 private:
  bool is_edit() const { return request_.is_edit && request_.baseline; }

  // A baseline that has mixed up its sizes races at some, and is merely wrong at the others.
  void weigh_race(const Values& values) {
    const Pair& pair = pairing_.pairs[0];
    auto made = maker_.make({values}, *pair.oracle);
    const auto geometry = made ? candidate_geometry(pair, *made, {values}) : std::nullopt;
    if (!geometry || !made->survey.conflict ||
        !candidate_.survey(made->which, *geometry).is_free_of_conflicts)
      return;
    const std::string sizes = describe_sizes(made->which);
    pairing_.mended = {verify::Kind::race,
                       fmt::format("for {} it has {}", sizes, made->survey.conflict->what())};
    pairing_.doubt = fmt::format(
        "for {} the baseline has a race that the candidate has not, so it may be the one that is "
        "wrong; add a reference",
        sizes);
  }

  void note_limits(Plan& plan) const {
    const Pair& pair = pairing_.pairs[0];
    const auto has_one_block = [](const PlannedCase& one) {
      return one.which.launches[0].geometry.grid->count() == 1;
    };
    if (candidate_.kernel().signature.block_axes[0] && !candidate_.kernel().given.grid &&
        std::ranges::all_of(plan.cases, has_one_block))
      plan.notes.emplace_back(
          "it reads its block's index, but no valid case had two blocks; to look for races between "
          "them, give the call");
    for (std::size_t i = 0; i < call_.numbers.size(); ++i) {
      const Number& number = call_.numbers[i];
      if (const u64 most = problem_.uses[i].most;
          most < 1024 && problem_.uses[i].kind == NumberUse::Kind::size && !number.given)
        plan.notes.push_back(fmt::format("{} was at most {}, beyond which the {} does no more",
                                         number.slot.name, most,
                                         is_edit() ? "baseline" : "kernel"));
      if (problem_.uses[i].unit <= request_.manifest.multiple_of || number.is_hidden() ||
          number.given)
        continue;
      const std::string fault =
          fmt::format("it has no bound on its grid, so it overruns unless {} fills whole blocks",
                      number.slot.name);
      if (pair.candidate != nullptr && !pair.candidate->has_unguarded_axis() && !plan.mended)
        plan.mended = {verify::Kind::out_of_bounds, fault};
      plan.notes.push_back(fmt::format("{} was always a multiple of {}, as the {} needs",
                                       number.slot.name, problem_.uses[i].unit,
                                       is_edit() ? "baseline" : "kernel"));
    }
  }

  verify::Rules rules_for(const DrawnCase& drawn, const Case& which) const {
    verify::Rules rules{
        closeness_for(drawn.draw.fill, request_.manifest.tolerance),
        true,
        is_edit(),
        is_finite_ && (drawn.draw.fill != Fill::usual || drawn.purpose != Purpose::round_sizes),
        pairing_.blames_race && drawn.purpose == Purpose::round_sizes,
        pairing_.doubt};
    // The variance of three elements, say, has hardly a digit left.
    constexpr double small_size_slack = 100;
    if (drawn.has_short_rows)
      rules.closeness.slack = std::max(rules.closeness.slack, small_size_slack);
    for (std::size_t at = 0; at < which.buffers.size() && is_edit(); ++at)
      if (contents_.uses[at].may_be_workspace) rules.possible_workspaces.push_back(at);
    return rules;
  }

  // Sizes at which the baseline leaves its arrays may be ones that it was never meant for. False
  // where the case is then no valid one.
  bool weigh_irregularity(const OracleCase& made, const Survey& survey,
                          PlannedCase& planned) const {
    const std::size_t at = made.overrun.value_or(made.shortfall.value_or(0));
    const std::string sizes = describe_sizes(made.which), label = made.which.buffers[at].label();
    const u64 ours = survey.buffers[at].touched.end(),
              theirs = made.survey.buffers[at].touched.end();
    const u64 natural = *problem_.natural_bytes(call_, at, made.draw.values);
    const std::string fault = fmt::format("for {} it {} {}, reaching byte {} of {}", sizes,
                                          made.overrun ? "overruns" : "stops short of the end of",
                                          label, theirs, natural);
    if (maker_.is_regular(survey, at, made.draw.values)) {
      planned.mended = {made.overrun ? verify::Kind::out_of_bounds : verify::Kind::narrower, fault};
      if (made.overrun && made.which.buffers[at].is_compared()) return false;
    } else if (made.overrun && (survey.fault || ours > natural) &&
               (ours != theirs || survey.fault)) {
      return false;
    } else if (!made.overrun || ours < natural) {
      return true;
    }
    if (planned.rules.doubt.empty())
      planned.rules.doubt = fmt::format(
          "the baseline may not be meant for these sizes: {}. Leave them out with --multiple-of N, "
          "or add a reference",
          fault);
    return true;
  }

  std::optional<Geometry> candidate_geometry(const Pair& pair, const OracleCase& made,
                                             const Draw& draw) const {
    if (pair.candidate == nullptr) return request_.candidate.given.over(made.geometry);
    LaunchRule rule = *pair.candidate;
    // A stride that is far too long looks like none.
    for (std::size_t axis = 0; axis < 3; ++axis)
      rule.axes[axis].strides |=
          pair.oracle->axes[axis].strides && request_.candidate.signature.grid_size_axes[axis];
    return geometry_for(candidate_, rule, draw);
  }

  // A valid case is never dropped, though the candidate may show no end to its grid: every block
  // faults, as on an assertion, or has work. One that strides takes any grid. Of another, only the
  // first block is sure to be launched.
  Geometry fallback_geometry(const LaunchRule& rule, const OracleCase& made,
                             verify::Rules& rules) const {
    constexpr u32 several = 3;
    Geometry geometry{.block = rule.block.at(made.draw.values, request_.candidate)};
    bool does_all = !pairing_.has_partial_results;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (rule.axes[axis].strides) geometry.grid.*axis_of[axis] = several;
      does_all &= rule.axes[axis].strides || rule.axes[axis].kind == AxisRule::Kind::single;
    }
    geometry = request_.candidate.given.over(geometry);
    if (does_all || request_.candidate.given.grid) return geometry;
    const auto fault = candidate_.survey(made.which, geometry).fault;
    if (rules.doubt.empty() && (!fault || fault->kind != device::Fault::Kind::crash))
      rules.doubt = fmt::format("no grid was found for the candidate at {}; give --grid",
                                describe_sizes(made.which));
    return geometry;
  }

  // Where the baseline does less on a small grid, it is the oracle on a full one.
  std::optional<OracleCase> oracle_case(const DrawnCase& drawn, PlannedCase& planned) const {
    const Pair& pair = pairing_.pairs[drawn.pair];
    auto made = maker_.make(drawn.draw, *pair.oracle);
    if (!made || !drawn.draw.few_blocks || pair.candidate == nullptr ||
        pairing_.has_partial_results)
      return made;
    auto full = maker_.make({drawn.draw.values}, *pair.oracle);
    if (!full || bytes_touched(made->survey) >= bytes_touched(full->survey)) return made;
    planned.mended = {verify::Kind::mismatch,
                      fmt::format("it skips elements on a grid of {}",
                                  workload::format_dim3(made->geometry.grid))};
    return full;
  }

  // A case with no launch only tells of a fault that is mended.
  std::optional<PlannedCase> make_case(const DrawnCase& drawn) const {
    PlannedCase planned{.purpose = drawn.purpose};
    auto made = oracle_case(drawn, planned);
    if (!made || !is_as_meant(drawn, *made)) return std::nullopt;
    planned.rules = rules_for(drawn, made->which);
    auto geometry = candidate_geometry(pairing_.pairs[drawn.pair], *made, drawn.draw);
    if (!geometry)
      geometry = fallback_geometry(*pairing_.pairs[drawn.pair].candidate, *made, planned.rules);
    if (is_edit()) {
      const bool is_irregular = made->overrun || made->shortfall;
      const CandidateLaunch launch =
          maker_.launch_candidate(candidate_, *made, *geometry, is_irregular);
      if (is_irregular && !weigh_irregularity(*made, *launch.survey, planned)) return planned;
      set_geometry(made->which, launch.geometry, made->geometry);
    } else if (request_.baseline) {
      set_geometry(made->which, *geometry, request_.baseline->given.over(made->geometry));
    }
    planned.rounds = rounds_for(drawn, *made);
    planned.which = std::move(made->which);
    return planned;
  }

  std::vector<PlannedCase> make_cases(const std::vector<DrawnCase>& draws) {
    std::vector<std::optional<PlannedCase>> made(draws.size());
    parallel_for(draws.size(), [&](std::size_t i) { made[i] = make_case(draws[i]); });
    std::vector<PlannedCase> cases;
    std::set<std::pair<std::vector<std::string>, u32>> seen;
    for (auto& planned : made) {
      if (planned && planned->which.launches.empty() && !pairing_.mended)
        pairing_.mended = planned->mended;
      if (planned && !planned->which.launches.empty() &&
          seen.emplace(flags_of(planned->which), planned->rounds).second)
        cases.push_back(std::move(*planned));
    }
    return cases;
  }

  const Request& request_;
  Call& call_;
  Prober oracle_, candidate_;
  Learned of_oracle_, of_candidate_;
  Problem problem_;
  Contents contents_;
  CaseMaker maker_{oracle_, problem_, contents_, request_.seed};
  Pairing pairing_;
  bool is_finite_ = false;
};

}  // namespace

Plan plan_cases(const Request& request) {
  const Kernel& candidate = request.candidate;
  const Kernel& oracle = request.baseline ? *request.baseline : candidate;
  const Call call =
      make_call(request.manifest, request.given, oracle.signature, candidate.signature);
  if (request.manifest.has_reference()) {
    if (auto plan = plan_for_reference(request, call)) return std::move(*plan);
    return plan_blindly(request, call);
  }
  // Two builds of one source have one launch rule, which either may show.
  std::vector<const Kernel*> teachers = {&oracle};
  if (request.baseline && !request.is_edit) teachers.push_back(&candidate);
  for (const Kernel* teacher : teachers) {
    if (!teacher->program.surveyor || (request.is_edit && !candidate.program.surveyor)) continue;
    Call own = call;
    if (auto plan = Planner(request, own, *teacher).plan()) return std::move(*plan);
  }
  return plan_blindly(request, call);
}

}  // namespace workbench::infer

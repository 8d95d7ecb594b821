#include "sweep/sweep.hpp"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <set>

#include "artifact/write.hpp"
#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "suite/saved_code.hpp"
#include "sweep/check.hpp"
#include "sweep/rank.hpp"
#include "toolchain/headers.hpp"
#include "workload/expression.hpp"

namespace workbench::sweep {
namespace {

using Points = std::vector<Point*>;

// All that is built for one combination of values. Its points refer to it.
struct Build {
  Request request;
  std::shared_ptr<const suite::Toolchains> toolchains;
  std::exception_ptr error;
  std::vector<Point> points;
};

// The texts in the order of their first appearance, each with its items.
template <typename KeyOf>
std::vector<Points> group_by(const Points& points, const KeyOf& key_of) {
  std::map<std::string, std::size_t> places;
  std::vector<Points> groups;
  for (Point* point : points) {
    const std::size_t place = places.emplace(key_of(*point), groups.size()).first->second;
    groups.resize(std::max(groups.size(), place + 1));
    groups[place].push_back(point);
  }
  return groups;
}

void set_aside(Point& point, const std::string& reason) {
  record_decision(verify::decide({verify::Kind::not_run, reason}), point.job.record);
  point.is_settled = true;
}

bool has_guessed_block(const Point& point) {
  const workload::GeometryChoice& given =
      point.cases.empty() ? point.job.manifest->geometry : point.cases[0].launches[0].geometry;
  return !given.block && !verify::required_block(*point.job.candidate->kernel);
}

// A kernel is often right in many blocks, and far slower in some of them. The rows are still in the
// order of the points.
void add_inferred_launches(Group& group, const Points& points) {
  std::set<std::string> grids, blocks;
  bool has_guess = false;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const artifact::Record& record = points[i]->job.record;
    Row& row = group.rows[i];
    if (!points[i]->passed() || !record.inferred || (row.rank == 0 && !record.candidate->costs))
      continue;
    for (std::size_t at = 1; at < record.launch.size(); ++at) {
      if (record.launch[at - 1] == "--grid") grids.insert(row.grid = record.launch[at]);
      if (record.launch[at - 1] == "--block") blocks.insert(row.block = record.launch[at]);
    }
    has_guess |= has_guessed_block(*points[i]);
  }
  if (grids.size() < 2 && blocks.size() < 2) {
    for (Row& row : group.rows) row.grid = row.block = "";
  } else if (has_guess) {
    group.may_name_fastest &= blocks.size() == 1;
    group.notes.push_back(fmt::format(
        "{}; give --block, which may use the varied names",
        blocks.size() == 1 ? "the block is a guess, and counts and times depend on it"
                           : "the blocks are guesses that differ, and counts and times depend on "
                             "them, so no point is called fastest"));
  }
}

// Each point's outputs can then take the memory of the last one's. Fresh pages cost more than
// filling them, and the GPU would wait for that.
void keep_freed_memory() {
  mallopt(M_ARENA_MAX, 1);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
}

class Sweep {
 public:
  explicit Sweep(const Plan& plan)
      : plan_(plan),
        settings_(plan.request.settings),
        devices_(settings_.runs() || !settings_.arch ? settings_.device : "emu"),
        builds_(plan.points.size()) {}

  Result run() {
    result_.axes = plan_.axes;
    for (std::size_t i = 0; i < plan_.axes.size(); ++i)
      result_.roles.push_back(describe_role(plan_.axes, i, plan_.request));
    const double start_s = now_s();
    prepare_builds();
    try {
      const toolchain::SteadyHeaders steady;
      parallel_for(builds_.size(), [&](std::size_t i) { build(i); });
    } catch (const Interrupted&) {
      // What was built is listed.
    }
    result_.build_s = now_s() - start_s;
    Points all;
    for (Build& each : builds_)
      for (Point& point : each.points) all.push_back(&point);
    if (all.empty()) throw Interrupted{};
    rethrow_if_common(all);
    note_idle_axes(all);
    note_parameters_of_launch(all);
    const std::vector<Points> problems = problems_of(all);
    for (const Points& points : problems) settle(points, static_cast<u32>(problems.size()));
    rethrow_if_common(all);
    finish(all);
    return std::move(result_);
  }

 private:
  void progress(std::string_view text) const {
    if (settings_.on_progress) settings_.on_progress(text);
  }

  void prepare_builds() {
    std::map<std::string, std::vector<Build*>> by_toolchain;
    std::set<std::string> labels;
    workload::LoadedFiles files;  // so that each is read once
    for (std::size_t i = 0; i < builds_.size(); ++i) {
      Build& build = builds_[i];
      build.request = plan_.request;
      try {
        build.request = bind(plan_.request, plan_.axes, plan_.points[i]);
        workload::LoadedFiles& own_files = build.request.manifests[0].workload.files;
        own_files.insert(files.begin(), files.end());
        build.request.settings.on_progress = nullptr;
        plan_.complete(build.request);
        files = own_files;
        const std::string label = artifact::file_label(label_of(plan_.axes, plan_.points[i]));
        const std::string own =
            labels.insert(label).second ? label : fmt::format("{}.{}", label, i);
        for (fs::path* folder :
             {&build.request.settings.save_folder, &build.request.settings.code_folder})
          if (!folder->empty()) *folder /= own;
        if (auto& source = build.request.settings.baseline.source)
          bind_baseline(*source, build.request.manifests[0].source, plan_.axes);
        by_toolchain[build.request.settings.toolchain].push_back(&build);
      } catch (const Error&) {
        build.error = std::current_exception();
      }
    }
    if (by_toolchain.empty()) std::rethrow_exception(builds_[0].error);
    const std::vector shares(by_toolchain.begin(), by_toolchain.end());
    parallel_for(shares.size(), [&](std::size_t i) {
      const auto made = std::make_shared<suite::Toolchains>(shares[i].second[0]->request.settings);
      for (Build* build : shares[i].second) build->toolchains = made;
    });
    std::vector<std::string> releases;
    for (const auto& [name, builds] : shares)
      std::ranges::copy(builds[0]->toolchains->cuda_releases(builds[0]->request.manifests),
                        std::back_inserter(releases));
    devices_.expect_code_from(releases);
    const Build& first = *std::ranges::find(builds_, nullptr, &Build::error);
    result_.checked.run = start_run(*first.toolchains, first.request.settings);
    if (artifact::ToolchainInfo& shown = result_.checked.run.toolchain; varies("toolchain"))
      shown = {"several toolchains"};
    else if (shares.size() > 1)
      shown = {settings_.toolchain, contains(settings_.toolchain, "{") ? "" : shown.version};
  }

  std::vector<suite::Job> jobs_of(const Build& build) {
    if (build.error) std::rethrow_exception(build.error);
    const suite::Settings& settings = build.request.settings;  // The jobs point into it.
    auto jobs = build_jobs(build.request.manifests, *build.toolchains, settings, devices_);
    if (!settings.code_folder.empty())
      save_code(jobs, settings.code_folder, build.request.manifests.size() == 1);
    check_single_arguments(jobs);
    if (settings.runs()) prefetch_for_emulator(jobs, devices_);
    return jobs;
  }

  void build(std::size_t index) {
    Build& build = builds_[index];
    const Point blank{plan_.points[index], label_of(plan_.axes, plan_.points[index]),
                      &build.request.settings};
    try {
      for (suite::Job& job : jobs_of(build)) {
        Point& point = build.points.emplace_back(blank);
        point.job = std::move(job);
        prepare(point);
        if (plan_.counts_if_emulated && !point.is_settled && !devices_.uses_gpu_for(point.job.arch))
          build.request.settings.explain = true;
      }
    } catch (const Error& error) {
      const workload::Manifest& manifest = build.request.manifests[0];
      Point& point = build.points.emplace_back(blank);
      point.job = {.manifest = &manifest,
                   .record = {.kernel = manifest.name, .source = manifest.source.name}};
      point.error = std::current_exception();
      set_aside(point, error.what());
    }
    progress(fmt::format("built {}/{}  {}", ++built_, builds_.size(), blank.label));
  }

  // A launch that does not fit its kernel leaves the other points to go on.
  void prepare(Point& point) {
    suite::Job& job = point.job;
    try {
      if (job.candidate) point.cases = checked_cases(job, *point.settings);
    } catch (const Error& error) {
      point.error = std::current_exception();
      job.candidate.reset();
      return set_aside(point, error.what());
    }
    point.is_settled = !job.candidate;
    if (!job.candidate) return;
    if (const auto why = why_not_run(job.arch, *point.settings, devices_)) set_aside(point, *why);
  }

  // An error that every point has is the user's, as it would be in `run`.
  static void rethrow_if_common(const Points& all) {
    if (!interrupted() && std::ranges::all_of(all, [](const Point* one) { return !!one->error; }))
      std::rethrow_exception(all[0]->error);
  }

  bool varies(std::string_view name) const {
    return std::ranges::count(plan_.axes, name, &Axis::name) > 0;
  }

  std::string kernel_of(const Point& point) const {
    const bool has_several =
        std::ranges::any_of(builds_, [](const Build& build) { return build.points.size() > 1; });
    return has_several ? title_of(point.job.record) : point.job.manifest->name;
  }

  void note_idle_axes(Points built) {
    std::erase_if(built, [](const Point* point) { return !point->job.candidate; });
    std::map<const Point*, std::string> works, codes;
    for (const Point* point : built) {
      works[point] = key_of_work(*point);
      codes[point] = point->job.candidate->module->cubin_hash;
    }
    for (std::size_t at = 0; at < plan_.axes.size(); ++at) {
      const auto lines = group_by(built, [&](const Point& point) {
        Values others = point.values;
        others[at].clear();
        return point.job.origin.kernel + label_of(plan_.axes, others);
      });
      const auto is_idle = [&](const auto& keys) {
        return lines.size() < built.size() && std::ranges::all_of(lines, [&](const Points& line) {
                 return group_by(line, [&](const Point& one) { return keys.at(&one); }).size() == 1;
               });
      };
      const std::string& name = plan_.axes[at].name;
      const bool is_macro = contains(result_.roles[at], "macro");
      const std::string advice =
          is_macro ? "; check its spelling, and that the source defines it only under #ifndef" : "";
      if (is_idle(works))
        result_.notes.push_back(fmt::format(
            "{} changes nothing: its values give the same code and the same call{}", name, advice));
      else if (is_macro && is_idle(codes) && !contains(result_.roles[at], "size"))
        result_.notes.push_back(fmt::format("{} changes no code{}", name, advice));
    }
  }

  // Such a parameter may be a tile's width, and buffers made to fit a tile hide what it leaves out.
  void note_parameters_of_launch(const Points& all) {
    const workload::Overrides& call = plan_.request.call;
    const std::string launch = join({call.grid, call.block, call.shared_bytes}, " ");
    for (const Axis& axis : plan_.axes) {
      const auto passes_it = [&](const Point* point) {
        const workload::Manifest& manifest = *point->job.manifest;
        return point->job.candidate && !manifest.has_reference() &&
               std::ranges::count(manifest.some_arguments, axis.name,
                                  &workload::GivenArgument::parameter) > 0;
      };
      if (axis.values.size() > 1 && workload::mentions(launch, axis.name) &&
          std::ranges::any_of(all, passes_it))
        result_.notes.push_back(fmt::format(
            "the values of {} are not checked against each other, since each has buffers inferred "
            "for it; if it only describes the launch, give all the arguments",
            axis.name));
    }
  }

  // A point that has no call stands with the one that it is most like.
  std::vector<Points> problems_of(const Points& all) const {
    std::map<const Point*, std::string> keys;
    for (const Point* point : all)
      if (point->job.candidate) keys[point] = kernel_of(*point) + "\n" + key_of_problem(*point);
    return group_by(all, [&](const Point& point) {
      if (keys.contains(&point)) return keys[&point];
      std::string key = kernel_of(point) + "\n";
      const std::string kernel = key;
      std::size_t most_shared = 0;
      for (const Point* other : all) {
        if (!keys.contains(other) || !keys[other].starts_with(kernel)) continue;
        std::size_t shared = 1;
        for (std::size_t i = 0; i < point.values.size(); ++i)
          shared += point.values[i] == other->values[i] ? 1 : 0;
        if (shared > most_shared) key = keys[other];
        most_shared = std::max(most_shared, shared);
      }
      return key;
    });
  }

  void settle(const Points& points, u32 races) {
    suite::Memo memo;
    const auto on_checked = [&](const Point& point) { progress("checked " + point.label); };
    const double start_s = now_s();
    auto all_rivals = check_points(points, {devices_, memo, plan_.trusts_first, on_checked});
    const double checked_s = now_s();
    for (Rivals& rivals : all_rivals) {
      std::map<const Point*, timing::Standing> standings;
      progress("timing");
      try {
        if (!interrupted()) standings = rank_points(rivals, devices_, memo, races);
      } catch (const Interrupted&) {
        // The verdicts stand.
      }
      add_group(rivals, standings);
    }
    result_.check_s += checked_s - start_s;
    result_.timing_s += now_s() - checked_s;
  }

  void add_group(Rivals& rivals, std::map<const Point*, timing::Standing>& standings) {
    Group group{kernel_of(*rivals.points[0]),
                {},
                rivals.is_disputed,
                rivals.may_name_fastest,
                rivals.notes};
    auto& records = result_.checked.run.records;
    for (Point* point : rivals.points) {
      if (!point->is_settled) set_aside(*point, "the sweep was interrupted");
      const timing::Standing& standing = standings[point];
      group.rows.push_back(
          {point->values, records.size(), standing.rank, standing.speed, standing.times_us});
      artifact::Record& record = records.emplace_back(point->job.record);
      record.kernel = fmt::format("{} {}", group.kernel, point->label);
      record.full_name.clear();
      if (!point->settings->has_baseline()) record.baseline_error.clear();
    }
    add_inferred_launches(group, rivals.points);
    std::ranges::stable_sort(group.rows, {}, [](const Row& row) {
      return std::tuple(row.rank == 0, row.rank, row.speed.ratio);
    });
    result_.groups.push_back(std::move(group));
  }

  void finish(const Points& all) {
    suite::Result& checked = result_.checked;
    for (const Point* point : all) {
      checked.had_bad_input |= point->job.could_not_build || (point->error && point->job.candidate);
      if (!point->device.is_null() && checked.run.device["kind"].string() != "gpu")
        checked.run.device = point->device;
    }
    if (settings_.times()) checked.why_untimed = devices_.why_no_gpu().value_or("");
    checked.run.partial = interrupted();
  }

  const Plan& plan_;
  const suite::Settings& settings_;
  suite::Devices devices_;
  std::vector<Build> builds_;
  std::atomic<std::size_t> built_ = 0;
  Result result_;
};

}  // namespace

Result run_sweep(const Plan& plan) {
  constexpr std::size_t most_builds = 16384;
  if (const std::size_t builds = plan.points.size() * plan.request.manifests.size();
      builds > most_builds)
    throw Error("--vary",
                fmt::format("{} points of {} kernels make {} builds, and the limit is {}",
                            plan.points.size(), plan.request.manifests.size(), builds, most_builds),
                "list fewer values, or fewer kernels");
  const DeferInterrupts deferral;
  if (plan.request.settings.times()) keep_freed_memory();
  return Sweep(plan).run();
}

suite::Conclusion conclude(const Result& result, bool strict) {
  // Only the points are timed, never their baselines.
  suite::Result checked = result.checked;
  if (std::ranges::any_of(result.groups, [](const Group& one) { return one.rows[0].rank > 0; }))
    checked.run.mode = "correct";
  suite::Conclusion conclusion = suite::conclude(checked, strict);
  if (conclusion.standing != suite::Standing::failed &&
      std::ranges::any_of(result.groups, &Group::is_disputed))
    return {suite::Standing::unchecked, "points disagree, and nothing says which are right"};
  return conclusion;
}

}  // namespace workbench::sweep

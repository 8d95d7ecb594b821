#include "sweep/rank.hpp"

#include <algorithm>
#include <utility>

#include "suite/speed.hpp"

namespace workbench::sweep {
namespace {

using workload::Case;
using Points = std::vector<Point*>;
using Standings = std::map<const Point*, timing::Standing>;

verify::Subject subject_of(const Point& point) {
  return sides_of(point.job, *point.timing.which).candidate;
}

// Inferred buffers and workspaces differ in length, and a longer one starts with the same elements.
Case case_for_all(const Points& points) {
  Case common = *points[0]->timing.which;
  for (const Point* point : points)
    for (std::size_t at = 0; const workload::Buffer& buffer : point->timing.which->buffers) {
      if (at == common.buffers.size()) common.buffers.push_back(buffer);
      common.buffers[at].count = std::max(common.buffers[at].count, buffer.count);
      ++at;
    }
  return common;
}

// Only a given call is known to be the same work for all.
std::string key_of_inferred_call(const Point& point) {
  if (!point.cases.empty()) return "";
  Case which = *point.timing.which;
  for (workload::Buffer& buffer : which.buffers) buffer.count = 0;
  return suite::key_of_buffers(which, false) + describe_sizes(which) +
         suite::key_of_arguments(which.launches);
}

Points fit_to_race(const Points& all) {
  Points points;
  for (Point* point : all) {
    if (!point->passed() || !point->timing.which) continue;
    artifact::Record& record = point->job.record;
    std::string why = point->timing.why_no_speed;
    if (!record.candidate->borrowed.empty()) why = "the code is not the toolchain's own";
    if (!points.empty() && key_of_inferred_call(*point) != key_of_inferred_call(*points[0]))
      why = "its inferred call is not that of the others; give the call";
    if (why.empty())
      points.push_back(point);
    else
      record.notes.push_back("not timed: " + why);
  }
  return points;
}

// Points with the same code and launch run as one.
Standings race_points(device::Device& device, const Points& points, const Case& common,
                      const workload::Inputs& inputs, u32 races) {
  const suite::Settings& settings = *points[0]->settings;
  verify::DeviceBuffers buffers(device, common, device::Guard::plain, settings.timeout_s);
  std::vector<device::Workload> workloads;
  std::map<std::string, std::size_t> known;
  std::vector<std::size_t> places;
  for (const Point* point : points) {
    const verify::Subject subject = subject_of(*point);
    const auto [place, is_new] =
        known.emplace(suite::key_of_code(subject) + suite::key_of_shapes(subject.launches) +
                          suite::key_of_arguments(subject.launches),
                      workloads.size());
    places.push_back(place->second);
    if (is_new)
      workloads.push_back(workloads.empty() ? buffers.stage(subject, inputs)
                                            : buffers.stage_another(subject, inputs));
  }
  const std::vector<timing::Raced> raced =
      timing::race_workloads(device, workloads, timing_options(buffers, settings, races));
  Standings standings;
  for (std::size_t i = 0; i < points.size() && !raced.empty(); ++i) {
    const auto& [standing, time] = raced[places[i]];
    points[i]->job.record.candidate->timing = time;
    standings[points[i]] = standing;
    standings[points[i]].rank =
        1 + std::ranges::count_if(places, [&](std::size_t other) {
          return raced[other].standing.rank < raced[places[i]].standing.rank;
        });
  }
  return standings;
}

}  // namespace

Standings rank_points(Rivals& rivals, suite::Devices& devices, suite::Memo& memo, u32 races) {
  Points points = fit_to_race(rivals.points);
  while (!points.empty()) {
    const Point& first = *points[0];
    const Case common = case_for_all(points);
    const workload::Inputs inputs =
        memo.data(*first.job.manifest, common, first.settings->timeout_s).inputs;
    const suite::Devices::Lease lease = devices.lease(first.job.arch);
    try {
      return race_points(*lease.device, points, common, inputs, races);
    } catch (const device::Fault& fault) {
      // It does not say whose it was, so each is timed alone.
      const auto fails_alone = [&](Point* point) {
        artifact::Record& record = point->job.record;
        measure_speed(*lease.device, common, inputs, {subject_of(*point)}, *point->settings, races,
                      record);
        return !std::exchange(record.candidate->timing, std::nullopt);
      };
      if (std::erase_if(points, fails_alone) > 0) continue;
      rivals.notes.push_back(std::string("not ranked, for a fault that no point has alone: ") +
                             fault.what());
      break;
    }
  }
  return {};
}

}  // namespace workbench::sweep

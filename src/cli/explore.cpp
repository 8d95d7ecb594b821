#include "report/explore.hpp"

#include "cli/replay_options.hpp"
#include "workload/catalog.hpp"
#include "workload/forge_targets.hpp"

namespace workbench::cli {
namespace {

// The catalog and every other kernel that has a run, by name; then the Forge targets.
std::vector<report::KnownKernel> known_kernels(const artifact::Sightings& sightings,
                                               bool with_catalog) {
  std::map<std::string, report::KnownKernel> by_name;
  if (with_catalog) {
    for (const auto& manifest : workload::catalog()) by_name[manifest.name] = {manifest.name};
    for (const auto& target : workload::forge_targets()) by_name[target.name] = {target.name, true};
  }
  for (const auto& [name, sighting] : sightings)
    by_name[name] = {name, sighting.is_forge, &sighting};

  std::vector<report::KnownKernel> kernels;
  for (const bool is_forge : {false, true})
    for (const auto& [name, kernel] : by_name)
      if (kernel.is_forge == is_forge) kernels.push_back(kernel);
  return kernels;
}

}  // namespace

int explore_command(CommandLine& line) {
  artifact::Selection selection = {.all_runs = true};
  add_selection(line, selection);
  add_filters(line, selection.filter);
  const Format format = line.parse();

  artifact::Sightings sightings;
  if (artifact::has_runs(selection.folder))
    sightings = latest_sightings(find_latest_runs(line, selection, std::nullopt));
  const auto kernels = known_kernels(sightings, selection.suite.empty());
  if (format == Format::json)
    print_json(report::explore_json(kernels));
  else
    report::print_explore(kernels);
  return exit_ok;
}

}  // namespace workbench::cli

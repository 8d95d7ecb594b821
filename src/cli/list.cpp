#include <fmt/core.h>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "workload/catalog.hpp"

namespace workbench::cli {
namespace {

using Manifests = std::vector<workload::Manifest>;
using Suites = std::vector<workload::Suite>;

Json to_json(const Manifests& manifests, const Suites& suites) {
  Json kernels = Json::array(), members = Json::object();
  for (const auto& manifest : manifests) {
    Json kernel = Json::object({{"kernel", manifest.name},
                                {"description", manifest.description},
                                {"source", manifest.source.name},
                                {"suites", manifest.suites},
                                {"aliases", manifest.aliases}});
    if (!manifest.affects.empty()) kernel.set("affects", manifest.affects);
    kernels.push(std::move(kernel));
  }
  for (const auto& suite : suites) members.set(suite.name, suite.kernels);
  return Json::object({{"kernels", kernels}, {"suites", members}});
}

// In forge-workbench's layout, which scripts parse.
void print_list(const Manifests& manifests, const Suites& suites) {
  say("Available kernels:\n");
  for (const auto& manifest : manifests)
    say("  {:<20} {}{}\n", manifest.name, manifest.description,
        manifest.affects.empty() ? "" : fmt::format(" (wrong in {})", manifest.affects));
  say("\nOther names:\n");
  for (const auto& manifest : manifests)
    for (const auto& alias : manifest.aliases) say("  {:<20} {}\n", alias, manifest.name);
  if (suites.empty()) return;
  say("\nAvailable suites:\n");
  for (const auto& [name, kernels] : suites)
    say("  {:<20} ({}) {}\n", name, kernels.size(), join(kernels, ", "));
}

}  // namespace

int list_command(CommandLine& line) {
  std::string suite;
  line.option("--suite", "NAME", suite, "Only the kernels of this suite");
  const Format format = line.parse();

  const Manifests manifests = suite.empty() ? workload::catalog() : workload::catalog_suite(suite);
  const Suites suites = suite.empty() ? workload::catalog_suites() : Suites{};
  if (format == Format::json)
    print_json(to_json(manifests, suites));
  else
    print_list(manifests, suites);
  return exit_ok;
}

}  // namespace workbench::cli

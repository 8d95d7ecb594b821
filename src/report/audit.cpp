#include "report/audit.hpp"

#include <fmt/core.h>

#include <map>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "cubin/names.hpp"
#include "report/json_stream.hpp"
#include "report/table.hpp"

namespace workbench::report {
namespace {

// One missing wait often trips many instructions. JSON has them all.
constexpr std::size_t most_hazards_shown = 10;

void print_hazards(const sass::AuditedKernel& kernel) {
  const std::vector<sass::Hazard>& hazards = kernel.findings.hazards;
  say("{} {} ({}, {})\n", paint(Colour::red, "HAZARD"), printable(cubin::demangle(kernel.name)),
      kernel.arch.name(), printable(kernel.place));
  for (const sass::Hazard& hazard :
       std::span(hazards).first(std::min(hazards.size(), most_hazards_shown))) {
    say("  {}\n", hazard.message);
    if (hazard.cause) say("      {:#06x}  {}\n", hazard.cause->offset, hazard.cause->text);
    say("    > {:#06x}  {}\n", hazard.place.offset, hazard.place.text);
  }
  if (hazards.size() > most_hazards_shown) {
    say("  and {} more; --format json lists them\n", hazards.size() - most_hazards_shown);
  }
  say("\n");
}

void print_gaps(const sass::Audit& audit) {
  std::map<std::string_view, std::size_t> kernels_by_gap;
  for (const sass::AuditedKernel& kernel : audit.kernels) {
    for (const std::string& gap : kernel.findings.gaps) ++kernels_by_gap[gap];
  }
  for (const auto& [gap, count] : kernels_by_gap) {
    say("not fully known, in {}: {}\n", count_of(count, "kernel"), gap);
  }
}

Json hazard_json(const sass::Hazard& hazard) {
  const auto& cause = hazard.cause;
  return Json::object(
      {{"kind", sass::hazard_name(hazard.kind)},
       {"offset", hazard.place.offset},
       {"instruction", hazard.place.text},
       {"register", hazard.register_name.empty() ? Json() : Json(hazard.register_name)},
       {"cause_offset", cause ? Json(cause->offset) : Json()},
       {"cause_instruction", cause ? Json(cause->text) : Json()},
       {"message", hazard.message}});
}

Json kernel_json(const sass::AuditedKernel& kernel) {
  Json hazards = Json::array();
  for (const sass::Hazard& hazard : kernel.findings.hazards) hazards.push(hazard_json(hazard));
  return Json::object({{"kernel", kernel.name},
                       {"place", kernel.place},
                       {"arch", kernel.arch.name()},
                       {"sass_total", kernel.instructions},
                       {"hazards", hazards},
                       {"gaps", kernel.findings.gaps}});
}

}  // namespace

void print_audit(const sass::Audit& audit) {
  u64 instructions = 0;
  for (const sass::AuditedKernel& kernel : audit.kernels) {
    instructions += kernel.instructions;
    if (!kernel.findings.hazards.empty()) print_hazards(kernel);
  }
  print_gaps(audit);

  const std::size_t hazardous = audit.count_hazardous();
  const std::size_t incomplete = audit.count_incomplete();
  say("{}, {}: {} clean, {} with hazards{}\n", count_of(audit.kernels.size(), "kernel"),
      count_of(instructions, "instruction"), audit.kernels.size() - hazardous - incomplete,
      hazardous, incomplete > 0 ? fmt::format(", {} checked only in part", incomplete) : "");
}

void print_audit_json(const sass::Audit& audit, const std::vector<std::string>& files) {
  const Json summary = Json::object({{"kernels", audit.kernels.size()},
                                     {"with_hazards", audit.count_hazardous()},
                                     {"checked_in_part", audit.count_incomplete()}});
  JsonStream stream("kernels", {{"files", files}, {"summary", summary}});
  for (const sass::AuditedKernel& kernel : audit.kernels)
    stream.add(kernel_json(kernel).dump_line());
  stream.close(audit.problems);
}

}  // namespace workbench::report

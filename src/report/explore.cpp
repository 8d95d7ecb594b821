#include "report/explore.hpp"

#include <fmt/core.h>

#include "base/terminal.hpp"
#include "base/unicode.hpp"
#include "report/replay_text.hpp"

namespace workbench::report {

using namespace artifact;

namespace {

constexpr char row_layout[] = "{:<22} {:<6} {:<13} {:>5} {:>5} {:>5}  {}\n";
constexpr std::size_t rule_length = 78;

// forge-workbench's words for where a kernel comes from.
std::string_view origin_of(const KnownKernel& kernel) { return kernel.is_forge ? "forge" : "hand"; }

std::string_view bucket_text(const Sighting& sighting) {
  return sighting.bucket ? name_of(*sighting.bucket) : "?";
}

std::optional<u32> count_in(const KnownKernel& kernel, u32 Side::*member) {
  if (kernel.latest == nullptr || !kernel.latest->record.candidate) return std::nullopt;
  return *kernel.latest->record.candidate.*member;
}

void print_row(const KnownKernel& kernel) {
  const auto count = [&](u32 Side::*member) {
    const auto value = count_in(kernel, member);
    return value ? std::to_string(*value) : "-";
  };
  const Sighting* latest = kernel.latest;
  say(row_layout, printable(kernel.name), origin_of(kernel),
      latest != nullptr ? bucket_text(*latest) : "(no runs)", count(&Side::regs),
      count(&Side::sass_total), count(&Side::sass_non_nop),
      latest != nullptr ? printable(latest->file) : "-");
}

}  // namespace

void print_explore(const std::vector<KnownKernel>& kernels) {
  std::vector<const Record*> records;
  Tally tally;
  for (const auto& kernel : kernels) {
    if (kernel.latest == nullptr) continue;
    records.push_back(&kernel.latest->record);
    add_to(tally, kernel.latest->record);
  }
  print_problems(records);
  say(row_layout, "name", "class", "last bucket", "regs", "sass", "nop", "source");
  say("{}\n", std::string(rule_length, '-'));
  for (const auto& kernel : kernels) print_row(kernel);
  say("\nTotal: {} kernels  ({} with runs, {} without)\n", kernels.size(), records.size(),
      kernels.size() - records.size());
  if (records.empty())
    say("Make a first run with `workbench run --suite all --compare 'ptxas -O0'`.\n");
  else
    say("Latest verdicts: {}\nLatest classes: {}\n", verdicts_cell(tally).text,
        classes_text(tally));
}

Json explore_json(const std::vector<KnownKernel>& kernels) {
  Json list = Json::array();
  for (const auto& kernel : kernels) {
    const Sighting* latest = kernel.latest;
    Json json = Json::object({{"kernel", kernel.name},
                              {"origin", origin_of(kernel)},
                              {"bucket", latest != nullptr ? Json(bucket_text(*latest)) : Json()},
                              {"regs", count_in(kernel, &Side::regs)},
                              {"sass_total", count_in(kernel, &Side::sass_total)},
                              {"sass_non_nop", count_in(kernel, &Side::sass_non_nop)},
                              {"file", latest != nullptr ? Json(latest->file) : Json()}});
    if (latest != nullptr) add_outcome(json, latest->record);
    list.push(std::move(json));
  }
  return Json::object({{"kernels", list}});
}

}  // namespace workbench::report

#include "hunt/journal.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace workbench::hunt {
namespace {

constexpr std::string_view schema = "workbench.hunt/v1";

u64 count_in(const Json& json, std::string_view key) {
  return std::max<s64>(json[key].integer(), 0);
}

Json to_json(const Finding& finding) {
  return Json::object({{"folder", finding.folder},
                       {"cause", finding.cause},
                       {"known_bug", finding.known_bug.empty() ? Json() : Json(finding.known_bug)},
                       {"hits", finding.hits},
                       {"program", finding.program},
                       {"instructions", finding.instructions},
                       {"reproduced", finding.is_reproduced},
                       {"verdict", finding.verdict},
                       {"reason", finding.reason},
                       {"device", finding.device}});
}

Finding finding_from(const Json& json) {
  return {json["folder"].string(),     json["cause"].string(),  json["known_bug"].string(),
          count_in(json, "program"),   count_in(json, "hits"),  count_in(json, "instructions"),
          json["verdict"].string(),    json["reason"].string(), json["device"].string(),
          json["reproduced"].boolean()};
}

}  // namespace

void Tally::add(const Tally& other) {
  programs += other.programs;
  passed += other.passed;
  refused += other.refused;
  undecided += other.undecided;
}

std::string Journal::difference_from(const Journal& other) const {
  const auto describe = [](const Journal& one) {
    return fmt::format("{} {} for {} with seed {}", one.toolchain, one.version, one.arch,
                       one.generator.seed);
  };
  if (describe(*this) == describe(other)) return "";
  return fmt::format("it is of {}, not of {}", describe(*this), describe(other));
}

fs::path journal_in(const fs::path& folder) { return folder / "hunt.json"; }

Json summary_of(const Journal& journal) {
  Json findings = Json::array();
  for (const Finding& finding : journal.findings) findings.push(to_json(finding));
  const Generator& generator = journal.generator;
  return Json::object(
      {{"schema", schema},
       {"toolchain", journal.toolchain},
       {"version", journal.version},
       {"arch", journal.arch},
       {"seed", std::to_string(generator.seed)},
       {"generator", generator_version},
       {"left_out", std::vector(generator.left_out.begin(), generator.left_out.end())},
       {"shard", journal.shard.name()},
       {"wanted_programs", journal.wanted_programs},
       {"programs", journal.tally.programs},
       {"passed", journal.tally.passed},
       {"refused", journal.tally.refused},
       {"undecided", journal.tally.undecided},
       {"failed", journal.hits.size()},
       {"seconds", journal.seconds},
       {"finished", journal.is_finished},
       {"findings", findings}});
}

void save_journal(const Journal& journal, const fs::path& folder) {
  Json hits = Json::array();
  for (const Hit& hit : journal.hits)
    hits.push(Json::object({{"program", hit.program},
                            {"cause", hit.cause.text()},
                            {"instructions", hit.instructions},
                            {"ptx", hit.ptx}}));
  write_file(journal_in(folder),
             summary_of(journal).set("started", journal.started).set("hits", hits).dump() + "\n");
}

Journal read_journal(const fs::path& folder) {
  const std::string file = journal_in(folder).string();
  const Json json = parse_json(read_text(file), file);
  const auto seed = parse_unsigned(json["seed"].string());
  if (json["schema"].string() != schema || !seed || json["hits"].kind() != Json::Kind::array)
    throw Error(file, "it is damaged, or from a later release",
                "use another folder, or that release");
  if (json["generator"].integer() != generator_version)
    throw Error(file, "its programs came from another release's generator",
                "its findings still run; to hunt further, use another folder");
  Journal journal{json["toolchain"].string(),
                  json["version"].string(),
                  json["arch"].string(),
                  {*seed, parse_arch(json["arch"].string()).sm},
                  parse_shard(json["shard"].string(), file)};
  for (const Json& feature : json["left_out"].items())
    journal.generator.left_out.insert(feature.integer());
  if (json["wanted_programs"].is_number())
    journal.wanted_programs = count_in(json, "wanted_programs");
  journal.tally = {count_in(json, "programs"), count_in(json, "passed"), count_in(json, "refused"),
                   count_in(json, "undecided")};
  journal.started = count_in(json, "started");
  journal.seconds = std::max(0.0, json["seconds"].number());
  journal.is_finished = json["finished"].boolean();
  for (const Json& hit : json["hits"].items())
    journal.hits.push_back({count_in(hit, "program"), reduce::parse_cause(hit["cause"].string()),
                            count_in(hit, "instructions"), hit["ptx"].string()});
  for (const Json& each : json["findings"].items()) {
    const std::string name = journal.findings.emplace_back(finding_from(each)).folder;
    if (name.empty() || name[0] == '.' || contains(name, "/"))
      throw Error(file, fmt::format("'{}' is no name for a finding's folder", name),
                  "use another folder");
  }
  return journal;
}

}  // namespace workbench::hunt

#include "report/bisection.hpp"

#include <fmt/core.h>

#include <set>

#include "artifact/finding_json.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "report/table.hpp"

namespace workbench::report {
namespace {

using artifact::Record;
using bisect::Bisection;
using bisect::History;
using bisect::Outcome;
using bisect::Range;

Cell outcome_cell(Outcome outcome) {
  switch (outcome) {
    case Outcome::good: return {"good", Colour::green};
    case Outcome::wrong: return {"wrong", Colour::red};
    case Outcome::cannot_build: return {"cannot build", Colour::yellow};
    default: return {"undecided", Colour::yellow};
  }
}

std::string span_text(const Bisection& bisection, std::size_t first, std::size_t last) {
  const std::string& name = bisection.versions[first].name;
  return first == last ? name : name + " to " + bisection.versions[last].name;
}

std::string reason_text(const Record& record) {
  std::string line = printable(record.reason.substr(0, record.reason.find('\n')));
  if (bisect::outcome_of(record) != Outcome::wrong) return line;
  return record.verdict == artifact::Verdict::wrong
             ? line
             : fmt::format("{}: {}", name_of(record.verdict), line);
}

std::string devices_text(const History& history) {
  std::set<std::string> names;
  for (const auto& [place, record] : history.records)
    if (record.device != "none") names.insert(record.device == "gpu" ? "the GPU" : "the emulator");
  return names.empty() ? "" : ", on " + join({names.begin(), names.end()}, " and ");
}

void print_ranges(const Bisection& bisection, const History& history) {
  Table table{std::vector<Column>(4)};
  for (const Range& range : history.ranges(bisection.span)) {
    const std::string tried = bisection.is_of_commits ? fmt::format("{} of {} tried", range.tried,
                                                                    range.last - range.first + 1)
                                                      : count_of(range.tried, "release");
    table.rows.push_back({span_text(bisection, range.first, range.last), tried,
                          outcome_cell(range.outcome),
                          reason_text(history.records.at(range.last))});
  }
  drop_empty_columns(table);
  print_table(table, 2);
}

void print_releases_answer(const Bisection& bisection, const History& history) {
  std::vector<std::string> spans;
  for (const Range& range : history.wrong_ranges(bisection.span))
    spans.push_back(span_text(bisection, range.first, range.last));
  if (!spans.empty())
    say("  Wrong in ptxas {}.\n", join(spans, ", "));
  else
    say("  Wrong in no release that was judged{}.\n",
        history.shows_a_bug() ? ", but the newest cannot build it" : "");
}

void print_commits_answer(const Bisection& bisection, const History& history) {
  const bisect::Outcomes outcomes = history.outcomes();
  const auto text = [&](std::size_t place) { return outcome_cell(outcomes.at(place)).text; };
  const auto change = bisect::find_change(outcomes);
  if (!change) {
    const auto [newest, outcome] = *outcomes.rbegin();
    if (outcome == Outcome::undecided)
      say("  The newest commit is undecided. Mend that, or end the search earlier with --to.\n");
    else
      say("  No change was found: it is \"{}\" at the oldest commit and at the newest.\n",
          text(newest));
    return;
  }
  const std::size_t count = change->after - change->before;
  say("  It goes from \"{}\" to \"{}\" at {}:\n", text(change->before), text(change->after),
      count == 1 ? "this commit" : fmt::format("one of {} commits", count));
  constexpr std::size_t shown_at_each_end = 4;
  for (std::size_t i = 0; i < count; ++i) {
    const bisect::Version& commit = bisection.versions[change->before + 1 + i];
    if (i < shown_at_each_end || i + shown_at_each_end >= count)
      say("    {}  {}  {}\n", commit.name, commit.date, printable(commit.subject));
    else if (i == shown_at_each_end)
      say("    ...\n");
  }
}

// Each is given once, with the first and the last version that have it.
void print_notes(const Bisection& bisection, const History& history) {
  std::map<std::string, std::vector<std::size_t>> places;
  for (const auto& [place, record] : history.records) {
    for (const std::string& note : record.notes) places[note].push_back(place);
    if (record.candidate) places[record.candidate->borrowed].push_back(place);
  }
  places.erase("");
  for (const auto& [note, where] : places)
    say("  In {} ({}): {}.\n", count_of(where.size(), "version"),
        span_text(bisection, where.front(), where.back()), printable(note));
  if (history.has(Outcome::wrong) && !history.has(Outcome::good))
    say("  No version that was tried gets it right, so the kernel or its oracle may be at "
        "fault.\n");
}

Json version_json(const Bisection& bisection, std::size_t place) {
  const bisect::Version& version = bisection.versions[place];
  Json json = Json::object({{"version", version.name}});
  if (bisection.is_of_commits) json.set("date", version.date).set("subject", version.subject);
  return json;
}

Json history_json(const Bisection& bisection, const History& history) {
  const auto span = [&](const Range& range) {
    return Json::object({{"first", bisection.versions[range.first].name},
                         {"last", bisection.versions[range.last].name}});
  };
  Json wrong = Json::array(), ranges = Json::array(), tried = Json::array();
  for (const Range& range : history.wrong_ranges(bisection.span)) wrong.push(span(range));
  for (const Range& range : history.ranges(bisection.span))
    ranges.push(span(range).set("outcome", name_of(range.outcome)).set("tried", range.tried));
  for (const auto& [place, record] : history.records) {
    Json json = version_json(bisection, place);
    json.set("outcome", name_of(bisect::outcome_of(record)))
        .set("verdict", name_of(record.verdict));
    json.set("reason", record.reason).set("arch", record.arch).set("device", record.device);
    json.set("notes", record.notes);
    if (const auto& side = record.candidate) {
      json.set("code_hash", side->code_hash).set("sass_non_nop", side->sass_non_nop);
      if (!side->borrowed.empty()) json.set("borrowed", side->borrowed);
    }
    artifact::write_findings(record, json);
    tried.push(std::move(json));
  }
  Json json = Json::object({{"kernel", history.kernel}, {"wrong", wrong}, {"ranges", ranges}});
  const bisect::Outcomes outcomes = history.outcomes();
  if (const auto change = bisect::find_change(outcomes); change && bisection.is_of_commits) {
    Json commits = Json::array();
    for (std::size_t place = change->before + 1; place <= change->after; ++place)
      commits.push(version_json(bisection, place));
    json.set("change", Json::object({{"from", name_of(outcomes.at(change->before))},
                                     {"to", name_of(outcomes.at(change->after))},
                                     {"commits", commits}}));
  }
  return json.set("tried", tried);
}

}  // namespace

void print_bisection(const Bisection& bisection) {
  for (const History& history : bisection.histories) {
    say("{}{}  {} for {}{}\n", &history == &bisection.histories.front() ? "" : "\n",
        paint(Colour::bold, printable(history.kernel)), printable(bisection.toolchain),
        history.records.rbegin()->second.arch, devices_text(history));
    print_ranges(bisection, history);
    if (bisection.partial ||
        (!bisection.is_of_commits && !history.has(Outcome::good) && !history.has(Outcome::wrong)))
      continue;
    say("\n");
    (bisection.is_of_commits ? print_commits_answer : print_releases_answer)(bisection, history);
    print_notes(bisection, history);
  }
  if (bisection.partial) say("\nInterrupted: only these versions were tried.\n");
}

Json bisection_json(const Bisection& bisection) {
  Json kernels = Json::array();
  for (const History& history : bisection.histories) kernels.push(history_json(bisection, history));
  return Json::object({{"schema", "workbench.bisect/v1"},
                       {"toolchain", bisection.toolchain},
                       {"compiler", bisection.compiler},
                       {"versions", bisection.versions.size()},
                       {"partial", bisection.partial || bisection.span == bisect::Span::nothing},
                       {"kernels", kernels}});
}

}  // namespace workbench::report

#include "report/sweep.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "artifact/costs.hpp"
#include "artifact/write.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "report/run_summary.hpp"

namespace workbench::report {
namespace {

using artifact::Record;
using artifact::Verdict;
using sweep::Group;
using sweep::Result;
using sweep::Row;

const Record& record_of(const Row& row, const Result& result) {
  return result.checked.run.records[row.record];
}

template <typename Wanted>
std::vector<std::string> labels_where(const Group& group, const Result& result, Wanted wanted) {
  std::vector<std::string> labels;
  for (const Row& row : group.rows)
    if (wanted(row)) labels.push_back(label_of(result.axes, row.values));
  return labels;
}

// One point alone has beaten nothing.
std::vector<const Row*> fastest_of(const Group& group) {
  std::vector<const Row*> rows;
  if (!group.may_name_fastest) return rows;
  for (const Row& row : group.rows)
    if (row.rank == 1 && group.rows.size() > 1 && group.rows[1].rank > 0) rows.push_back(&row);
  return rows;
}

std::string some_of(std::vector<std::string> labels) {
  constexpr std::size_t most = 8;
  if (labels.size() > most) {
    labels[most - 1] = fmt::format("and {} more", labels.size() - most + 1);
    labels.resize(most);
  }
  return printable(join(labels, ", "));
}

void add_costs(std::vector<Cell>& cells, const artifact::Costs& costs) {
  const WorkCounts& total = costs.total;
  for (const u64 count :
       {total.warp_instructions, total.global_load_sectors + total.global_store_sectors,
        total.shared_load_wavefronts + total.shared_store_wavefronts})
    cells.emplace_back(fmt::format("{}{}", costs.is_sampled() ? "~" : "", count));
  if (costs.occupancy)
    cells.emplace_back(fmt::format("{}/{}", costs.occupancy->warps, costs.occupancy->max_warps));
}

std::vector<Cell> cells_of(const Row& row, const Group& group, const Result& result) {
  const Record& record = record_of(row, result);
  const bool is_tied = std::ranges::count(group.rows, row.rank, &Row::rank) > 1;
  std::vector<Cell> cells = {row.rank == 0 ? ""
                                           : fmt::format("{}{}", row.rank, is_tied ? "=" : "")};
  for (const std::string& value : row.values) cells.emplace_back(value.empty() ? "[]" : value);
  cells.insert(cells.end(), {run_verdict_cell(record, result.checked.run), row.grid, row.block});
  if (!record.candidate) return cells;
  const artifact::Side& side = *record.candidate;
  const bool is_behind = row.rank > 0 && &row != group.rows.data();
  cells.insert(cells.end(),
               {side.timing ? fmt::format("{:.3f} µs", side.timing->median_us) : "",
                is_behind ? fmt::format("{:.3f} ({:.3f} to {:.3f})", row.speed.ratio, row.speed.low,
                                        row.speed.high)
                          : "",
                row.rank > 0 ? std::to_string(row.times_us.size()) : "", std::to_string(side.regs),
                side.shared_bytes > 0 ? std::to_string(side.shared_bytes) : "",
                side.local_bytes > 0 ? std::to_string(side.local_bytes) : "",
                std::to_string(side.sass_non_nop)});
  if (side.costs) add_costs(cells, *side.costs);
  return cells;
}

void print_points(const Group& group, const Result& result) {
  Table table{{{"rank"}}};
  for (const sweep::Axis& axis : result.axes) table.columns.push_back({axis.name});
  for (const char* title : {"verdict", "grid", "block"}) table.columns.push_back({title});
  for (const char* title : {"time", "over the fastest", "rounds", "regs", "shared", "local", "code",
                            "executed", "sectors", "wavefronts", "warps"})
    table.columns.push_back({title, Align::right});
  for (const Row& row : group.rows) table.rows.push_back(cells_of(row, group, result));
  drop_empty_columns(table);
  print_table(table);
}

void print_outcome(const Group& group, const Result& result) {
  const auto verdict = [&](const Row& row) { return record_of(row, result).verdict; };
  const auto passed =
      labels_where(group, result, [&](const Row& row) { return verdict(row) == Verdict::pass; });
  if (!passed.empty() || !group.notes.empty()) say("\n");
  if (const auto first = std::ranges::find(group.rows, Verdict::pass, verdict);
      first != group.rows.end()) {
    const Record& record = record_of(*first, result);
    say("checked   {}\n", record.checked_against == "itself"
                              ? "for faults only"
                              : "against the " + record.checked_against);
    if (record.inferred && (first->rank > 0 || record.candidate->costs))
      say("inferred  {}\n", printable(launch_text(record)));
  }
  const std::size_t fastest = fastest_of(group).size();
  const auto names = labels_where(group, result, [](const Row& row) { return row.rank == 1; });
  if (fastest == 1) say("fastest   {}\n", paint(Colour::green, some_of(names)));
  if (fastest > 1) say("fastest   a tie of {}: {}\n", fastest, some_of(names));
  const Row& first = std::ranges::min(group.rows, {}, &Row::record);
  if (fastest == 0 && is_failure(verdict(first)) && !passed.empty())
    say("mended    {} fails, and these pass: {}\n", printable(label_of(result.axes, first.values)),
        some_of(passed));
  for (const std::string& note : group.notes) say("note      {}\n", printable(note));
}

// Points that have one thing to say share a paragraph.
void print_reasons(const Group& group, const Result& result) {
  const artifact::Run& run = result.checked.run;
  const auto text_of = [&](const Row& row) -> std::string {
    const Record& record = record_of(row, result);
    if (record.verdict != Verdict::pass)
      return run_verdict_cell(record, run).text == "built" ? "" : record.reason;
    const bool is_left_out = run.device["kind"].string() == "gpu" && run.mode == "bench";
    return is_left_out && row.rank == 0 ? join(record.notes, "\n") : "";
  };
  std::set<std::string> told = {""};
  for (const Row& row : group.rows)
    if (const std::string text = text_of(row); told.insert(text).second)
      print_in_full(record_of(row, result), run,
                    some_of(labels_where(group, result,
                                         [&](const Row& one) { return text_of(one) == text; })));
}

// The values that all of its points have, and some other point has not.
std::string title_of(const Group& group, const Result& result) {
  std::string title = group.kernel;
  for (std::size_t at = 0; at < result.axes.size(); ++at) {
    const std::string& value = group.rows[0].values[at];
    if (result.groups.size() > 1 && result.axes[at].values.size() > 1 &&
        std::ranges::all_of(group.rows, [&](const Row& row) { return row.values[at] == value; }))
      title += " " + sweep::label_of({{result.axes[at].name}}, {value});
  }
  return title;
}

// In a suite, most kernels are untouched by most changes.
bool is_unchanged(const Group& group, const Result& result) {
  const auto outcome = [&](const Row& row) {
    const Record& record = record_of(row, result);
    return std::pair(record.verdict, record.candidate ? record.candidate->code_hash : "");
  };
  return group.rows.size() > 1 && std::ranges::all_of(group.rows, [&](const Row& row) {
           return row.rank <= 1 && outcome(row) == outcome(group.rows[0]);
         });
}

}  // namespace

void print_sweep(const Result& result) {
  const artifact::Run& run = result.checked.run;
  say("{}\n", describe_setup(run));
  for (std::size_t at = 0; at < result.axes.size(); ++at)
    say("{} is {}\n", result.axes[at].name, result.roles[at]);
  const bool is_suite = std::ranges::count(result.groups, result.groups[0].kernel, &Group::kernel) <
                        std::ssize(result.groups);
  std::map<std::string, std::vector<std::string>> unchanged;
  for (const Group& group : result.groups) {
    if (is_suite && is_unchanged(group, result)) {
      unchanged[run_verdict_cell(record_of(group.rows[0], result), run).text].push_back(
          group.kernel);
      continue;
    }
    say("\n{}\n", paint(Colour::bold, printable(title_of(group, result))));
    print_points(group, result);
    print_reasons(group, result);
    print_outcome(group, result);
  }
  for (const auto& [verdict, kernels] : unchanged)
    say("\n{} with the same code at every point: {}\n", verdict, printable(join(kernels, ", ")));
  const artifact::Tally tally = artifact::tally_of(run.records);
  say("\n{}: {} passed, {} failed, {} skipped{}\n", count_of(run.records.size(), "point"),
      tally.passed, tally.failed, tally.skipped,
      run.mode == "static" ? " (static mode runs nothing)" : "");
  if (std::ranges::any_of(run.records, [](const Record& record) {
        return record.candidate && record.candidate->costs && !record.candidate->timing;
      }))
    say("the counts are the emulator's, and do not say which point is fastest\n");
  for (const std::string& note : result.notes) say("{}\n", paint(Colour::yellow, printable(note)));
  if (run.partial) say("{}\n", paint(Colour::yellow, "partial: the sweep was interrupted"));
}

void print_mending(const sweep::Mending& mending) {
  const Result& result = mending.result;
  const artifact::Run& run = result.checked.run;
  const Group& group = result.groups[0];
  const Record& usual = run.records[0];
  say("{}\n", describe_setup(run));
  print_in_full(usual, run, group.kernel);
  if (!is_failure(usual.verdict) || run.partial) {
    say("\n{}\n", run.partial ? "partial: the search was interrupted"
                              : "it does not fail, so there is nothing to mend");
    return;
  }
  const auto outcome = [](const Record& record) {
    return record.candidate ? record.candidate->code_hash : record.reason;
  };
  Table table{{{"turned off"}, {"verdict"}, {"finding"}}};
  std::size_t idle = 0;
  for (const Row& row : std::span(group.rows).subspan(1)) {
    const Record& record = record_of(row, result);
    const bool is_all = split(row.values[0], ',').size() == mending.passes && mending.passes > 1;
    if (outcome(record) == outcome(usual) && !is_all)
      ++idle;
    else
      table.rows.push_back({is_all ? fmt::format("all {}", mending.passes) : row.values[0],
                            run_verdict_cell(record, run),
                            record.finding ? kind_name(*record.finding) : ""});
  }
  drop_empty_columns(table);
  say("\n{}{} of the {} passes, turned off alone, leave its code as it is\n\n", table_text(table),
      idle, mending.passes);
  if (mending.remedies.empty())
    say("no pass mends it alone, and neither do all together; `workbench reduce` shrinks it to the "
        "instructions that go wrong\n");
  else
    say("it passes without {}\n", paint(Colour::green, join(mending.remedies, ", or without ")));
}

Json sweep_json(const Result& result) {
  Json axes = Json::array(), groups = Json::array();
  for (std::size_t at = 0; at < result.axes.size(); ++at)
    axes.push(Json::object({{"name", result.axes[at].name},
                            {"values", result.axes[at].values},
                            {"role", result.roles[at]}}));
  const auto values_of = [&](const Row& row) {
    Json values = Json::object();
    for (std::size_t at = 0; at < row.values.size(); ++at)
      values.set(result.axes[at].name, row.values[at]);
    return values;
  };
  for (const Group& group : result.groups) {
    Json points = Json::array(), fastest = Json::array();
    for (const Row* row : fastest_of(group)) fastest.push(values_of(*row));
    for (const Row& row : group.rows) {
      Json point = Json::object({{"values", values_of(row)},
                                 {"verdict", name_of(record_of(row, result).verdict)},
                                 {"record", row.record},
                                 {"rank", row.rank > 0 ? Json(row.rank) : Json()}});
      if (row.rank > 0)
        point.set("speed", artifact::to_json(row.speed)).set("samples_us", row.times_us);
      points.push(point);
    }
    groups.push(Json::object({{"kernel", group.kernel},
                              {"fastest", fastest},
                              {"disputed", group.is_disputed},
                              {"notes", group.notes},
                              {"points", points}}));
  }
  const Json seconds = Json::object(
      {{"build", result.build_s}, {"check", result.check_s}, {"timing", result.timing_s}});
  return Json::object(
      {{"axes", axes}, {"groups", groups}, {"notes", result.notes}, {"seconds", seconds}});
}

}  // namespace workbench::report

#include "report/costs_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "artifact/costly_lines.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"

namespace workbench::report {
namespace {

using artifact::Costs;
using artifact::LinePair;
using Member = u64 WorkCounts::*;

std::string per(u64 count, u64 whole) {
  if (whole == 0) return "";
  return fmt::format("{:.1f}", static_cast<double>(count) / static_cast<double>(whole));
}

// Rows that neither side has anything for are left out.
class Totals {
 public:
  Totals(const Costs& ours, const Costs* theirs) : ours_(ours), theirs_(theirs) {}

  Table table() {
    count("warp instructions", &WorkCounts::warp_instructions);
    std::map<std::string, u64> pipes = ours_.pipes;
    if (theirs_ != nullptr) pipes.insert(theirs_->pipes.begin(), theirs_->pipes.end());
    for (const auto& pipe : pipes)
      number("  " + pipe.first, [&](const Costs& costs) {
        return costs.pipes.contains(pipe.first) ? costs.pipes.at(pipe.first) : 0;
      });
    mean("active lanes, of 32", &WorkCounts::thread_instructions, &WorkCounts::warp_instructions);
    count("global load sectors", &WorkCounts::global_load_sectors);
    mean("  for each request", &WorkCounts::global_load_sectors, &WorkCounts::global_load_requests);
    count("global store sectors", &WorkCounts::global_store_sectors);
    mean("  for each request", &WorkCounts::global_store_sectors,
         &WorkCounts::global_store_requests);
    count("global atomic sectors", &WorkCounts::global_atomic_sectors);
    count("bulk copy bytes", &WorkCounts::bulk_copy_bytes);
    count("shared load wavefronts", &WorkCounts::shared_load_wavefronts);
    count("  from bank conflicts", &WorkCounts::shared_load_excess_wavefronts);
    count("shared store wavefronts", &WorkCounts::shared_store_wavefronts);
    count("  from bank conflicts", &WorkCounts::shared_store_excess_wavefronts);
    count("shared atomic wavefronts", &WorkCounts::shared_atomic_wavefronts);
    count("local bytes loaded", &WorkCounts::local_load_bytes);
    count("local bytes stored", &WorkCounts::local_store_bytes);
    count("floating-point operations", &WorkCounts::flops);
    number("distinct global bytes", [](const Costs& costs) { return costs.distinct_bytes; });
    add_occupancy();
    add_rates();
    drop_empty_columns(table_);
    return std::move(table_);
  }

 private:
  void text(const std::string& label, const std::function<std::string(const Costs&)>& of) {
    const std::string ours = of(ours_), theirs = theirs_ != nullptr ? of(*theirs_) : "";
    const auto is_nothing = [](const std::string& cell) { return cell.empty() || cell == "0"; };
    if (!is_nothing(ours) || !is_nothing(theirs)) table_.rows.push_back({label, ours, theirs});
  }
  void number(const std::string& label, const std::function<u64(const Costs&)>& of) {
    text(label, [&](const Costs& costs) { return std::to_string(of(costs)); });
  }
  void count(const char* label, Member member) {
    number(label, [&](const Costs& costs) { return costs.total.*member; });
  }
  void mean(const char* label, Member part, Member whole) {
    text(label, [&](const Costs& costs) { return per(costs.total.*part, costs.total.*whole); });
  }

  void add_occupancy() {
    text("occupancy, in warps", [](const Costs& costs) {
      const auto& held = costs.occupancy;
      return held ? fmt::format("{} of {}", held->warps, held->max_warps) : "";
    });
    text("  limited by", [](const Costs& costs) {
      const auto& held = costs.occupancy;
      if (!held || held->warps == held->max_warps) return std::string();
      return held->limited_by == "warps" || held->limited_by == "blocks" ? "the block's size"
                                                                         : held->limited_by;
    });
  }

  void add_rates() {
    using artifact::Rates;
    const auto rate = [&](const char* label, double Rates::*member) {
      text(label, [&](const Costs& costs) {
        if (!costs.rates) return std::string();
        const double value = (*costs.rates).*member;
        return value < 100 ? fmt::format("{:.3g}", value) : fmt::format("{:.0f}", value);
      });
    };
    rate("GB/s, as timed", &Rates::gb_per_s);
    rate("  a copy of as many bytes", &Rates::copy_gb_per_s);
    text("  share of that ceiling", [](const Costs& costs) {
      const auto& rates = costs.rates;
      return rates && rates->copy_gb_per_s > 0
                 ? fmt::format("{:.0f}%", 100 * rates->gb_per_s / rates->copy_gb_per_s)
                 : "";
    });
    rate("GFLOP/s, as timed", &Rates::gflop_per_s);
  }

  const Costs& ours_;
  const Costs* theirs_;
  Table table_{{{""}, {"candidate", Align::right}, {"baseline", Align::right}}};
};

std::string place_text(const artifact::SourceLine& source) {
  if (source.file.empty()) return source.text.empty() ? "all other code" : "";
  return fmt::format("{}:{}", fs::path(source.file).filename().string(), source.line);
}

double weight_of(const artifact::LineCosts* line) {
  return line != nullptr ? artifact::weight_of(line->counts) : 0;
}

std::string shortened(const std::string& text, std::size_t bytes) {
  return text.size() <= bytes ? text : std::string(first_bytes(text, bytes - 1)) + "…";
}

struct LineColumn {
  const char* title;
  std::string (*text)(const WorkCounts&);
};

constexpr std::array<LineColumn, 6> line_columns = {{
    {"instructions", [](const WorkCounts& c) { return std::to_string(c.warp_instructions); }},
    {"lanes", [](const WorkCounts& c) { return per(c.thread_instructions, c.warp_instructions); }},
    {"sectors",
     [](const WorkCounts& c) {
       return std::to_string(c.global_load_sectors + c.global_store_sectors +
                             c.global_atomic_sectors);
     }},
    {"wavefronts",
     [](const WorkCounts& c) {
       return std::to_string(c.shared_load_wavefronts + c.shared_store_wavefronts +
                             c.shared_atomic_wavefronts);
     }},
    {"local bytes",
     [](const WorkCounts& c) { return std::to_string(c.local_load_bytes + c.local_store_bytes); }},
    {"bulk bytes", [](const WorkCounts& c) { return std::to_string(c.bulk_copy_bytes); }},
}};

std::vector<Cell> row_of(const LinePair& pair, bool has_baseline) {
  const WorkCounts& first = (pair.candidate != nullptr ? pair.candidate : pair.baseline)->counts;
  const WorkCounts& second = pair.baseline != nullptr ? pair.baseline->counts : first;
  const char* mark = !has_baseline               ? ""
                     : pair.candidate == nullptr ? "- "
                     : pair.baseline == nullptr  ? "+ "
                                                 : "  ";
  std::vector<Cell> row = {mark + place_text(pair.source())};
  for (const LineColumn& column : line_columns) {
    const std::string ours = column.text(first), theirs = column.text(second);
    row.emplace_back(ours != theirs ? fmt::format("{} ({})", ours, theirs)
                     : ours == "0"  ? ""
                                    : ours);
  }
  row.emplace_back(pair.source().text);
  return row;
}

void add_lines(CostsText& text, const Costs& ours, const Costs* theirs, std::size_t most) {
  const std::vector<LinePair> pairs = pair_lines(ours, theirs);
  std::vector<std::size_t> kept(pairs.size());
  for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = i;
  std::ranges::stable_sort(kept, std::greater(), [&](std::size_t i) {
    return std::max(weight_of(pairs[i].candidate), weight_of(pairs[i].baseline));
  });
  kept.resize(std::min(most, kept.size()));
  std::ranges::sort(kept);

  text.lines.columns = {{"line"}};
  for (const LineColumn& column : line_columns)
    text.lines.columns.push_back({column.title, Align::right});
  text.lines.columns.push_back({"source"});
  for (const std::size_t i : kept) {
    text.lines.rows.push_back(row_of(pairs[i], theirs != nullptr));
    text.shares.push_back(weight_of(pairs[i].candidate) /
                          std::max(artifact::weight_of(ours.total), 1.0));
  }
  drop_empty_columns(text.lines);
  if (theirs != nullptr)
    text.caveats.emplace_back(
        "in brackets: the baseline's count, where it differs; +: only in the candidate; -: only in "
        "the baseline");
  if (kept.size() < pairs.size())
    text.caveats.push_back(
        fmt::format("these are the heaviest {} of {} lines; --format json has them all",
                    kept.size(), pairs.size()));
}

void add_remarks(CostsText& text, const Costs& costs, bool is_baseline) {
  const std::string_view who = is_baseline ? "the baseline" : "the candidate";
  if (costs.is_sampled())
    text.caveats.push_back(fmt::format(
        "sampled: {}'s counts are estimates, from {} of its {} blocks (instructions ± {}%)", who,
        costs.blocks_counted, costs.blocks,
        per(100 * costs.margin.warp_instructions, costs.total.warp_instructions)));
  if (costs.depends_on_order)
    text.caveats.push_back(fmt::format(
        "{}'s warps wait or compete in a loop, which a GPU may repeat more or less often", who));
  for (const artifact::CostlyLine& line : costliest_lines(costs))
    if (!is_baseline || line.is_wasteful)
      text.costliest.emplace_back(trim(fmt::format("{}{}  {}", is_baseline ? "baseline, " : "",
                                                   place_text(line.source), line.source.text)),
                                  line.why);
}

}  // namespace

CostsText describe_costs(const artifact::Record& record, std::size_t most_lines) {
  const Costs& ours = *costs_of(record.candidate);
  const Costs* theirs = costs_of(record.baseline);
  CostsText text{.totals = Totals(ours, theirs).table()};
  add_lines(text, ours, theirs, most_lines);
  add_remarks(text, ours, false);
  if (theirs != nullptr && theirs->total != ours.total) add_remarks(text, *theirs, true);
  return text;
}

void print_costs(const artifact::Record& record, bool with_name) {
  constexpr std::size_t most_lines = 16, widest_source = 60;
  if (costs_of(record.candidate) == nullptr) return;
  CostsText text = describe_costs(record, most_lines);
  for (std::vector<Cell>& row : text.lines.rows)
    row.back().text = shortened(row.back().text, widest_source);
  say("\ncosts{}, as the emulator counts them (no count is a time):\n\n{}\n{}",
      with_name ? " of " + paint(Colour::bold, printable(title_of(record))) : "",
      table_text(text.totals, 2), table_text(text.lines, 2));
  for (const std::string& caveat : text.caveats) say("  {}\n", caveat);
  say("\n  what costs most:\n");
  for (const auto& [place, why] : text.costliest)
    say("  {}\n      {}\n", paint(Colour::bold, printable(shortened(place, 2 * widest_source))),
        why);
}

}  // namespace workbench::report

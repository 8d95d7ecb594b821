#include "report/history.hpp"

#include <fmt/core.h>

#include "artifact/trend.hpp"
#include "artifact/write.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "report/replay_text.hpp"
#include "report/sparkline.hpp"

namespace workbench::report {

using namespace artifact;

namespace {

// Columns have fixed widths, since rows are printed before the later ones are known.
struct View {
  std::string title;
  std::string v1_header;
  std::string (*v1_row)(const Step&);
  std::string header;
  std::string (*row)(const Step&);

  struct Series {
    std::string_view name;
    std::optional<double> (*value)(const Step&);
    double least_span = 0;
  };
  std::vector<Series> series;
};

constexpr char v1_run_layout[] = "{:<17} {:<9} {:<8} {:<7} {:<5} {:<5} {}";
constexpr char run_layout[] = "{:<19}  {}  {:>7}  {:>6}  {:>10}  {:>10}  {:>4}  {:>5}  {}";
constexpr char v1_kernel_layout[] = "{:<17} {:<10} {}";
constexpr char kernel_layout[] = "{:<19}  {}  {:<12}  {:>4}  {:>6}  {:>6}  {}";

// Not "(missing)", "(unknown)" or "?".
bool has_commit(const Artifact& run) { return run.commit.find_first_of("(?") != 0; }

std::string v1_run_row(const Step& step) {
  const auto& [kernels, counts] = step.run.aggregate;
  return fmt::format(v1_run_layout, printable(step.run.timestamp), printable(step.run.commit),
                     kernels, counts[Bucket::parity], counts[Bucket::native_win],
                     counts[Bucket::gap], counts[Bucket::mixed]);
}

std::string run_row(const Step& step) {
  const Artifact& run = step.run;
  const Tally tally = tally_of(run);
  std::vector<std::string> remarks = {title_of(run)};
  if (has_commit(run)) remarks.push_back(run.commit);
  if (tally.emulated > 0) remarks.emplace_back("emulated");
  if (run.partial) remarks.emplace_back("partial");
  if (const u32 count = tally.by_class[CodeClass::equal_counts]; count > 0)
    remarks.push_back(fmt::format("{} with equal counts", count));
  const auto& classes = tally.by_class;
  return fmt::format(
      run_layout, printable(date_text(run.timestamp)),
      paint(tally.failed > 0 ? Colour::red : Colour::none, fmt::format("{:>6}", tally.failed)),
      tally.skipped, tally.passed, classes[CodeClass::byte_exact], classes[CodeClass::structural],
      classes[CodeClass::gap], classes[CodeClass::mixed], printable(join(remarks, ", ")));
}

std::string v1_kernel_row(const Step& step) {
  const Entry& entry = *step.entry;
  return fmt::format(v1_kernel_layout, printable(step.run.timestamp), bucket_name(entry),
                     fmt::format("{:+}", entry.deltas ? entry.deltas->sass_non_nop : 0));
}

std::string kernel_row(const Step& step) {
  const Record& record = step.entry->record;
  const Cell verdict = verdict_cell(record);
  std::string remarks = timing_text(timing_of(record.candidate));
  if (step.time.is_real())
    remarks += paint(step.time.percent > 0 ? Colour::red : Colour::green,
                     fmt::format("  {:+.1f}%, {}", step.time.percent,
                                 step.time.percent > 0 ? "slower" : "faster"));
  if (!record.full_name.empty()) remarks += "  " + printable(record.full_name);
  if (has_commit(step.run)) remarks += "  at " + printable(step.run.commit);
  if (step.run.partial) remarks += "  (partial run)";
  const auto count = [&](u32 Side::*member) {
    return record.candidate ? std::to_string(*record.candidate.*member) : "-";
  };
  return fmt::format(
      kernel_layout, printable(date_text(step.run.timestamp)),
      paint(verdict.colour, fmt::format("{:<18}", verdict.text)), class_name(record),
      count(&Side::regs), count(&Side::sass_non_nop),
      step.entry->deltas ? fmt::format("{:+}", step.entry->deltas->sass_non_nop) : "-",
      trim(remarks));
}

template <u32 Tally::*member>
std::optional<double> tally_value(const Step& step) {
  return tally_of(step.run).*member;
}

template <Bucket bucket>
std::optional<double> bucket_value(const Step& step) {
  if (step.run.setup.baseline.empty()) return std::nullopt;
  return step.run.aggregate.by_bucket[bucket];
}

template <u32 Side::*member>
std::optional<double> count_value(const Step& step) {
  const auto& side = step.entry->record.candidate;
  return side ? std::optional<double>(*side.*member) : std::nullopt;
}

std::optional<double> time_value(const Step& step) {
  const Timing* timing = timing_of(step.entry->record.candidate);
  return timing != nullptr ? std::optional(timing->median_us) : std::nullopt;
}

View runs_view() {
  return {"history (latest last)",
          fmt::format(v1_run_layout, "timestamp", "commit", "kernels", "parity", "wins", "gaps",
                      "mixed"),
          v1_run_row,
          fmt::format(run_layout, "date", "failed", "skipped", "passed", "BYTE_EXACT", "STRUCTURAL",
                      "GAP", "MIXED", "run"),
          run_row,
          {{"failed", tally_value<&Tally::failed>},
           {"passed", tally_value<&Tally::passed>},
           {"parity", bucket_value<Bucket::parity>},
           {"wins", bucket_value<Bucket::native_win>},
           {"gaps", bucket_value<Bucket::gap>}}};
}

View kernel_view(const std::string& kernel) {
  constexpr double least_time_span = 0.2;
  return {"kernel: " + printable(kernel),
          fmt::format(v1_kernel_layout, "timestamp", "bucket", "non_nop_delta"),
          v1_kernel_row,
          fmt::format(kernel_layout, "date", "verdict           ", "class", "regs", "instrs",
                      "delta", "time [interval]"),
          kernel_row,
          {{"registers", count_value<&Side::regs>},
           {"instructions", count_value<&Side::sass_non_nop>},
           {"time, us", time_value, least_time_span}}};
}

std::string ruled(const std::string& header, std::string_view indent) {
  return fmt::format("{0}{1}\n{0}{2}\n", indent, paint(Colour::bold, header),
                     paint(Colour::dim, std::string(header.size(), '-')));
}

class Sparklines {
 public:
  explicit Sparklines(const View& view) : series_(view.series) {
    constexpr std::size_t labels_width = 40, narrowest = 60;
    const std::size_t width = std::max(terminal_width(100), narrowest) - labels_width;
    for (const auto& series : series_) lines_.emplace_back(width, series.least_span);
  }

  void add(const Step& step) {
    for (std::size_t i = 0; i < lines_.size(); ++i) {
      if (!step.breaks.empty()) lines_[i].add_break();
      lines_[i].add(series_[i].value(step));
    }
  }

  void print() const {
    Table table = {.columns = std::vector<Column>(2)};
    for (std::size_t i = 0; i < lines_.size(); ++i)
      if (const std::string text = lines_[i].text(); !text.empty())
        table.rows.push_back({series_[i].name, {text, Colour::cyan}});
    say("\n{}", table_text(table, 2));
  }

 private:
  std::vector<View::Series> series_;
  std::vector<Sparkline> lines_;
};

Json step_json(const Step& step) {
  const Artifact& run = step.run;
  Json json = Json::object({{"timestamp", run.timestamp},
                            {"commit", run.commit},
                            {"aggregate", to_json(run.aggregate)},
                            {"run", run_json(run)},
                            {"breaks", step.breaks}});
  if (step.entry == nullptr) {
    json.set("summary", to_json(tally_of(run)));
    return json;
  }
  const Json& stored = step.entry->stored;
  Json kernel;
  kernel.set("name", step.entry->record.kernel).set("bucket", bucket_name(*step.entry));
  kernel.set("ours", stored["ours"]).set("ptxas", stored["ptxas"]).set("delta", stored["deltas"]);
  kernel.set("time_change_percent", step.time.is_real() ? Json(step.time.percent) : Json());
  add_outcome(kernel, step.entry->record);
  json.set("kernel", std::move(kernel));
  return json;
}

}  // namespace

void print_history(const RunFiles& stored) {
  const View view =
      stored.selection.kernel.empty() ? runs_view() : kernel_view(stored.selection.kernel);
  const bool piped = !is_terminal();
  Sparklines sparklines(view);
  std::string ours;
  follow_trend(stored, [&](const Step& step) {
    if (ours.empty()) {
      say("{}\n\n{}", view.title, piped ? ruled(view.v1_header, "") : "");
      ours = fmt::format("{}  setup: {}\n", ruled(view.header, "  "),
                         printable(describe(step.run.setup)));
    }
    for (const auto& line : step.breaks)
      ours += fmt::format("  {}\n", paint(Colour::yellow, "new trend, " + printable(line)));
    ours += fmt::format("  {}\n", trim(view.row(step)));
    if (piped)
      say("{}\n", view.v1_row(step));
    else
      sparklines.add(step);
  });
  if (piped) say("\n");
  write_text(stdout, ours);
  if (piped) return;
  sparklines.print();
  if (stored.left_out > 0)
    say("\n{} of other suites or kernels left out: see --suite and --all-runs\n",
        count_of(stored.left_out, "run"));
}

void print_history_json(const RunFiles& stored) {
  const std::string& kernel = stored.selection.kernel;
  std::string before = fmt::format(
      "{{\n{}  \"history\": [",
      kernel.empty() ? "" : fmt::format("  \"kernel\": {},\n", Json(kernel).dump_line()));
  follow_trend(stored, [&](const Step& step) {
    const std::string item = step_json(step).dump();
    for (const std::string_view line : split_lines(item)) before.append("\n    ").append(line);
    write_text(stdout, before);
    before = ",";
  });
  say("\n  ]\n}}\n");
}

}  // namespace workbench::report

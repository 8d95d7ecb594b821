#include "report/page_data.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "report/costs_text.hpp"
#include "report/finding_text.hpp"
#include "report/replay_text.hpp"

namespace workbench::report {

using namespace artifact;

namespace {

constexpr std::size_t most_reasons = 20, longest_reason = 600;

std::string number(double value) {
  return std::isfinite(value) ? fmt::format("{:.5g}", value) : "null";
}

std::string word(std::string_view text) { return Json(text).dump_line(); }

Json table_json(const Table& table) {
  Json columns = Json::array(), rows = Json::array();
  for (const report::Column& column : table.columns)
    columns.push(
        Json::object({{"title", column.title}, {"isNumber", column.align == Align::right}}));
  for (const std::vector<Cell>& row : table.rows) {
    Json cells = Json::array();
    for (const Cell& cell : row) cells.push(cell.text);
    rows.push(std::move(cells));
  }
  return Json::object({{"columns", columns}, {"rows", rows}});
}

Json costs_json(const Record& record, std::size_t run) {
  constexpr std::size_t most_lines = 400;
  const CostsText text = describe_costs(record, most_lines);
  Json costliest = Json::array(), sides = Json::array();
  for (const auto& [place, why] : text.costliest) costliest.push(std::vector{place, why});
  for (const auto& [name, costs] : {std::pair("candidate", costs_of(record.candidate)),
                                    std::pair("baseline", costs_of(record.baseline))})
    if (costs != nullptr)
      sides.push(Json::object({{"name", name},
                               {"flops", costs->total.flops},
                               {"bytes", costs->distinct_bytes},
                               {"rates", costs->rates ? to_json(*costs->rates) : Json()}}));
  return Json::object({{"run", run},
                       {"arch", record.arch},
                       {"totals", table_json(text.totals)},
                       {"lines", table_json(text.lines)},
                       {"shares", text.shares},
                       {"caveats", text.caveats},
                       {"costliest", costliest},
                       {"sides", sides}});
}

}  // namespace

void PageData::Column::put(std::size_t run, std::string_view value) {
  if (run < size_) return;  // a second record of the same name
  if (run > size_) append("null", run - size_);
  append(value, 1);
}

void PageData::Column::append(std::string_view value, std::size_t count) {
  if (value != last_) {
    if (repeats_ > 0) items_.append(last_item()).append(",");
    last_ = value;
    repeats_ = 0;
  }
  repeats_ += count;
  size_ += count;
}

std::string PageData::Column::last_item() const {
  return repeats_ == 1 ? last_ : fmt::format("[{},{}]", last_, repeats_);
}

std::string PageData::Column::json_text() const {
  return fmt::format("[{}{}]", items_, last_item());
}

void PageData::add_record(const Record& record, std::optional<double> time_change_percent) {
  Kernel& kernel = kernels_[title_of(record)];
  const auto put = [&](std::string_view column, const std::string& value) {
    kernel.columns[column].put(size(), value);
  };
  put("verdict", word(name_of(record.verdict)));
  if (record.device == "emu") put("emulated", "true");
  if (const auto code_class = class_of(record)) put("class", word(name_of(*code_class)));
  if (const auto& side = record.candidate) {
    put("regs", std::to_string(side->regs));
    put("instructions", std::to_string(side->sass_non_nop));
    if (!side->source_hash.empty()) put("source", word(side->source_hash.substr(0, 8)));
  }
  if (const auto& side = record.baseline) {
    put("baseRegs", std::to_string(side->regs));
    put("baseInstructions", std::to_string(side->sass_non_nop));
  }
  if (const Timing* timing = timing_of(record.candidate)) {
    put("time", number(timing->median_us));
    if (has_interval(*timing)) put("low", number(timing->low_us));
    if (has_interval(*timing)) put("high", number(timing->high_us));
  }
  if (const Timing* timing = timing_of(record.baseline)) put("baseTime", number(timing->median_us));
  if (record.speed && !is_failure(record.verdict)) {
    put("ratio", fmt::format("{:.4g}", record.speed->ratio));
    if (record.speed->call != Speed::Call::same) put("differs", "true");
  }
  if (time_change_percent) put("change", number(std::round(10 * *time_change_percent) / 10));

  if (costs_of(record.candidate) != nullptr) kernel.counted = {size(), record};
  kernel.display = record.display;
  kernel.extra = Json::object();
  for (const auto& [key, value] : record.extra.members())
    if (value.is_number() || !value.string().empty()) kernel.extra.set(key, value);
  if (record.verdict == Verdict::pass) return;
  std::string reason = explanation_of(record).substr(0, longest_reason);
  if (is_failure(record.verdict))
    for (const auto& [label, text] : finding_lines(record))
      reason += fmt::format("\n{}: {}", label, text.substr(0, longest_reason));
  if (kernel.reasons.empty() || kernel.reasons.back().second != reason)
    kernel.reasons.emplace_back(size(), std::move(reason));
  if (kernel.reasons.size() > most_reasons) kernel.reasons.pop_front();
}

void PageData::add(Artifact run) {
  const std::string title = title_of(run);
  Artifact& previous = previous_[title];
  const auto earlier = entries_by_name(previous);
  for (const auto& entry : run.entries) {
    const auto old = earlier.find(entry.record.kernel);
    const TimeChange change =
        old == earlier.end() || title_of(old->second->record) != title_of(entry.record)
            ? TimeChange()
            : time_change(previous, old->second->record, run, entry.record);
    add_record(entry.record, change.is_real() ? std::optional(change.percent) : std::nullopt);
  }

  const std::string setup = describe(run.setup);
  const auto setup_index = std::ranges::find(setups_, setup) - setups_.begin();
  if (setup_index == std::ssize(setups_)) setups_.push_back(setup);
  runs_.push_back(Json::object({{"date", date_text(run.timestamp)},
                                {"file", run.path.filename().string()},
                                {"series", title},
                                {"setup", setup_index},
                                {"commit", run.commit},
                                {"mode", run.mode},
                                {"partial", run.partial}}));
  previous = std::move(run);
}

std::string PageData::json_text() const {
  std::vector<std::string> kernels;
  for (const auto& [name, kernel] : kernels_) {
    std::vector<std::string> columns;
    for (const auto& [title, column] : kernel.columns)
      columns.push_back(fmt::format(R"("{}":{})", title, column.json_text()));
    Json reasons = Json::array();
    for (const auto& [run, text] : kernel.reasons) reasons.push(std::vector<Json>{run, text});
    const Json costs =
        kernel.counted ? costs_json(kernel.counted->second, kernel.counted->first) : Json();
    kernels.push_back(fmt::format(
        R"({{"name":{},"display":{},"extra":{},"reasons":{},"costs":{},"columns":{{{}}}}})",
        word(name), word(kernel.display), kernel.extra.dump_line(), reasons.dump_line(),
        costs.dump_line(), join(columns, ",")));
  }
  return fmt::format(R"({{"setups":{},"runs":{},"kernels":[{}]}})", Json(setups_).dump_line(),
                     Json(runs_).dump_line(), join(kernels, ",\n"));
}

}  // namespace workbench::report

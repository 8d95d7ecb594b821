#include "exec/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cubin/names.hpp"

namespace workbench::exec {
namespace {

using artifact::Verdict;

int weight_of(Verdict verdict) {
  return is_failure(verdict) ? 2 : verdict == Verdict::skipped ? 1 : 0;
}

void add_once(std::vector<std::string>& notes, const std::string& note) {
  constexpr std::size_t most_notes = 8;
  if (notes.size() < most_notes && std::ranges::count(notes, note) == 0) notes.push_back(note);
}

}  // namespace

Ledger::Line Ledger::find_or_add(const std::string& process, const std::string& key,
                                 artifact::Record record) {
  const std::scoped_lock lock(mutex_);
  const auto [line, is_new] = lines_.try_emplace({process, key}, Line{entries_.size()});
  record.source = process;
  record.device = "emu";
  if (is_new) entries_.push_back({process, std::move(record)});
  return line->second;
}

Ledger::Line Ledger::line_of_kernel(const std::string& process, const verify::Program& program) {
  const std::string entry(program.kernel->name);
  const artifact::Side side = measure(program);
  return find_or_add(process, entry + side.code_hash,
                     {.kernel = cubin::short_name(entry),
                      .display = cubin::demangle(entry),
                      .entry = entry,
                      .arch = program.module->cubin.arch.name(),
                      .candidate = side});
}

Ledger::Line Ledger::line_of(const std::string& process, const std::string& name) {
  return find_or_add(process, name, {.kernel = name, .display = name});
}

void Ledger::count_launch(Line line) {
  const std::scoped_lock lock(mutex_);
  ++at(line).launches;
}

void Ledger::add(Line line, const verify::Decision& decision) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = at(line);
  std::vector<std::string> notes = entry.record.notes;
  const bool is_worse =
      !entry.is_decided || weight_of(decision.verdict) > weight_of(entry.record.verdict);
  if (is_worse) record_decision(decision, entry.record);
  entry.is_decided = true;
  if (is_worse || decision.verdict == Verdict::pass)
    for (const std::string& note : decision.notes) add_once(notes, note);
  entry.record.notes = std::move(notes);
}

void Ledger::add_refusal(Line line, const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  if (at(line).refusal.empty()) at(line).refusal = reason;
}

bool Ledger::has_failed(Line line) {
  const std::scoped_lock lock(mutex_);
  return is_failure(at(line).record.verdict);
}

// Trends go by name, so no two records may share one.
std::vector<artifact::Record> Ledger::records() {
  const std::scoped_lock lock(mutex_);
  const bool has_several = std::ranges::any_of(entries_, [&](const Entry& entry) {
    return entry.launches > 0 && entry.process != entries_[0].process;
  });
  std::vector<artifact::Record> records;
  std::map<std::string, int> uses;
  for (const Entry& entry : entries_) {
    if (!entry.is_decided && entry.refusal.empty() && entry.launches == 0) continue;
    artifact::Record& record = records.emplace_back(entry.record);
    if (!entry.is_decided)
      record_decision(verify::decide({verify::Kind::not_run,
                                      entry.launches > 0 ? "it was interrupted" : entry.refusal}),
                      record);
    else if (!entry.refusal.empty())
      record.notes.push_back(entry.refusal);
    if (has_several && record.kernel != entry.process)
      record.kernel = fmt::format("{}:{}", entry.process, record.kernel);
    if (const int use = ++uses[record.kernel]; use > 1) record.kernel += fmt::format("#{}", use);
    record.extra.set("launches", entry.launches);
  }
  return records;
}

}  // namespace workbench::exec

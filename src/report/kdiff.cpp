#include "report/kdiff.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "cubin/names.hpp"
#include "report/json_stream.hpp"
#include "report/listing.hpp"
#include "report/side_by_side.hpp"
#include "report/table.hpp"

namespace workbench::report {
namespace {

using sass::Figures;
using sass::KernelDiff;
using sass::Tier;

// The first few of `all_figures` are shown even where they did not change.
constexpr std::ptrdiff_t figures_always_shown = 3;
constexpr std::size_t most_renames_shown = 24;
constexpr std::size_t most_opcodes_shown = 12;

constexpr std::array tiers_worst_first{Tier::different, Tier::changed,    Tier::reordered,
                                       Tier::renamed,   Tier::scheduling, Tier::removed,
                                       Tier::added,     Tier::identical};

Cell tier_cell(Tier tier) {
  const Colour lesser = tier == Tier::identical ? Colour::green : Colour::cyan;
  return {sass::tier_name(tier), tier >= Tier::different ? Colour::yellow : lesser};
}

Colour growth_colour(s64 growth) {
  if (growth == 0) return Colour::none;
  return growth > 0 ? Colour::red : Colour::green;
}

std::string arch_text(const KernelDiff& diff) {
  const Arch latest = diff.latest().image->arch;
  if (!diff.old_kernel || diff.old_kernel->image->arch == latest) return latest.name();
  return fmt::format("{} -> {}", diff.old_kernel->image->arch.name(), latest.name());
}

// A catalog kernel goes by its name there, which its callees do not share.
std::string name_or(std::string symbol, const KernelDiff& diff, const KdiffView& view) {
  if (view.catalog_name.empty() || !diff.latest().is_selected) return symbol;
  return view.catalog_name;
}

// The table of kernels.

Cell figure_cell(const KernelDiff& diff, u64 Figures::*figure) {
  const u64 latest = diff.latest().figures.*figure;
  const s64 growth = diff.growth(figure);
  if (!diff.old_kernel || !diff.new_kernel || growth == 0) return std::to_string(latest);
  return {fmt::format("{} -> {}", diff.old_kernel->figures.*figure, latest), growth_colour(growth)};
}

// What has changed that has no column.
std::string other_changes(const KernelDiff& diff) {
  if (!diff.old_kernel || !diff.new_kernel) return "";
  std::vector<std::string> changes = diff.notes;
  for (const auto& [name, figure] : sass::all_figures) {
    const bool is_other = figure == &Figures::shared_bytes || figure == &Figures::local_bytes ||
                          figure == &Figures::barriers;
    if (is_other && diff.growth(figure) != 0)
      changes.push_back(fmt::format("{} {}", name, figure_cell(diff, figure).text));
  }
  return join(changes, "; ");
}

void print_kernel_table(const sass::BinaryDiff& result) {
  Table table{{{"tier"},
               {"arch"},
               {"spill/stack", Align::right},
               {"regs", Align::right},
               {"code bytes", Align::right},
               {"lines", Align::right},
               {"kernel"}}};
  for (const KernelDiff& diff : result.kernels) {
    if (diff.tier == Tier::identical) continue;
    const std::string others = other_changes(diff);
    table.rows.push_back(
        {tier_cell(diff.tier), arch_text(diff), figure_cell(diff, &Figures::stack_bytes),
         figure_cell(diff, &Figures::regs), figure_cell(diff, &Figures::code_bytes),
         diff.code ? std::to_string(diff.code->changed_lines) : "",
         cubin::short_name(diff.latest().name) + (others.empty() ? "" : "  (" + others + ")")});
  }
  if (table.rows.empty()) return;
  drop_empty_columns(table);
  print_table(table);
  say("\n");
}

void print_totals(const sass::BinaryDiff& result) {
  std::vector<std::string> counts;
  for (const Tier tier : tiers_worst_first) {
    if (const auto count = result.count(tier); count > 0) {
      counts.push_back(fmt::format("{} {}", count, sass::tier_name(tier)));
    }
  }
  say("{}: {}\n", count_of(result.kernels.size(), "kernel"), join(counts, ", "));
  const auto awaits_disassembly = [](const KernelDiff& diff) { return !diff.changed_lines(); };
  if (result.problems.empty() && std::ranges::any_of(result.kernels, awaits_disassembly)) {
    say("--kernel PATTERN shows a kernel's code, and --sass that of all that changed\n");
  }
}

// One kernel.

void add_count_row(Table& table, std::string_view name, u64 before, u64 after) {
  const auto growth = static_cast<s64>(after - before);
  table.rows.push_back({name, std::to_string(before), std::to_string(after),
                        Cell(fmt::format("{:+}", growth), growth_colour(growth))});
}

Table count_table(const char* title) {
  return {{{title}, {"old", Align::right}, {"new", Align::right}, {"delta", Align::right}}};
}

void print_figures(const KernelDiff& diff) {
  Table table = count_table("metric");
  for (const sass::Figure& figure : sass::all_figures) {
    if (&figure - sass::all_figures >= figures_always_shown && diff.growth(figure.value) == 0)
      continue;
    add_count_row(table, figure.name, diff.old_kernel->figures.*figure.value,
                  diff.new_kernel->figures.*figure.value);
  }
  say("\n{}", table_text(table, 2));
}

void print_opcodes(const sass::CodeDiff& code) {
  if (code.opcodes.empty()) return;
  Table table = count_table("opcode");
  table.columns.push_back({"lines", Align::right});
  const std::size_t shown = std::min(code.opcodes.size(), most_opcodes_shown);
  for (const sass::OpcodeCount& count : std::span(code.opcodes).first(shown)) {
    add_count_row(table, count.opcode, count.old_count, count.new_count);
    table.rows.back().emplace_back(std::to_string(count.changed_lines));
  }
  if (shown < code.opcodes.size())
    table.rows.push_back({fmt::format("{} more", code.opcodes.size() - shown)});
  say("\n{}", table_text(table, 2));
}

void print_renames(const std::vector<sass::Rename>& renames) {
  if (renames.empty()) return;
  std::vector<std::string> parts;
  for (const auto& [from, to] :
       std::span(renames).first(std::min(renames.size(), most_renames_shown))) {
    parts.push_back(from + "->" + to);
  }
  if (renames.size() > parts.size())
    parts.push_back(fmt::format("and {} more", renames.size() - parts.size()));
  say("  registers: {}\n", join(parts, " "));
}

void print_heading(const KernelDiff& diff, const KdiffView& view, bool marks_control) {
  std::string name = name_or(cubin::demangle(diff.latest().name), diff, view);
  if (diff.old_kernel->stable_name != diff.new_kernel->stable_name) {
    name = cubin::demangle(diff.old_kernel->name) + " -> " + name;
  }
  const Cell tier = tier_cell(diff.tier);
  say("{} ({}): {}", paint(Colour::bold, printable(name)), arch_text(diff),
      paint(tier.colour, tier.text));
  if (diff.code && diff.tier != Tier::identical) {
    say(", {} changed", count_of(diff.code->changed_lines, "line"));
    if (!marks_control && diff.code->rescheduled_lines > 0) {
      say("; {} more (~) in control bits alone", diff.code->rescheduled_lines);
    }
  }
  say("\n");
}

void print_kernel(const KernelDiff& diff, const KdiffView& view) {
  const bool show_control = view.show_control || (diff.code && diff.code->tier == Tier::scheduling);
  print_heading(diff, view, show_control);
  for (const std::string& note : diff.notes) say("  {}\n", paint(Colour::yellow, note));
  if (diff.code) print_renames(diff.code->renames);
  print_figures(diff);
  if (!diff.code) return;
  print_opcodes(*diff.code);
  say("\n{}",
      side_by_side(*diff.code, {"old: " + view.old_title, "new: " + view.new_title, show_control}));
}

// JSON.

Json side_json(const std::optional<sass::KernelFacts>& kernel) {
  if (!kernel) return {};
  Json side = Json::object({{"symbol", kernel->name},
                            {"cubin", kernel->image->name},
                            {"arch", kernel->image->arch.name()}});
  for (const auto& [name, figure] : sass::all_figures) side.set(name, kernel->figures.*figure);
  return side;
}

Json half_json(const std::optional<sass::Half>& half) {
  if (!half) return {};
  Json differing = Json::array();
  for (const sass::Field& field : half->fields) {
    if (field.differs && !field.text.empty()) differing.push(field.text);
  }
  return Json::object({{"offset", half->offset},
                       {"text", instruction_text(*half)},
                       {"differs", differing},
                       {"control", control_json(half->control)}});
}

void add_code_json(Json& kernel, const sass::CodeDiff& code) {
  Json renames = Json::object();
  for (const auto& [from, to] : code.renames) renames.set(from, to);
  Json opcodes = Json::array();
  for (const sass::OpcodeCount& count : code.opcodes) {
    opcodes.push(Json::object({{"opcode", count.opcode},
                               {"old", count.old_count},
                               {"new", count.new_count},
                               {"changed_lines", count.changed_lines}}));
  }
  Json lines = Json::array();
  for (const sass::Row& row : code.rows) {
    if (row.is_marked)
      lines.push(
          Json::object({{"old", half_json(row.old_half)}, {"new", half_json(row.new_half)}}));
  }
  kernel.set("rescheduled_lines", code.rescheduled_lines)
      .set("renames", std::move(renames))
      .set("opcodes", std::move(opcodes))
      .set("lines", std::move(lines));
}

Json kernel_json(const KernelDiff& diff, const KdiffView& view) {
  const std::string& symbol = diff.latest().name;
  Json kernel = Json::object({{"kernel", name_or(symbol, diff, view)},
                              {"demangled", cubin::demangle(symbol)},
                              {"arch", diff.latest().image->arch.name()},
                              {"tier", sass::tier_name(diff.tier)},
                              {"changed_lines", diff.changed_lines()},
                              {"old", side_json(diff.old_kernel)},
                              {"new", side_json(diff.new_kernel)},
                              {"notes", diff.notes}});
  if (diff.code) add_code_json(kernel, *diff.code);
  return kernel;
}

}  // namespace

void print_kdiff(const sass::BinaryDiff& diff, const KdiffView& view) {
  const KernelDiff& first = diff.kernels.front();
  if (diff.kernels.size() == 1 && !view.table_only &&
      (first.code || first.tier == Tier::identical)) {
    print_kernel(first, view);
    return;
  }
  say("old: {}\nnew: {}\n\n", printable(view.old_title), printable(view.new_title));
  for (const KernelDiff& kernel : diff.kernels) {
    if (view.table_only || !kernel.code) continue;
    print_kernel(kernel, view);
    say("\n");
  }
  print_kernel_table(diff);
  print_totals(diff);
}

void print_kdiff_json(const sass::BinaryDiff& diff, const KdiffView& view) {
  Json summary = Json::object();
  for (const Tier tier : tiers_worst_first) summary.set(sass::tier_name(tier), diff.count(tier));
  JsonStream stream("kernels",
                    {{"old", view.old_title}, {"new", view.new_title}, {"summary", summary}});
  for (const KernelDiff& kernel : diff.kernels) stream.add(kernel_json(kernel, view).dump_line());
  stream.close(diff.problems);
}

}  // namespace workbench::report

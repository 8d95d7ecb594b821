#include "artifact/record.hpp"

#include <algorithm>
#include <array>

namespace workbench::artifact {
namespace {

using Kind = Finding::Kind;

constexpr std::pair<Kind, std::string_view> kind_names[] = {
    {Kind::mismatch, "mismatch"},
    {Kind::narrower, "narrower"},
    {Kind::changed_input, "changed_input"},
    {Kind::reads_output, "reads_output"},
    {Kind::unrepeatable, "unrepeatable"},
    {Kind::out_of_bounds, "out_of_bounds"},
    {Kind::use_after_free, "use_after_free"},
    {Kind::bad_launch, "bad_launch"},
    {Kind::misaligned, "misaligned"},
    {Kind::uninitialised, "uninitialised"},
    {Kind::race, "race"},
    {Kind::bad_mask, "bad_mask"},
    {Kind::scoreboard, "scoreboard"},
    {Kind::stall, "stall"},
    {Kind::illegal_instruction, "illegal_instruction"},
    {Kind::trap, "trap"},
    {Kind::crash, "crash"},
    {Kind::deadlock, "deadlock"},
    {Kind::timeout, "timeout"},
    {Kind::build, "build"},
    {Kind::undefined, "undefined"},
    {Kind::unsupported, "unsupported"},
    {Kind::undecided, "undecided"},
    {Kind::not_run, "not_run"},
};
static_assert(std::size(kind_names) == static_cast<std::size_t>(Kind::not_run) + 1);

}  // namespace

std::string_view name_of(Verdict verdict) {
  constexpr std::array names = {"PASS",  "WRONG",      "CRASH",  "TIMEOUT",
                                "FLAKY", "BUILD_FAIL", "SKIPPED"};
  return names.at(static_cast<std::size_t>(verdict));
}

std::string_view name_of(Speed::Call call) {
  constexpr std::array names = {"faster", "slower", "same"};
  return names.at(static_cast<std::size_t>(call));
}

std::string_view name_of(Kind kind) {
  return std::ranges::find(kind_names, kind, [](const auto& row) { return row.first; })->second;
}

std::string_view kind_name(const Finding& finding) {
  return finding.later_kind.empty() ? name_of(finding.kind) : finding.later_kind;
}

std::optional<Kind> finding_kind_named(std::string_view name) {
  for (const auto& [kind, its_name] : kind_names)
    if (its_name == name) return kind;
  return std::nullopt;
}

}  // namespace workbench::artifact

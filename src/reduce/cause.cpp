#include "reduce/cause.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "variants/liveness.hpp"
#include "workload/catalog.hpp"

namespace workbench::reduce {
namespace {

using ptx::Action;
using ptx::Space;

bool moves_plainly(const ptx::Instruction& instruction) {
  const Action action = instruction.action();
  if (action == Action::move)
    return std::ranges::all_of(instruction.operands, [](auto& one) { return one.parts.empty(); });
  const Space space = instruction.spaces[0];
  return action == Action::convert_address || action == Action::leave ||
         ((action == Action::load || action == Action::store) &&
          size_of(instruction.types[0]) >= 4 && (space == Space::global || space == Space::param));
}

// "mul.hi", "min.f32", "shr.64".
std::string operation_of(const ptx::Instruction& instruction) {
  std::string name(instruction.opcode->name);
  if (instruction.action() == Action::load || instruction.action() == Action::store ||
      instruction.action() == Action::atomic)
    return name.append(name_of(instruction.spaces[0]));
  for (const std::string_view suffix : {".hi", ".wide", ".cc", ".sat"})
    if (instruction.has(suffix) && instruction.action() != Action::compare) name += suffix;
  const auto first_float = std::ranges::find_if(instruction.types, ptx::is_float);
  const ptx::Type type =
      first_float != instruction.types.end() ? *first_float : instruction.types[0];
  if (is_float(type) || type == ptx::Type::pred) return name.append(name_of(type));
  if (lane_of(type) != type) return name + ".16x2";
  const bool is_plain =
      size_of(type) % 8 == 4 || size_of(type) == 0 || instruction.action() == Action::convert;
  return is_plain ? name : fmt::format("{}.{}", name, 8 * size_of(type));
}

std::vector<std::string> operations_of(const Variant& variant, bool with_addresses = false) {
  std::vector<std::string> names;
  for (const ptx::Function* whole : variant.ptx->functions()) {
    ptx::Function function = *whole;
    for (ptx::Statement& statement : function.body)
      if (auto* instruction = std::get_if<ptx::Instruction>(&statement.content))
        for (ptx::Operand& operand : instruction->operands)
          if (operand.kind == ptx::Operand::Kind::address && !with_addresses) operand.parts.clear();
    const std::vector<bool> is_needed = variants::find_needed(function);
    for (std::size_t at = 0; at < function.body.size(); ++at) {
      const auto* instruction = std::get_if<ptx::Instruction>(&function.body[at].content);
      if (instruction == nullptr || (variant.runs() && !is_needed[at]) ||
          moves_plainly(*instruction))
        continue;
      std::erase(names, operation_of(*instruction));
      names.push_back(operation_of(*instruction));
    }
  }
  return names.empty() && !with_addresses ? operations_of(variant, true) : names;
}

// An optimiser mostly treats these pairs as one.
std::string family_of(const std::string& operation) {
  constexpr std::pair<std::string_view, std::string_view> twins[] = {{"sub", "add"},
                                                                     {"addc.cc", "addc"},
                                                                     {"vsub", "vadd"},
                                                                     {"add.cc", "add"},
                                                                     {"add.16x2", "min.16x2"},
                                                                     {"max", "min"},
                                                                     {"rem", "div"},
                                                                     {"or", "and"},
                                                                     {"xor", "and"}};
  std::string name = operation;
  for (const auto& [one, other] : twins)
    if (name.starts_with(one)) name.replace(0, one.size(), other);
  return name;
}

}  // namespace

std::string Cause::text() const {
  if (!message.empty()) return kind + ": " + message;
  return operations.empty() ? kind : kind + " in " + join(operations, ", ");
}

bool Cause::explains(const Cause& other) const {
  const auto is_in_other = [&](const std::string& name) {
    return std::ranges::count(other.operations, family_of(name), family_of) >=
           std::ranges::count(operations, family_of(name), family_of);
  };
  // Whether garbage is a stale value or one that was never written is a matter of chance.
  const bool is_of_kind =
      kind == other.kind || (kind == "mismatch" && other.kind == "uninitialised");
  return is_of_kind && message == other.message && operations.empty() == other.operations.empty() &&
         std::ranges::all_of(operations, is_in_other);
}

Cause cause_of(const Variant& variant, const Trial& trial) {
  using enum toolchain::Failure;
  switch (trial.build_failure) {
    case rejected: return {"refusal", {}, variants::gist_of(trial.decision.reason)};
    case crashed: return {"compiler crash", operations_of(variant)};
    case hung: return {"compiler hang", operations_of(variant)};
    default: break;
  }
  const artifact::Finding& finding = *trial.decision.finding;
  Cause cause{std::string(kind_name(finding)), operations_of(variant)};
  // A missing wait goes by the machine instruction that needs it.
  if (finding.site && verify::Failure{finding.kind}.is_of_schedule()) {
    const auto words = split(finding.site->instruction, ' ');
    const std::string_view mnemonic = words[words[0].starts_with('@') && words.size() > 1];
    cause.operations = {std::string(mnemonic.substr(0, mnemonic.find('.')))};
  }
  return cause;
}

Cause parse_cause(std::string_view text) {
  if (const std::size_t colon = text.find(": "); colon != text.npos)
    return {std::string(text.substr(0, colon)), {}, std::string(text.substr(colon + 2))};
  const std::size_t end = text.find(" in ");
  Cause cause{std::string(text.substr(0, end))};
  if (end != text.npos)
    for (const std::string_view name : split(text.substr(end + 4), ','))
      cause.operations.emplace_back(trim(name));
  return cause;
}

std::optional<std::string> find_known_bug(const Cause& cause) {
  std::optional<std::string> found;
  std::pair<std::size_t, bool> closest;  // the most instructions, and then the same last one
  for (const workload::Manifest& manifest : workload::catalog())
    for (const std::string& text : manifest.causes) {
      const Cause known = parse_cause(text);
      if (known.operations.empty() || !known.explains(cause)) continue;
      const std::pair likeness(known.operations.size(), family_of(known.operations.back()) ==
                                                            family_of(cause.operations.back()));
      if (likeness > closest) found = manifest.name;
      closest = std::max(closest, likeness);
    }
  return found;
}

}  // namespace workbench::reduce

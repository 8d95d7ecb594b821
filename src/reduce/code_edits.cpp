#include <fmt/core.h>

#include <algorithm>

#include "ptx/print.hpp"
#include "reduce/edits.hpp"

namespace workbench::reduce {
namespace {

using ptx::Action;
using variants::Located;
using Change = Edit::Change;
using Kind = ptx::Operand::Kind;

Change without_guard(const Located& one) {
  ptx::Instruction bare = *one.instruction;
  bare.guard.reset();
  return {one.at, print(bare)};
}

std::string move_into(const Located& one, std::string_view source) {
  const u64 size = one.variable(*one.result()).size;
  return fmt::format("mov.{} {}, {};", size == 0 ? "pred" : fmt::format("b{}", 8 * size),
                     one.result()->text, source);
}

// Its result becomes the constant that the followed thread saw.
std::optional<Change> frozen(const Located& one, const Course& course) {
  if (one.result() == nullptr) return std::nullopt;
  const std::optional<u64> seen =
      course.of(one).has_run_there && one.instruction->action() != Action::call
          ? course.result_of(one)
          : 0;
  if (!seen) return std::nullopt;
  const unsigned width = std::max<u64>(8 * one.variable(*one.result()).size, 1);
  return Change{one.at, move_into(one, std::to_string(*seen & interp::ones(width)))};
}

bool is_last_return(const Located& one) {
  return one.instruction->action() == Action::leave &&
         one.at.statement + 1 == one.function->body.size();
}

// As the followed thread went, or else as all did.
std::optional<Change> straightened(const Located& one, const Course& course,
                                   bool only_where_all_agree) {
  const interp::Activity& activity = course.of(one);
  if (!one.instruction->guard || (only_where_all_agree && activity.has_run && activity.was_skipped))
    return std::nullopt;
  return activity.has_run_there.value_or(activity.has_run) ? without_guard(one) : Change{one.at};
}

void add_single_edits(const Located& one, const Course& course, std::vector<Edit>& edits) {
  const ptx::Instruction& instruction = *one.instruction;
  if (is_last_return(one) || &instruction == course.trace.writer) {
    if (instruction.guard) edits.push_back({{without_guard(one)}});
    return;
  }
  std::vector<u32> passed;
  for (std::size_t at = 1; one.result() != nullptr && at < instruction.operands.size(); ++at) {
    const ptx::Operand& source = instruction.operands[at];
    if (source.kind != Kind::variable || one.variable(source).space != ptx::Space::reg ||
        one.variable(source).size != one.variable(*one.result()).size ||
        !source.selector().empty() || std::ranges::count(passed, source.index) > 0)
      continue;
    passed.push_back(source.index);
    if (source.index != one.result()->index)
      edits.push_back({{{one.at, move_into(one, source.text)}}});
  }
  edits.push_back({{{one.at}}});
  if (const auto constant = frozen(one, course)) edits.push_back({{*constant}});
  if (instruction.guard) edits.push_back({{without_guard(one)}});
}

// Of a vector's registers, the first gets the constant that the thread saw, and the others 0.
void add_vector_edit(const Located& one, const Course& course, std::vector<Edit>& edits) {
  if (!one.instruction->has_result() || one.instruction->operands[0].kind != Kind::vector) return;
  std::string text;
  for (const ptx::Operand& part : one.instruction->operands[0].parts)
    if (const u64 size = part.kind == Kind::variable ? one.variable(part).size : 0;
        size >= 2 && size <= 8)
      text += fmt::format(
          "mov.b{} {}, {};", 8 * size, part.text,
          text.empty() ? course.result_of(one).value_or(0) & interp::ones(8 * size) : 0);
  edits.push_back({{{one.at, text}}});
}

Edit clear_run(std::span<const Located> run, const Course& course) {
  Edit edit;
  for (const Located& one : run) {
    if (is_last_return(one) || one.instruction == course.trace.writer) continue;
    if (const auto constant = frozen(one, course))
      edit.changes.push_back(*constant);
    else if (const auto straight = straightened(one, course, false))
      edit.changes.push_back(*straight);
    else if (!one.instruction->has_result() && one.instruction->action() != Action::branch)
      edit.changes.push_back({one.at});
  }
  return edit;
}

}  // namespace

std::vector<Edit> slicing_edits(const Variant& variant, const Course& course) {
  if (!variant.runs()) return {};
  std::vector<Edit> edits;
  const Edit slice = course.trace.writer != nullptr ? keep_only_writer(variant, course) : Edit{};
  for (const bool only_where_all_agree : {false, true}) {
    Edit edit = slice;
    for (const Located& one : instructions_of(*variant.ptx))
      if (const auto straight = straightened(one, course, only_where_all_agree);
          straight && one.instruction->action() != Action::store)
        edit.changes.push_back(*straight);
    edits.push_back(edit);
  }
  edits.push_back(slice);
  // Most of what else has an effect is of no matter either.
  for (Edit edit : std::vector(edits)) {
    for (const Located& one : instructions_of(*variant.ptx))
      if (const Action action = one.instruction->action();
          (action == Action::store || action == Action::atomic || action == Action::effect) &&
          !one.instruction->has_result() && one.instruction != course.trace.writer &&
          one.instruction->spaces[0] != ptx::Space::param)
        edit.changes.push_back({one.at});
    edits.push_back(std::move(edit));
  }
  if (variant.which.launches[0].geometry.grid->count() > 1)
    edits.push_back({.on_call = [](Variant& small) {
      small.which.launches[0].geometry.grid = device::Dim3{};
    }});
  return edits;
}

std::vector<Edit> cutting_edits(const Variant& variant, const Course& course) {
  std::vector<Edit> edits;
  for (variants::Probe& probe : make_probes(variant, course))
    if (probe.of.instruction->action() != Action::load ||
        probe.of.instruction->spaces[0] != ptx::Space::param)
      edits.push_back(std::move(probe.edit));
  return edits;
}

std::vector<Edit> code_edits(const Variant& variant, const Course& course) {
  constexpr std::size_t shortest_run = 12;
  std::vector<Edit> edits;
  std::vector<Located> all = instructions_of(*variant.ptx);
  for (std::size_t size = all.size() / 4; size >= shortest_run; size /= 2)
    for (std::size_t start = 0; start < all.size(); start += size)
      edits.push_back(
          clear_run(std::span(all).subspan(start, std::min(size, all.size() - start)), course));
  // From the end, where one edit can make much that comes before it needless.
  std::ranges::reverse(all);
  for (const Located& one : all) {
    add_single_edits(one, course, edits);
    add_vector_edit(one, course, edits);
  }
  return edits;
}

}  // namespace workbench::reduce

#include "interp/form.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "interp/specials.hpp"

namespace workbench::interp {
namespace {

using Kind = ptx::Operand::Kind;

Type type_named(std::string_view suffix) { return ptx::parse_type("." + std::string(suffix)); }

}  // namespace

Form::Form(Program& of_program, Routine& of_routine, Step& step)
    : instruction(*step.instruction()),
      program(of_program),
      routine(of_routine),
      step_(step),
      suffixes_(split(instruction.mnemonic, '.')) {
  name = suffixes_.front();
  suffixes_.erase(suffixes_.begin());
}

void Form::require(bool is_known) const {
  if (!is_known)
    throw unsupported(
        fmt::format("`{}` (line {} of the PTX)", step_.text(), step_.statement->line));
}

void Form::require_nothing_left() const { require(suffixes_.empty() && !has_operand()); }

bool Form::take(std::string_view suffix) {
  const auto found = std::ranges::find(suffixes_, suffix);
  if (found == suffixes_.end()) return false;
  suffixes_.erase(found);
  return true;
}

int Form::choose(std::initializer_list<std::string_view> suffixes) {
  int chosen = -1, at = 0;
  for (const std::string_view suffix : suffixes) {
    if (take(suffix)) chosen = at;
    ++at;
  }
  return chosen;
}

std::optional<std::string_view> Form::take_starting_with(std::string_view start) {
  for (const std::string_view suffix : suffixes_)
    if (suffix.starts_with(start) && take(suffix)) return suffix;
  return std::nullopt;
}

Type Form::take_type() {
  for (const std::string_view suffix : suffixes_)
    if (const Type type = type_named(suffix); type != Type::none && size_of(type) <= 8) {
      take(suffix);
      return type;
    }
  require(false);
  return Type::none;
}

Type Form::take_type(std::initializer_list<Type> allowed) {
  const Type type = take_type();
  require(std::ranges::count(allowed, type) > 0);
  return type;
}

Space Form::take_space() {
  for (const std::string_view suffix : suffixes_)
    if (const auto space = ptx::parse_space("." + std::string(suffix))) {
      take(suffix);
      return *space;
    }
  return Space::generic;
}

unsigned Form::take_vector_size() { return 1U << (choose({"v2", "v4", "v8"}) + 1); }

std::optional<Rounding> Form::take_rounding(std::string_view ending) {
  int at = 0;
  for (const std::string_view start : {"rn", "rz", "rm", "rp", "rna"}) {
    if (take(std::string(start).append(ending))) return static_cast<Rounding>(at);
    ++at;
  }
  return std::nullopt;
}

std::optional<device::Scope> Form::take_scope() {
  const int scope = choose({"cta", "cluster", "gpu", "gl", "sys"});
  if (scope < 0) return std::nullopt;
  return scope == 0 ? device::Scope::block : device::Scope::device;
}

const ptx::Operand& Form::peek() const {
  require(has_operand());
  return instruction.operands[next_];
}

const ptx::Operand& Form::operand() {
  const ptx::Operand& taken = peek();
  ++next_;
  return taken;
}

const ptx::Variable* Form::variable(const ptx::Operand& of) const {
  return of.kind == Kind::variable ? &routine.function->variables[of.index] : nullptr;
}

u32 Form::slot_of(const ptx::Operand& of) const {
  const ptx::Variable& named = *variable(of);
  const std::string_view selector = of.selector();
  require(named.space != Space::reg || named.size <= 8 * named.lanes);
  if (selector.empty()) return routine.slot_of[of.index];
  const std::size_t lane = std::string_view("xyzwrgba").find(selector[1]);
  require(selector.size() == 2 && lane != std::string_view::npos && lane % 4 < named.lanes);
  return routine.slot_of[of.index] + lane % 4;
}

Source Form::source(const ptx::Operand& from, unsigned width, Type type) {
  Source source{
      .constant = from.value, .width = static_cast<u8>(width), .is_negated = from.is_negated};
  if (from.kind == Kind::variable) {
    source.slot = slot_of(from);
  } else if (from.kind == Kind::special) {
    source.special = find_special(from.text);
    if (source.special == nullptr) throw unsupported("the register " + from.text);
  } else if (from.kind == Kind::f32 || from.kind == Kind::f64) {
    const Type own = from.kind == Kind::f32 ? Type::f32 : Type::f64;
    require(width == width_of(own) || type == Type::f32);
    if (width != width_of(own)) source.constant = encode(type, decode(own, from.value));
  } else if (from.kind == Kind::symbol && from.text == "WARP_SZ") {
    source.constant += warp_size;
  } else if (from.kind == Kind::symbol) {
    const auto address = program.address_of(from.text);
    require(address.has_value());
    source.constant = *address;
    source.is_address = true;
  } else {
    require(from.kind == Kind::integer && (!is_float(type) || from.value == 0));
    if (type == Type::pred) source.constant = from.value != 0;
  }
  return source;
}

std::vector<Source> Form::sources(const ptx::Operand& from, Type type) {
  std::vector<Source> all;
  for (const ptx::Operand& part :
       from.kind == Kind::vector ? std::span(from.parts) : std::span(&from, 1)) {
    all.push_back(source(part, width_of(type), type));
    const ptx::Variable* named = variable(part);
    if (named != nullptr && named->space == Space::reg && part.selector().empty())
      for (u32 lane = 1; lane < named->lanes; ++lane) ++all.emplace_back(Source(all.back())).slot;
  }
  require(!all.empty());
  return all;
}

Target Form::target(const ptx::Operand& to) {
  if (to.kind == Kind::sink) return {};
  require(to.kind == Kind::variable && variable(to)->space == Space::reg);
  const Target target{slot_of(to)};
  if (step_.first_result.slot == Source::no_slot) step_.first_result = target;
  return target;
}

std::vector<Target> Form::targets(const ptx::Operand& to) {
  std::vector<Target> all;
  for (const ptx::Operand& part :
       to.kind == Kind::vector ? std::span(to.parts) : std::span(&to, 1)) {
    all.push_back(target(part));
    if (const ptx::Variable* named = variable(part); named != nullptr && part.selector().empty())
      for (u32 lane = 1; lane < named->lanes; ++lane) all.push_back({all.back().slot + 1});
  }
  require(!all.empty());
  return all;
}

std::pair<Target, Target> Form::target_pair() {
  const ptx::Operand& to = operand();
  if (to.kind != Kind::pair) return {target(to), {}};
  require(to.parts.size() == 2);
  return {target(to.parts[0]), target(to.parts[1])};
}

Address Form::address(Space space) {
  const ptx::Operand& brackets = operand();
  require(brackets.kind == Kind::address && brackets.parts.size() == 1);
  const ptx::Variable* named = variable(brackets.parts[0]);
  const bool is_register = named != nullptr && named->space == Space::reg;
  Address address{source(brackets.parts[0], is_register ? named->size * 8 : 64), 0, space};
  std::swap(address.offset, address.base.constant);
  if (named != nullptr && !is_register && space == Space::generic) address.space = named->space;
  return address;
}

}  // namespace workbench::interp

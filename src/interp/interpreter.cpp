#include "interp/interpreter.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.hpp"
#include "interp/launch.hpp"
#include "interp/memory.hpp"
#include "interp/real.hpp"
#include "ptx/parse.hpp"

namespace workbench::interp {
namespace {

using Kind = ptx::Operand::Kind;

// Those in global and constant memory, by the names that Program knows them by.
std::map<std::string, const ptx::Declaration*> variables_of(const ptx::Module& module) {
  std::map<std::string, const ptx::Declaration*> found;
  const auto add = [&](const ptx::Function* owner, const ptx::Declaration* declaration) {
    if (declaration != nullptr && declaration->linkage != ".extern" &&
        (declaration->space == Space::global || declaration->space == Space::constant))
      if (!found.emplace(full_name(owner, declaration->name), declaration).second)
        throw unsupported("room for two variables that are both called " + declaration->name);
  };
  for (const ptx::Item& item : module.items)
    add(nullptr, std::get_if<ptx::Declaration>(&item.content));
  for (const ptx::Function* function : module.functions())
    for (const ptx::Statement& statement : function->body)
      add(function, std::get_if<ptx::Declaration>(&statement.content));
  return found;
}

// An array may take its length from its initializer.
u64 size_with_initializer(ptx::Declaration declaration) {
  if (declaration.dimensions.size() == 1 && !declaration.dimensions[0])
    declaration.dimensions[0] = ptx::parse_initializer(declaration.initializer).size();
  return declaration.size();
}

Value initial_value(Program& program, const ptx::Operand& given, Type type) {
  if (given.kind == Kind::integer && (!is_float(type) || given.value == 0)) return {given.value};
  if (given.kind == Kind::f32 || given.kind == Kind::f64) {
    const Type own = given.kind == Kind::f32 ? Type::f32 : Type::f64;
    if (size_of(type) == size_of(own)) return {given.value};
    if (is_float(type)) return {encode(type, decode(own, given.value))};
  }
  if (given.kind == Kind::symbol)
    if (const auto address = program.address_of(given.text))
      return open_value(*address + given.value, Why::address);
  if (given.parts.size() == 2 && given.parts[0].text == "generic" && given.text.ends_with(')'))
    if (const auto found = program.variables.find(given.parts[1].text);
        found != program.variables.end())
      return open_value(found->second.address, Why::address);
  throw unsupported(fmt::format("the initial value `{}`", given.text));
}

}  // namespace

Interpreter::Interpreter(const ptx::Module& module, Trace* trace)
    : module_(module),
      state_(std::make_unique<Memory>(Memory{.global = memory_, .trace = trace})) {}

Interpreter::~Interpreter() = default;

void Interpreter::initialise(const ptx::Declaration& declaration, device::Buffer place) {
  const unsigned size = size_of(declaration.type);
  const auto values = ptx::parse_initializer(declaration.initializer);
  const bool has_rows = declaration.dimensions.size() + (declaration.lanes > 1) > 1;
  if (size > 8 || values.size() * size > place.size ||
      (has_rows && values.size() * size != place.size))
    throw unsupported("the initializer of " + declaration.name);
  for (std::size_t at = 0; at < values.size(); ++at) {
    const Value value = initial_value(*program_, values[at], declaration.type);
    std::memcpy(memory_.find(place.address + at * size, size), &value.bits, size);
    keep_loose_bits(state_->loose, place.address + at * size, size, value);
  }
}

void Interpreter::allocate_variables() {
  const auto declared = variables_of(module_);
  Program::Variables variables;
  for (const auto& [name, variable] : declared)
    variables[name] = allocate(size_with_initializer(*variable), device::Guard::checked,
                               "the variable " + variable->name);
  program_ = std::make_unique<Program>(module_, std::move(variables));
  for (const auto& [name, variable] : declared)
    if (!variable->initializer.empty()) initialise(*variable, program_->variables.at(name));
}

device::KernelId Interpreter::load(std::string_view entry) {
  return resetting_on_fault([&] {
    const ptx::Function* kernel = module_.find_function(entry);
    if (kernel == nullptr || !kernel->is_entry)
      throw unsupported(fmt::format("PTX that it can read for {}", entry));
    if (!program_) allocate_variables();
    kernels_.push_back(kernel);
    return static_cast<device::KernelId>(kernels_.size() - 1);
  });
}

Bytes Interpreter::pack(device::KernelId kernel, const std::vector<Bytes>& values) const {
  const std::vector<u32> offsets = parameter_offsets(*kernels_.at(static_cast<u32>(kernel)));
  Bytes packed;
  for (std::size_t at = 0; at < std::min(values.size(), offsets.size()); ++at) {
    packed.resize(offsets[at]);
    packed.insert(packed.end(), values[at].begin(), values[at].end());
  }
  return packed;
}

std::optional<device::Buffer> Interpreter::find_variable(device::KernelId, std::string_view name) {
  const auto found = program_->variables.find(name);
  return found == program_->variables.end() ? std::nullopt : std::optional(found->second);
}

void Interpreter::run(std::span<const device::Launch> launches, double timeout_s) {
  const double deadline_s = now_s() + timeout_s;
  state_->doubt.reset();
  state_->has_unsearched_parts = false;
  resetting_on_fault([&] {
    for (const device::Launch& launch : launches)
      run_launch(*program_, *kernels_.at(static_cast<u32>(launch.kernel)), *state_, launch,
                 deadline_s);
  });
}

void Interpreter::run_watched(std::span<const device::Launch> launches, double timeout_s,
                              std::span<const device::Buffer> inputs, device::Remarks& remarks) {
  using Search = device::Remarks::Search;
  mark_as_inputs(inputs);
  run(launches, timeout_s);
  remarks.search = state_->has_unsearched_parts ? Search::partial : Search::complete;
}

void Interpreter::reset() {
  program_.reset();
  kernels_.clear();
  state_->loose.clear();
  memory_ = device::GlobalMemory();
}

const LooseWords& Interpreter::loose_words() const { return state_->loose; }
const std::optional<Opening>& Interpreter::doubt() const { return state_->doubt; }

Opening Interpreter::opening_of(const Value& loose) const {
  return opening_at(*program_, loose.why, loose.origin);
}

}  // namespace workbench::interp

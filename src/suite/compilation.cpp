#include "suite/compilation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cubin/names.hpp"
#include "toolchain/lines.hpp"

namespace workbench::suite {
namespace {

using verify::Module;

artifact::SourceLine to_source_line(const std::optional<toolchain::Line>& line) {
  return line ? artifact::SourceLine{line->file, line->number, line->text} : artifact::SourceLine{};
}

}  // namespace

std::vector<std::string> short_names(const std::vector<std::string>& entries) {
  std::vector<std::string> names;
  for (const auto& entry : entries) names.push_back(cubin::short_name(entry));
  return names;
}

// Those of the entries that `wanted` names most exactly.
std::vector<std::string> entries_named(const std::vector<std::string>& entries,
                                       const std::string& wanted) {
  if (std::ranges::count(entries, wanted) > 0) return {wanted};
  std::vector<std::string> exact, loose;
  for (const auto& entry : entries) {
    if (cubin::short_name(entry) == wanted) exact.push_back(entry);
    if (cubin::is_named(entry, wanted)) loose.push_back(entry);
  }
  return exact.empty() ? loose : exact;
}

std::string Compilation::resolve_entry(const std::string& name) const {
  const auto matches = entries_named(entries(), name);
  if (matches.size() == 1) return matches[0];
  std::vector<std::string> choices = short_names(entries());
  if (matches.empty())
    throw Error(source->name, fmt::format("there is no kernel '{}'", name),
                fmt::format("{}it has {}", did_you_mean(name, choices), join(choices, ", ")));
  choices.clear();
  for (const auto& match : matches) choices.push_back(cubin::demangle(match));
  throw Error(source->name, fmt::format("'{}' names {} kernels", name, matches.size()),
              "choose one of: " + join(choices, "; "));
}

void Compilation::build(const std::string& entry) {
  toolchain::Source named = *source;
  named.entry = wanted = entry;
  module = std::make_shared<Module>(toolchain->build(named, arch, timeout_s), *source);
  stand_in = std::make_shared<StandIn>();
}

Compilation Compilation::for_emulator() const {
  Compilation other = *this;
  other.arch = {90};
  const std::lock_guard lock(stand_in->mutex);
  if (!stand_in->module) {
    other.build(wanted);
    stand_in->module = other.module;
  }
  other.module = stand_in->module;
  return other;
}

std::shared_ptr<const Module> Compilation::module_for(const std::string& entry) const {
  if (module->find(entry) != nullptr || entries().size() <= 1) return module;
  Compilation own = *this;
  own.build(entry);
  return own.module;
}

std::optional<verify::Program> Compilation::program(const std::string& entry,
                                                    std::string& error) const {
  const auto holder = module_for(entry);
  if (const cubin::Kernel* kernel = holder->find(entry)) return verify::Program{holder, kernel};
  error = holder->build.error;
  if (error.empty()) error = fmt::format("{} wrote a cubin without '{}'", toolchain->name(), entry);
  return std::nullopt;
}

toolchain::LineTable Compilation::lines_of(const verify::Program& program) const {
  toolchain::Source named = *source;
  named.entry = program.module == module ? wanted : std::string(program.kernel->name);
  return find_lines(*toolchain, named, arch, program.module->build, program.kernel->name, timeout_s,
                    program.module->lined);
}

void Compilation::locate(artifact::Finding& finding, const verify::Program& program) const {
  const toolchain::LineTable lines = lines_of(program);
  for (auto* site : {&finding.site, &finding.other})
    if (*site) (*site)->source = to_source_line(lines.at((*site)->offset));
  if (!finding.site || finding.site->source.file.empty())
    finding.source = to_source_line(lines.start);
}

void Compilation::locate_build_error(artifact::Finding& finding, const Module& failed) const {
  finding.source = to_source_line(line_of_error(*source, failed.build));
}

}  // namespace workbench::suite

#pragma once

#include "verify/decide.hpp"
#include "verify/program.hpp"

namespace workbench::suite {

// One source, through one toolchain.
struct Compilation {
  const toolchain::Toolchain* toolchain = nullptr;
  const toolchain::Source* source = nullptr;
  Arch arch;
  double timeout_s = 0;
  std::string wanted;  // the entry as the user named it, which may call for a template's instance
  std::shared_ptr<const verify::Module> module;
  struct StandIn {
    std::mutex mutex;
    std::shared_ptr<const verify::Module> module;
  };
  std::shared_ptr<StandIn> stand_in;

  // Sets `wanted` and `module`.
  void build(const std::string& entry);
  // The same source for sm_90. It is built once for all the copies of this.
  Compilation for_emulator() const;

  const std::vector<std::string>& entries() const { return module->build.entries; }
  // The mangled name. Throws an Error where that names no kernel, or several.
  std::string resolve_entry(const std::string& name) const;

  // An assembler that makes a cubin for each kernel has so far been asked for only one.
  std::shared_ptr<const verify::Module> module_for(const std::string& entry) const;
  // Sets `error` where there is no such program.
  std::optional<verify::Program> program(const std::string& entry, std::string& error) const;

  toolchain::LineTable lines_of(const verify::Program& program) const;
  // Gives a finding in that program its source lines.
  void locate(artifact::Finding& finding, const verify::Program& program) const;
  void locate_build_error(artifact::Finding& finding, const verify::Module& failed) const;
};

std::vector<std::string> short_names(const std::vector<std::string>& entries);
// Those of the entries that `wanted` names most exactly.
std::vector<std::string> entries_named(const std::vector<std::string>& entries,
                                       const std::string& wanted);

}  // namespace workbench::suite

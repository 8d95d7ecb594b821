#pragma once

#include <deque>

#include "emu/kernel.hpp"
#include "exec/code.hpp"
#include "exec/judge.hpp"
#include "exec/memory.hpp"
#include "exec/session.hpp"

namespace workbench::exec {

// The modules and kernels of one emulated process. Its functions throw a Refusal, a Fault or an
// Error.
class Kernels {
 public:
  struct Kernel {
    u32 module = 0;
    verify::Program program;
    Ledger::Line line;
    Judge judge;
    std::optional<emu::LoadedKernel> loaded;
    bool has_allowed_finding = false;
  };

  Kernels(Session& session, std::string process, Arch arch, ProcessMemory& memory)
      : session_(session), process_(std::move(process)), arch_(arch), memory_(memory) {}

  u32 load(ByteSpan image);
  Function find_function(u32 module, const std::string& name);
  std::optional<Allocation> find_variable(u32 module, std::string_view name) const;

  Kernel& kernel(u32 id) { return kernels_.at(id); }
  // Disassembles and decodes it, the first time.
  const emu::LoadedKernel& ready(Kernel& kernel);
  // Gives a finding its source lines.
  void locate(artifact::Finding& finding, const Kernel& kernel) const;

 private:
  struct Module {
    std::unique_ptr<Code> code;
    emu::Variables variables;
    std::map<std::string, device::Buffer, std::less<>> by_name;
    bool is_prefetched = false;
  };

  emu::Variables variables_for(const Kernel& kernel) const;

  Session& session_;
  std::string process_;
  Arch arch_;
  ProcessMemory& memory_;
  std::deque<Module> modules_;
  std::deque<Kernel> kernels_;
};

}  // namespace workbench::exec

#pragma once

#include "exec/kernels.hpp"

namespace workbench::exec {

// A process's memory, and the variables of one of its modules.
class EmulatedView final : public DeviceView {
 public:
  EmulatedView(ProcessMemory& memory, const Kernels& kernels, u32 module = 0)
      : memory_(memory), kernels_(kernels), module_(module) {}

  std::vector<device::Buffer> allocations() override { return memory_.allocations(); }
  std::optional<device::Buffer> variable(std::string_view name) override;
  Bytes read(device::Buffer buffer) override;
  bool is_shared_with_host(u64 address) override;

 private:
  ProcessMemory& memory_;
  const Kernels& kernels_;
  u32 module_;
};

// The device of one emulated process, from its start or its latest reset. The memory outlasts a
// reset, to tell of pointers that were kept over it.
struct Context {
  Context(Session& session, const std::string& process, Arch arch, ProcessMemory& of_process)
      : memory(of_process), kernels(session, process, arch, memory) {}

  ProcessMemory& memory;
  Kernels kernels;
};

// Runs a process's launches, and enters their verdicts.
class Launcher {
 public:
  Launcher(Session& session, std::string process, int pid)
      : session_(session), process_(std::move(process)), pid_(pid) {}
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher() { settle_refusal(false); }

  // Throws a Refusal where it does not fit. Adds what the kernel prints to the reply, and sets its
  // sticky error where the kernel does not finish.
  void launch(Context& context, const Launch& asked, Bytes parameters, ReplyHead& reply);
  // A launch that was refused is a finding unless the program learns of it.
  void note_refusal(Ledger::Line line, const std::string& reason) {
    refused_.try_emplace(line, reason);
  }
  void settle_refusal(bool is_seen);

  // Says where the allocations that the reason names were made and freed.
  void add_histories(verify::Decision& decision, const ProcessMemory& memory) const;

 private:
  std::string describe(const device::Launch& launch) const;

  Session& session_;
  std::string process_;
  int pid_;
  u64 count_ = 0;
  std::map<Ledger::Line, std::string> refused_;
};

}  // namespace workbench::exec

#pragma once

#include "device/host_device.hpp"
#include "interp/findings.hpp"

namespace workbench::interp {

class Program;
struct Memory;

// Runs PTX as its ISA defines it, and follows what that leaves open. It shares no arithmetic with
// the emulator. The site of a Fault has a line of the PTX for its offset. What is known of loose
// bits is kept until `reset`, so buffers are filled only once between two of those.
class Interpreter final : public device::HostDevice {
 public:
  // The module must outlive this.
  explicit Interpreter(const ptx::Module& module, Trace* trace = nullptr);
  ~Interpreter() override;

  const device::Info& info() override { return info_; }
  std::optional<std::string> cannot_run(Arch) override { return std::nullopt; }

  // All kernels share one copy of the module's variables.
  device::KernelId load(std::string_view entry);
  device::KernelId load(const cubin::Cubin&, const cubin::Kernel& kernel) override {
    return load(kernel.name);
  }
  // Lays out one value for each parameter.
  Bytes pack(device::KernelId kernel, const std::vector<Bytes>& values) const;
  std::optional<device::Buffer> find_variable(device::KernelId, std::string_view name) override;

  void run(std::span<const device::Launch> launches, double timeout_s) override;
  void run_watched(std::span<const device::Launch> launches, double timeout_s,
                   std::span<const device::Buffer> inputs, device::Remarks& remarks) override;
  void reset() override;

  const LooseWords& loose_words() const;
  Opening opening_of(const Value& loose) const;
  // A choice that all outputs may depend on. After a Fault, it is that of the run that had it.
  const std::optional<Opening>& doubt() const;

 private:
  void allocate_variables();
  void initialise(const ptx::Declaration& declaration, device::Buffer place);

  const ptx::Module& module_;
  device::Info info_{.kind = "interpreter", .name = "PTX interpreter"};
  std::unique_ptr<Memory> state_;
  std::unique_ptr<Program> program_;
  std::vector<const ptx::Function*> kernels_;
};

}  // namespace workbench::interp

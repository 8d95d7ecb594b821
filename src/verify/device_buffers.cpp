#include "verify/device_buffers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>

#include "base/clock.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "emu/device.hpp"
#include "verify/remarks.hpp"
#include "workload/inputs.hpp"

namespace workbench::verify {
namespace {

using workload::Buffer;
using workload::Output;
using workload::poison_bits;
using workload::Role;

template <typename Bits>
bool holds(ByteSpan bytes, u64 wanted) {
  std::atomic<bool> found = false;
  parallel_for_pieces(bytes.size(), 1 << 20, [&](u64 begin, u64 end) {
    bool is_here = false;
    for (Bits bits = 0; begin < end; begin += sizeof bits) {
      std::memcpy(&bits, &bytes[begin], sizeof bits);
      is_here |= bits == wanted;
    }
    if (is_here) found = true;
  });
  return found;
}

bool any_poison_left(const Case& which, const Outputs& outputs) {
  constexpr std::array by_size = {holds<u8>, holds<u16>, holds<u32>, holds<u64>};
  for (std::size_t at = 0; at < which.buffers.size(); ++at) {
    const workload::Type type = which.buffers[at].type;
    if (which.buffers[at].role == Role::out &&
        by_size.at(std::countr_zero(size_of(type)))(outputs[at].bytes, poison_bits(type, 0)))
      return true;
  }
  return false;
}

// An element was not written if it kept the poison of the first run and that of its own. Those of
// the latest run are then given the first poison, so that equal outputs are equal bytes.
void mark_unwritten(const Buffer& buffer, Output& first, Output& latest, std::size_t run) {
  const workload::Type type = buffer.type;
  const u64 first_poison = poison_bits(type, 0);
  const u64 own_poison = poison_bits(type, static_cast<int>(run % 2));
  if (run == 1 ? latest.bytes == first.bytes : first.unwritten.empty()) return;
  latest.unwritten.resize(buffer.count);
  for (u64 i = 0; i < buffer.count; ++i) {
    throw_if_interrupted_at(i);
    const bool suspect = run == 1 ? load(type, first.bytes, i) == first_poison : first.unwritten[i];
    if (!suspect || load(type, latest.bytes, i) != own_poison) continue;
    latest.unwritten[i] = true;
    store(type, latest.bytes, i, first_poison);
  }
  latest.forget_if_all_written();
  if (run == 1) first.unwritten = latest.unwritten;
}

std::optional<Failure> find_disagreement(const Case& which, const std::vector<Outputs>& runs,
                                         const Closeness& closeness) {
  const auto differ = [&](std::size_t later, std::size_t earlier) {
    return compare(which, runs[later], runs[earlier], closeness);
  };
  std::optional<Difference> first;
  bool follows_poison = true;
  for (std::size_t run = 1; run < runs.size(); ++run) {
    if (!first) first = differ(run, 0);
    if (run >= 2 && differ(run, run - 2)) follows_poison = false;
  }
  if (!first) return std::nullopt;
  const Buffer& buffer = which.buffers[first->buffer];
  const std::string where = fmt::format("{}, {}", buffer.label(), first->element);
  if (follows_poison && runs.size() >= 4 && buffer.role == Role::out)
    return Failure{Kind::reads_output, where +
                                           " depends on what the output held before the launch; "
                                           "if the kernel is meant to read it, declare it inout:"};
  return Failure{Kind::unrepeatable,
                 fmt::format("{}: one launch gave {}, another {} ({} of {} differ)", where,
                             first->expected, first->got, first->count, first->total)};
}

bool syncs_grid(const Program& program) {
  try {
    return emu::syncs_grid(program.module->cubin.arch, *program.kernel);
  } catch (const Error&) {
    return contains(program.module->build.ptx, "%envreg");  // There is no nvdisasm to tell.
  }
}

}  // namespace

ResetAtEnd::~ResetAtEnd() {
  try {
    device_.reset();
  } catch (...) {
    return;  // A device that fails here has dropped everything anyway.
  }
}

DeviceBuffers::DeviceBuffers(device::Device& device, const Case& which, device::Guard guard,
                             double timeout_s)
    : device_(device), reset_(device), case_(which), guard_(guard), timeout_s_(timeout_s) {}

void DeviceBuffers::fill_one(std::size_t at, const device::Content& content) {
  if (case_.buffers[at].is_variable()) {
    if (buffers_[at].size != 0) device_.write(buffers_[at], *content.stored());
  } else if (case_.buffers[at].is_compared())
    device_.fill_to_take(buffers_[at], content);
  else
    device_.fill(buffers_[at], content);
}

device::Buffer DeviceBuffers::allocate(const Buffer& buffer) {
  if (buffer.is_variable()) return {};
  if (!buffer.captured) return device_.allocate(buffer.size_bytes(), guard_, buffer.label());
  return device_.allocate_at({buffer.captured->address, buffer.size_bytes()}, buffer.label());
}

// A rewrite need not have the variables that the captured kernel only read.
void DeviceBuffers::fill_variables(device::KernelId kernel, const Inputs& inputs) {
  for (std::size_t at = 0; at < buffers_.size(); ++at) {
    const Buffer& buffer = case_.buffers[at];
    if (!buffer.is_variable()) continue;
    const auto found = device_.find_variable(kernel, buffer.captured->variable);
    if (found ? found->size != buffer.size_bytes() : buffer.is_compared())
      throw device::Fault(device::Fault::Kind::unsupported,
                          fmt::format("the captured launch has a {} of {}, and this code has none",
                                      buffer.label(), count_of(buffer.size_bytes(), "byte")));
    buffers_[at] = found.value_or(device::Buffer{});
    fill_one(at, inputs[at]);
  }
}

void DeviceBuffers::fill(const Inputs& inputs, int poison) {
  // A GPU that has refused a captured address may give it at the next try.
  for (int retries = case_.is_captured ? 2 : 0; buffers_.size() < case_.buffers.size();) {
    try {
      buffers_.push_back(allocate(case_.buffers[buffers_.size()]));
    } catch (const device::Fault&) {
      buffers_.clear();
      if (retries-- == 0) throw;
    }
  }
  for (std::size_t at = 0; at < case_.buffers.size(); ++at) {
    const Buffer& buffer = case_.buffers[at];
    if (buffer.is_variable() || (keeps_inputs_ && buffer.role == Role::in)) continue;
    fill_one(at, buffer.is_poisoned() && poison != 0 ? poisoned(buffer, poison) : inputs[at]);
  }
}

device::Workload DeviceBuffers::launches_of(const Subject& subject, const Inputs& inputs,
                                            Loaded& loaded) {
  device::Workload launches;
  const auto is_first = [&](const Program& program) {
    return program.kernel == subject.programs[0].kernel;
  };
  // A device gives each kernel a copy of the module.
  if (subject.programs[0].has_globals() && !std::ranges::all_of(subject.programs, is_first))
    throw device::Fault(device::Fault::Kind::unsupported,
                        "launches of different kernels cannot share the module's variables");
  for (const Program& program : subject.programs) {
    auto copy = std::ranges::find(loaded, program.kernel, &Loaded::value_type::first);
    if (copy == loaded.end())
      copy = loaded.emplace(loaded.end(), program.kernel, program.load(device_));
    launches.push_back(subject.launch(launches.size(), addresses(), copy->second));
    launches.back().is_cooperative |=
        device_.stopwatch() != nullptr && !case_.is_captured && syncs_grid(program);
  }
  fill_variables(launches[0].kernel, inputs);
  return launches;
}

device::Workload DeviceBuffers::stage(const Subject& subject, const Inputs& inputs) {
  fill(inputs, 0);
  return stage_another(subject, inputs);
}

device::Workload DeviceBuffers::stage_another(const Subject& subject, const Inputs& inputs) {
  Loaded own;
  return launches_of(subject, inputs, own);
}

void DeviceBuffers::run(const Subject& subject, const Inputs& inputs, int poison,
                        device::Remarks* remarks) {
  throw_if_interrupted();
  try {
    fill(inputs, poison);
    // What a run leaves in the module's variables must not reach the next.
    Loaded fresh;
    const bool has_state = std::ranges::any_of(subject.programs, &Program::has_globals);
    const device::Workload launches = launches_of(subject, inputs, has_state ? fresh : loaded_);
    if (remarks != nullptr)
      device_.run_watched(launches, timeout_s_, buffers_in_role(Role::in), *remarks);
    else
      device_.run(launches, timeout_s_);
  } catch (const device::Fault&) {
    buffers_.clear();
    loaded_.clear();
    throw;
  }
}

void DeviceBuffers::refill(const Inputs& inputs, bool with_inputs) {
  for (std::size_t at = 0; at < buffers_.size(); ++at)
    if (with_inputs || case_.buffers[at].role != Role::in) fill_one(at, inputs[at]);
}

Outputs DeviceBuffers::read_outputs() {
  Outputs outputs(buffers_.size());
  for (std::size_t at = 0; at < outputs.size(); ++at)
    if (const Buffer& buffer = case_.buffers[at]; buffer.is_compared())
      outputs[at].bytes =
          buffer.is_variable() ? device_.read(buffers_[at]) : device_.take(buffers_[at]);
  return outputs;
}

u64 DeviceBuffers::read_element(std::size_t buffer, u64 index) {
  const workload::Type type = case_.buffers[buffer].type;
  const u64 size = size_of(type);
  return load(type, device_.read({buffers_[buffer].address + index * size, size}), 0);
}

std::optional<Failure> DeviceBuffers::find_changed_input(const Inputs& inputs) {
  for (std::size_t at = 0; at < buffers_.size(); ++at) {
    const Buffer& buffer = case_.buffers[at];
    if (buffer.role != Role::in || (buffer.is_variable() && buffers_[at].size == 0)) continue;
    const auto byte = buffer.is_variable() ? device_.Device::first_change(buffers_[at], inputs[at])
                                           : device_.first_change(buffers_[at], inputs[at]);
    if (!byte) continue;
    if (buffer.captured)
      return Failure{Kind::changed_input,
                     fmt::format("it changed {} at byte {}, which the captured launch left alone",
                                 buffer.label(), *byte)};
    return Failure{Kind::changed_input, fmt::format("it changed {}, an input, at element {}; "
                                                    "if it is meant to, declare it inout:",
                                                    buffer.label(), *byte / size_of(buffer.type))};
  }
  return std::nullopt;
}

Observation DeviceBuffers::observe(const Subject& subject, const Inputs& inputs,
                                   const Closeness& closeness, int runs) {
  constexpr double patience_s = 0.25;
  constexpr std::size_t runs_to_explain = 4;
  Observation seen;
  std::vector<Outputs> results;
  device::Remarks remarks;
  const auto run_again = [&] {
    run(subject, inputs, static_cast<int>(results.size() % 2),
        results.empty() || remarks.hazard ? &remarks : nullptr);
    results.push_back(read_outputs());
    for (std::size_t at = 0; results.size() > 1 && at < case_.buffers.size(); ++at)
      if (case_.buffers[at].role == Role::out)
        mark_unwritten(case_.buffers[at], results[0][at], results.back()[at], results.size() - 1);
  };
  try {
    const double deadline_s = now_s() + patience_s;
    run_again();
    seen.failure = find_changed_input(inputs);
    keeps_inputs_ = !seen.failure && device_.stopwatch() != nullptr;
    if (runs > 1 || any_poison_left(case_, results[0])) run_again();
    while (std::ssize(results) < runs && now_s() < deadline_s) run_again();
    if (!seen.failure && find_disagreement(case_, results, closeness)) {
      while (results.size() < runs_to_explain) run_again();
      seen.failure = find_disagreement(case_, results, closeness);
    }
  } catch (const device::Fault& fault) {
    seen.failure = failure_of(fault);
    results.clear();
  }
  keeps_inputs_ = false;
  weigh_remarks(remarks, {case_, subject, inputs, timeout_s_}, seen);
  if (results.empty()) return seen;
  for (std::size_t at = 0; at < case_.buffers.size(); ++at)
    for (std::size_t i = 1; i < results.size() && !case_.buffers[at].is_unordered; ++i)
      results[0][at].noise =
          std::max(results[0][at].noise,
                   largest_gap(case_.buffers[at].type, results[0][at], results[i][at]));
  seen.outputs = std::move(results[0]);
  return seen;
}

u64 DeviceBuffers::most_read() const {
  u64 most = 0;
  for (std::size_t at = 0; at < case_.buffers.size(); ++at)
    if (const Buffer& buffer = case_.buffers[at]; buffer.role == Role::in && !buffer.is_variable())
      most = std::max(most, at < buffers_.size()
                                ? device_.most_touched(buffers_[at]) / size_of(buffer.type)
                                : buffer.count);
  return most;
}

std::vector<u64> DeviceBuffers::addresses() const {
  std::vector<u64> all;
  for (const device::Buffer& buffer : buffers_) all.push_back(buffer.address);
  return all;
}

std::vector<device::Buffer> DeviceBuffers::buffers_in_role(Role role) const {
  std::vector<device::Buffer> found;
  for (std::size_t at = 0; at < buffers_.size(); ++at)
    if (case_.buffers[at].role == role && !case_.buffers[at].is_variable())
      found.push_back(buffers_[at]);
  return found;
}

}  // namespace workbench::verify

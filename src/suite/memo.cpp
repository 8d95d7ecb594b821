#include "suite/memo.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/hash.hpp"
#include "workload/expression.hpp"
#include "workload/python_reference.hpp"
#include "workload/shape.hpp"

namespace workbench::suite {

using workload::Case;
using workload::Launch;

std::string key_of_buffers(const Case& which, bool with_workspaces) {
  std::string key = fmt::format("seed {};", which.seed);
  for (const workload::Buffer& buffer : which.buffers) {
    const workload::Range range = buffer.range.value_or(workload::Range{1, 0});
    if (buffer.role == workload::Role::scratch && !with_workspaces)
      key += "scratch;";
    else
      key += fmt::format("{} {} {} {} {} {} {} {};", buffer.argument, name_of(buffer.role),
                         name_of(buffer.type), buffer.count, range.low, range.high,
                         static_cast<int>(buffer.pattern),
                         buffer.given ? hash_hex(*buffer.given) : "");
  }
  return key;
}

std::string key_of_arguments(const std::vector<Launch>& launches) {
  std::string key;
  for (const Launch& launch : launches)
    for (const workload::Argument& argument : launch.arguments)
      for (const auto& [offset, type, bits, buffer] : argument.fields)
        key += fmt::format("{} {} {} {};", offset, name_of(type), bits, buffer ? *buffer + 1 : 0);
  return key;
}

std::string key_of_shapes(const std::vector<Launch>& launches) {
  const auto text = [](const std::optional<device::Dim3>& shape) {
    return shape ? workload::format_dim3(*shape) : "";
  };
  std::string key;
  for (const Launch& launch : launches)
    key += fmt::format("{} {} {} {};", text(launch.geometry.grid), text(launch.geometry.block),
                       text(launch.cluster), launch.geometry.shared_bytes.value_or(0));
  return key;
}

std::string key_of_code(const verify::Subject& subject) {
  std::string key;
  for (const verify::Program& program : subject.programs)
    key += fmt::format("{:x} {} {};", cubin::kernel_hash(program.module->cubin, *program.kernel),
                       program.kernel->regs, program.kernel->shared_bytes);
  return key;
}

std::string key_of_question(const workload::Manifest& manifest, const Case& which) {
  std::string key = key_of_arguments(which.launches);
  if (!manifest.script) return key;
  const auto has = [&](std::string_view word) {
    return workload::mentions(manifest.script->text, word);
  };
  // Python may import its function, and Lua may look a name up in the table of globals.
  const bool sees_all = is_python(*manifest.script) || has("_G") || has("_ENV");
  const auto sees = [&](std::string_view name) { return sees_all || has(name); };
  for (const auto& [name, value] : which.sizes)
    if (sees(name)) key += fmt::format("{}={};", name, value);
  return sees("grid") || sees("block") ? key + key_of_shapes(which.launches) : key;
}

bool Memo::takes_room_for(const Case& which) {
  constexpr u64 most_bytes = u64{2} << 30;
  u64 bytes = bytes_;
  for (const workload::Buffer& buffer : which.buffers) bytes += buffer.size_bytes();
  if (bytes <= most_bytes) bytes_ = bytes;
  return bytes <= most_bytes;
}

workload::Data Memo::data(const workload::Manifest& manifest, const Case& which, double timeout_s) {
  const auto make = [&] {
    workload::Data data = make_data(manifest, which, timeout_s);
    for (workload::Content& content : data.inputs)
      if (content.stored() == nullptr) content = content.whole();
    return data;
  };
  const std::string key = key_of_buffers(which, true) + key_of_question(manifest, which);
  std::unique_lock lock(mutex_);
  if (!data_.contains(key) && takes_room_for(which))
    data_[key] = std::async(std::launch::deferred, make);
  const auto known = data_.contains(key) ? data_[key] : std::shared_future<workload::Data>();
  lock.unlock();
  return known.valid() ? known.get() : make_data(manifest, which, timeout_s);
}

verify::Checked Memo::check_case(const workload::Manifest& manifest, device::Device& device,
                                 verify::DeviceBuffers& buffers, const verify::Sides& sides,
                                 const workload::Data& data, const verify::Rules& rules,
                                 verify::CheckOptions options) {
  const auto check = [&] {
    return verify::check_case(device, buffers, sides, data, rules, options);
  };
  if (!sides.baseline) return check();
  const std::vector<Launch>& launches = sides.baseline->launches;
  std::string key = key_of_buffers(buffers.which(), true) + key_of_code(*sides.baseline) +
                    key_of_arguments(launches) + key_of_shapes(launches);
  // The inputs follow from whatever `prepare` sees.
  if (manifest.script) key += key_of_question(manifest, buffers.which());
  std::unique_lock lock(mutex_);
  if (baselines_.contains(key)) options.baseline = &baselines_[key];
  lock.unlock();
  verify::Checked checked = check();
  const bool passes = checked.decision.verdict == artifact::Verdict::pass;
  // Outputs may hold addresses, which differ from one allocation to the next. A failure of the
  // candidate's own owes nothing to the baseline, and might not show a second time.
  const bool was_known = std::exchange(options.baseline, nullptr) != nullptr;
  if (was_known && !passes && !checked.candidate.failure) return check();
  lock.lock();
  if (!was_known && passes && checked.decision.baseline_error.empty() &&
      takes_room_for(buffers.which()))
    baselines_.emplace(key, checked.baseline);
  return checked;
}

}  // namespace workbench::suite

#include "exec/snapshot.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "cubin/variables.hpp"

namespace workbench::exec {
namespace {

using device::Buffer;

// Finds allocations by the pointers to them. One to the end counts, as loops over iterators take
// it.
class Reach {
 public:
  explicit Reach(std::vector<Buffer> allocations)
      : allocations_(std::move(allocations)), is_found_(allocations_.size()) {}

  void scan(ByteSpan bytes) {
    if (allocations_.empty()) return;
    const u64 lowest = allocations_[0].address;
    const u64 span = allocations_.back().address + allocations_.back().size - lowest;
    for (u64 at = 0, word = 0; at + sizeof word <= bytes.size(); at += sizeof word) {
      std::memcpy(&word, &bytes[at], sizeof word);
      if (word - lowest <= span) follow(word);
    }
  }

  std::vector<Buffer> take_new() { return std::exchange(new_, {}); }

 private:
  void follow(u64 address) {
    const auto below = std::ranges::upper_bound(allocations_, address, {}, &Buffer::address) - 1;
    auto is_found = is_found_[below - allocations_.begin()];
    if (address - below->address > below->size || is_found) return;
    is_found = true;
    new_.push_back(*below);
  }

  std::vector<Buffer> allocations_, new_;
  std::vector<bool> is_found_;
};

bool has_first_value(const cubin::Variable& variable, const Bytes& now) {
  return variable.initial.empty() ? std::ranges::none_of(now, std::identity())
                                  : std::ranges::equal(now, variable.initial);
}

workload::Recording describe(const LiveLaunch& live) {
  const device::Launch& launch = live.launch;
  workload::Recording recording{.entry = std::string(live.program.kernel->name),
                                .program = std::string(live.process),
                                .number = live.number,
                                .geometry = {launch.grid, launch.block, launch.shared_bytes},
                                .cluster = launch.cluster,
                                .is_cooperative = launch.is_cooperative};
  for (const auto& [offset, size] : live.program.kernel->parameters) {
    const ByteSpan bytes =
        ByteReader{"the launch's parameters", launch.parameters}.slice(offset, size);
    recording.arguments.emplace_back(bytes.begin(), bytes.end());
  }
  return recording;
}

}  // namespace

std::optional<Snapshot> take_snapshot(const LiveLaunch& launch, DeviceView& device,
                                      u64 most_bytes) {
  Snapshot snapshot{describe(launch)};
  Reach reach(device.allocations());
  for (const Bytes& argument : snapshot.recording.arguments) reach.scan(argument);
  u64 total = 0;
  const auto take = [&](Buffer place) {
    auto bytes = std::make_shared<const Bytes>(device.read(place));
    reach.scan(*bytes);
    return bytes;
  };

  struct Taken {
    Buffer place;
    std::shared_ptr<const Bytes> bytes;
  };
  std::vector<std::pair<cubin::Variable, Taken>> variables;
  for (const cubin::Variable& variable : cubin::list_variables(launch.program.module->cubin)) {
    // The compiler's own strings never change.
    if (variable.holds_address || variable.size == 0 || variable.name.starts_with('$') ||
        variable.name.starts_with("__unnamed_"))
      continue;
    const auto place = device.variable(variable.name);
    if (!place || place->size != variable.size) continue;
    if ((total += place->size) > most_bytes) return std::nullopt;
    variables.emplace_back(variable, Taken{*place, take(*place)});
  }
  std::map<u64, Taken> allocations;
  for (std::vector<Buffer> found; !(found = reach.take_new()).empty();) {
    for (const Buffer& place : found) total += place.size;
    if (total > most_bytes || allocations.size() + found.size() > most_snapshot_allocations)
      return std::nullopt;
    for (const Buffer& place : found) allocations[place.address] = {place, take(place)};
  }

  const auto add = [&](const Taken& taken, const cubin::Variable* variable) {
    snapshot.recording.memory.push_back({taken.place.address, taken.place.size,
                                         std::string(variable != nullptr ? variable->name : "")});
    snapshot.places.push_back(taken.place);
    snapshot.before.push_back(taken.bytes);
    snapshot.is_as_loaded.push_back(variable != nullptr &&
                                    has_first_value(*variable, *taken.bytes));
  };
  for (const auto& [address, taken] : allocations) add(taken, nullptr);
  for (const auto& [variable, taken] : variables) add(taken, &variable);
  return snapshot;
}

}  // namespace workbench::exec

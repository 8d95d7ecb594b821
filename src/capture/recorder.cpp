#include "capture/recorder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <utility>

#include "artifact/write.hpp"
#include "base/clock.hpp"
#include "base/hash.hpp"
#include "base/message.hpp"
#include "cubin/names.hpp"
#include "workload/recording_toml.hpp"

namespace workbench::capture {
namespace {

constexpr std::size_t most_copies = 1000;

// The function's own name, with no namespace and no template arguments.
std::string file_stem_of(std::string_view entry) {
  constexpr std::size_t most_letters = 48;
  std::string name = cubin::short_name(entry);
  name.erase(std::min(name.find('<'), name.size()));
  name.erase(0, name.rfind(':') + 1);
  std::ranges::replace_if(
      name, [](u8 letter) { return letter > 127 || std::isalnum(letter) == 0; }, '_');
  return name.substr(0, most_letters);
}

}  // namespace

Recorder::Recorder(const fs::path& folder, Filter filter, std::vector<std::string> command)
    : folder_(folder), filter_(std::move(filter)), store_(folder, filter_.most_bytes) {
  if (std::error_code ignored; fs::exists(folder, ignored) && !(fs::is_directory(folder, ignored) &&
                                                                fs::is_empty(folder, ignored)))
    throw Error(folder.string(), "it exists, and is no empty folder",
                "remove it, or give -o another name");
  artifact::check_results_folder(folder);
  index_.command = std::move(command);
  index_.patterns = filter_.patterns;
  index_.has_all_copies = filter_.patterns.empty();
}

bool Recorder::wants_kernel(std::string_view entry) const {
  return filter_.patterns.empty() ||
         std::ranges::any_of(filter_.patterns, [&](const std::string& pattern) {
           return cubin::matches_pattern(entry, pattern);
         });
}

bool Recorder::wants_copies() {
  const std::scoped_lock lock(mutex_);
  return index_.has_all_copies;
}

Recorder::Fate* Recorder::admit(const exec::LiveLaunch& live) {
  const device::Launch& launch = live.launch;
  const std::scoped_lock lock(mutex_);
  const std::string key(
      text_of(pack(live.program.module->cubin_hash, live.program.kernel->name, launch.grid,
                   launch.block, launch.shared_bytes, launch.cluster.value_or(device::Dim3{}),
                   filter_.keeps_repeats ? admitted_ : 0)));
  if (why_full_.empty() && admitted_ == filter_.most_launches)
    why_full_ = fmt::format("--count allows only {}", admitted_);
  has_passed_limit_ = !why_full_.empty();
  if (const auto known = fates_.find(key);
      known != fates_.end() && !(filter_.stops && has_passed_limit_)) {
    ++known->second.times;
  } else if (has_passed_limit_) {
    ++index_.left_out[why_full_];
    index_.has_all_copies = false;
  } else {
    ++admitted_;
    return &fates_[key];
  }
  return nullptr;
}

exec::Witness::Sequel Recorder::before_launch(const exec::LiveLaunch& launch,
                                              exec::DeviceView& device) {
  Fate* fate = wants_kernel(launch.program.kernel->name) ? admit(launch) : nullptr;
  if (fate == nullptr) return nullptr;
  try {
    std::optional<exec::Snapshot> snapshot =
        take_snapshot(launch, device, filter_.most_launch_bytes);
    if (!snapshot)
      throw Error("",
                  fmt::format("they reach more than {} MiB, or {} allocations",
                              filter_.most_launch_bytes >> 20, exec::most_snapshot_allocations),
                  "--max-launch-mb raises the first");
    return [this, fate, &device, program = launch.program,
            taken = std::move(*snapshot)](std::string_view fault) mutable {
      taken.recording.fault = fault;
      try {
        keep(*fate, program, std::move(taken), device);
      } catch (const Error& error) {
        fail(fate, error);
      }
    };
  } catch (const Error& error) {
    fail(fate, error);
    return nullptr;
  }
}

void Recorder::keep(Fate& fate, const verify::Program& program, exec::Snapshot snapshot,
                    exec::DeviceView& device) {
  workload::Recording& recording = snapshot.recording;
  const toolchain::Build& build = program.module->build;
  recording.cubin = store_.put_code(build.cubin, ".cubin");
  if (!build.ptx.empty()) recording.ptx = store_.put_code(bytes_of(build.ptx), ".ptx");
  std::vector<workload::RecordedMemory> memories = std::exchange(recording.memory, {});
  for (std::size_t at = 0; at < memories.size(); ++at) {
    const Bytes& before = *snapshot.before[at];
    const Bytes after = recording.fault.empty() ? device.read(snapshot.places[at]) : Bytes();
    const bool has_changed = !after.empty() && after != before;
    if (snapshot.is_as_loaded[at] && !has_changed) continue;
    memories[at].before = store_.put(before);
    if (has_changed) memories[at].after = store_.put(after);
    if (has_changed && device.is_shared_with_host(snapshot.places[at].address)) miss_copy();
    recording.memory.push_back(std::move(memories[at]));
  }

  const std::scoped_lock lock(mutex_);
  const std::string name = fmt::format("{:04}_{}.toml", kept_ + 1, file_stem_of(recording.entry));
  // The index marks the folder as a capture, so the first comes before any manifest.
  if (kept_ == 0) write_capture_index(folder_, index_now());
  write_file(folder_ / name, to_toml(recording));
  fate.manifest = name;
  ++kept_;
  if (now_s() - indexed_s_ < 1) return;
  write_capture_index(folder_, index_now());
  indexed_s_ = now_s();
}

void Recorder::after_copy(device::Buffer place, bool is_upload, exec::DeviceView& device) {
  if (!wants_copies()) return;
  if (place.size > filter_.most_launch_bytes) return miss_copy();
  try {
    const Bytes bytes = device.read(place);
    std::string content = is_upload ? hash_hex(bytes) : store_.put(bytes);
    const std::scoped_lock lock(mutex_);
    auto& copies = is_upload ? index_.uploads : index_.downloads;
    index_.has_all_copies &= copies.size() < most_copies;
    if (index_.has_all_copies) copies.push_back({place.address, place.size, std::move(content)});
  } catch (const Error& error) {
    fail(nullptr, error);
    miss_copy();
  }
}

// What cannot be stored ends the capture; what cannot be read spoils only its launch.
void Recorder::fail(Fate* fate, const Error& error) {
  const std::scoped_lock lock(mutex_);
  const std::string reason = fmt::format("{}; {}", error.cause, error.hint);
  if (error.place.starts_with(folder_.string())) why_full_ = reason;
  if (fate != nullptr) fate->why_left_out = reason;
}

bool Recorder::is_done() {
  const std::scoped_lock lock(mutex_);
  return filter_.stops && has_passed_limit_;
}

void Recorder::leave_out(const std::string& reason) {
  const std::scoped_lock lock(mutex_);
  ++index_.left_out[reason];
}

void Recorder::miss_copy() {
  const std::scoped_lock lock(mutex_);
  index_.has_all_copies = false;
}

workload::CaptureIndex Recorder::index_now() const {
  workload::CaptureIndex index = index_;
  for (const auto& [key, fate] : fates_)
    if (!fate.manifest.empty())
      index.launches.push_back({fate.manifest, fate.times});
    else
      index.left_out[fate.why_left_out.empty() ? "the program ended during them"
                                               : fate.why_left_out] += fate.times;
  std::ranges::sort(index.launches, {}, &workload::CaptureIndex::Kept::manifest);
  return index;
}

workload::CaptureIndex Recorder::finish(const std::string& device, bool has_ended_well) {
  const std::scoped_lock lock(mutex_);
  index_.device = device;
  index_.is_finished = has_ended_well;
  workload::CaptureIndex index = index_now();
  if (kept_ > 0)
    write_capture_index(folder_, index);
  else
    for (const char* own : {"code", "data"}) fs::remove_all(folder_ / own);
  return index;
}

}  // namespace workbench::capture

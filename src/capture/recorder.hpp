#pragma once

#include <mutex>

#include "exec/snapshot.hpp"
#include "workload/capture_index.hpp"
#include "workload/capture_store.hpp"

namespace workbench::capture {

// Which launches are kept.
struct Filter {
  std::vector<std::string> patterns;  // as `cubin::matches_pattern` takes them
  bool keeps_repeats = false;         // of a kernel in a shape that has been kept
  u64 most_launches = 1000;
  u64 most_launch_bytes = u64{4} << 30;  // of memory that one can reach
  u64 most_bytes = u64{16} << 30;        // on the disk
  bool stops = false;                    // the program, once no more can be kept
};

// Writes a capture. Each launch is whole on the disk before its manifest appears.
class Recorder final : public exec::Witness {
 public:
  // Throws an Error where the folder holds anything, or cannot be written.
  Recorder(const fs::path& folder, Filter filter, std::vector<std::string> command);

  bool wants_kernel(std::string_view entry) const;
  bool wants_copies();

  Sequel before_launch(const exec::LiveLaunch& launch, exec::DeviceView& device) override;
  void after_copy(device::Buffer place, bool is_upload, exec::DeviceView& device) override;
  bool is_done() override;
  void leave_out(const std::string& reason);
  void miss_copy();

  // A capture with no launch leaves the folder empty.
  workload::CaptureIndex finish(const std::string& device, bool has_ended_well);
  u64 written_bytes() const { return store_.written_bytes(); }

 private:
  // What has become of one kernel in one shape.
  struct Fate {
    u64 times = 1;
    std::string manifest, why_left_out;
  };

  Fate* admit(const exec::LiveLaunch& launch);
  void keep(Fate& fate, const verify::Program& program, exec::Snapshot snapshot,
            exec::DeviceView& device);
  void fail(Fate* fate, const Error& error);
  workload::CaptureIndex index_now() const;

  fs::path folder_;
  Filter filter_;
  workload::CaptureStore store_;

  std::mutex mutex_;
  workload::CaptureIndex index_;  // but for what `fates_` says
  std::map<std::string, Fate> fates_;
  u64 admitted_ = 0, kept_ = 0;
  std::string why_full_;
  bool has_passed_limit_ = false;
  double indexed_s_ = 0;
};

}  // namespace workbench::capture

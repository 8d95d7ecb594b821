#pragma once

#include <map>

#include "base/files.hpp"
#include "base/json.hpp"

// What a capture says of the program as a whole, in its capture.json.
namespace workbench::workload {

struct RecordedCopy {
  u64 address = 0, size = 0;  // on the device
  std::string content;        // of an upload only its hash, and else its name in the store
};

struct CaptureIndex {
  struct Kept {
    std::string manifest;  // a file name
    u64 times = 1;         // launches of that kernel in that shape that it stands for
  };

  std::vector<std::string> command;
  std::vector<std::string> patterns;  // of --kernel
  std::string device;
  bool is_finished = false;  // the program ended well, and this was written after that
  std::vector<Kept> launches;
  std::map<std::string, u64> left_out;  // launches, by the reason
  std::vector<RecordedCopy> uploads, downloads;
  bool has_all_copies = true;
};

bool is_capture(const fs::path& folder);
// Throws an Error that names the file.
CaptureIndex read_capture_index(const fs::path& folder);
Json to_json(const CaptureIndex& index);
void write_capture_index(const fs::path& folder, const CaptureIndex& index);

// The cubins that a capture's folder, or one of its manifests, holds. Nothing for any other path.
struct CapturedKernel {
  fs::path cubin;
  std::string entry;
};
std::vector<CapturedKernel> captured_kernels(const fs::path& path);

}  // namespace workbench::workload

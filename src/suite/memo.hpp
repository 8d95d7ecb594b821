#pragma once

#include <future>

#include "verify/check.hpp"

namespace workbench::suite {

// Texts that are equal where two cases are equal in that respect.
std::string key_of_buffers(const workload::Case& which, bool with_workspaces);
std::string key_of_arguments(const std::vector<workload::Launch>& launches);
std::string key_of_shapes(const std::vector<workload::Launch>& launches);
std::string key_of_code(const verify::Subject& subject);
// What a case asks of its buffers: the arguments, and all else that the reference can see.
std::string key_of_question(const workload::Manifest& manifest, const workload::Case& which);

// What the rivals of one manifest have in common, so that it is made once. Beyond 2 GiB it keeps no
// more. Any thread may use it.
class Memo {
 public:
  workload::Data data(const workload::Manifest& manifest, const workload::Case& which,
                      double timeout_s);

  // As verify::check_case, but a baseline's run is used again for as long as candidates pass.
  verify::Checked check_case(const workload::Manifest& manifest, device::Device& device,
                             verify::DeviceBuffers& buffers, const verify::Sides& sides,
                             const workload::Data& data, const verify::Rules& rules,
                             verify::CheckOptions options);

 private:
  bool takes_room_for(const workload::Case& which);

  std::mutex mutex_;
  std::map<std::string, std::shared_future<workload::Data>> data_;
  std::map<std::string, verify::Observation> baselines_;
  u64 bytes_ = 0;
};

}  // namespace workbench::suite

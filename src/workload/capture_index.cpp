#include "workload/capture_index.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/json.hpp"
#include "workload/capture_store.hpp"
#include "workload/manifest.hpp"

namespace workbench::workload {
namespace {

constexpr std::string_view index_name = "capture.json";

Json copies_json(const std::vector<RecordedCopy>& copies) {
  Json list = Json::array();
  for (const auto& [address, size, content] : copies)
    list.push(Json::object({{"address", address}, {"size", size}, {"content", content}}));
  return list;
}

std::vector<RecordedCopy> read_copies(const Json& list, const std::string& file) {
  std::vector<RecordedCopy> copies;
  for (const Json& item : list.items()) {
    const RecordedCopy& copy = copies.emplace_back(
        RecordedCopy{static_cast<u64>(item["address"].integer()),
                     static_cast<u64>(item["size"].integer()), item["content"].string()});
    if (copy.size > largest_buffer_bytes || !CaptureStore::is_name(copy.content))
      throw Error(file, "a copy's entry is damaged", "capture the program again");
  }
  return copies;
}

}  // namespace

bool is_capture(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / index_name, ignored);
}

CaptureIndex read_capture_index(const fs::path& folder) {
  const std::string file = folder / index_name;
  if (!is_capture(folder))
    throw Error(folder.string(), "it has no capture.json, so it is not a whole capture",
                "copy the capture's whole folder, or make one with `workbench capture`");
  const Json root = parse_json(read_text(file), file);
  if (root["capture"].integer() != capture_format)
    throw Error(file, fmt::format("it is no capture of format {}", capture_format),
                "if a later workbench wrote it, upgrade");
  CaptureIndex index{.device = root["device"].string(),
                     .is_finished = root["finished"].boolean(),
                     .uploads = read_copies(root["uploads"], file),
                     .downloads = read_copies(root["downloads"], file),
                     .has_all_copies = root["has_all_copies"].boolean()};
  for (const Json& word : root["command"].items()) index.command.push_back(word.string());
  for (const Json& word : root["kernels"].items()) index.patterns.push_back(word.string());
  for (const Json& item : root["launches"].items())
    index.launches.push_back(
        {item["manifest"].string(), static_cast<u64>(std::max<s64>(item["times"].integer(), 1))});
  for (const auto& [reason, count] : root["left_out"].members())
    index.left_out[reason] = count.integer();
  return index;
}

Json to_json(const CaptureIndex& index) {
  Json launches = Json::array(), left_out = Json::object();
  for (const auto& [manifest, times] : index.launches)
    launches.push(Json::object({{"manifest", manifest}, {"times", times}}));
  for (const auto& [reason, count] : index.left_out) left_out.set(reason, count);
  return Json::object({{"capture", capture_format},
                       {"command", index.command},
                       {"kernels", index.patterns},
                       {"device", index.device},
                       {"finished", index.is_finished},
                       {"launches", launches},
                       {"left_out", left_out},
                       {"has_all_copies", index.has_all_copies},
                       {"uploads", copies_json(index.uploads)},
                       {"downloads", copies_json(index.downloads)}});
}

void write_capture_index(const fs::path& folder, const CaptureIndex& index) {
  write_file(folder / index_name, to_json(index).dump() + "\n");
}

std::vector<CapturedKernel> captured_kernels(const fs::path& path) {
  std::vector<Manifest> manifests;
  if (is_capture(path)) manifests = read_folder(path);
  if (path.extension() == ".toml") manifests.push_back(read_kernel(path));
  std::vector<CapturedKernel> kernels;
  for (const Manifest& manifest : manifests)
    if (manifest.recording) kernels.push_back({manifest.source.path, manifest.entry});
  return kernels;
}

}  // namespace workbench::workload

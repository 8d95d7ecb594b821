#include "artifact/shard_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "artifact/read_record.hpp"
#include "artifact/run_labels.hpp"
#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace workbench::artifact {
namespace {

ToolchainInfo toolchain_from_json(const Json& json) {
  ToolchainInfo toolchain{json["name"].string(), json["version"].string()};
  for (const auto& [name, value] : json["variables"].members())
    toolchain.variables[name] = value.string();
  return toolchain;
}

Run run_from_json(const Json& json) {
  Run run{.suite = json["shard"]["suite"].string(),
          .mode = json["mode"].string(),
          .repeat = count_from_json(json["repeat"]),
          .seed = parse_unsigned(json["seed"].string()).value_or(json["seed"].integer()),
          .cold = json["cold"].boolean(),
          .partial = json["partial"].boolean(),
          .command = strings_from_json(json["command"]),
          .toolchain = toolchain_from_json(json["toolchain"]),
          .device = json["device_info"],
          .commits = json["commits"]};
  if (!json["baseline_toolchain"].is_null())
    run.compare = toolchain_from_json(json["baseline_toolchain"]);
  for (const Json& record : json["kernels"].items())
    run.records.push_back(entry_from_json(record).record);
  return run;
}

std::string suite_of(const Run& run) { return run.suite.empty() ? "files" : run.suite; }

template <typename Listing>
std::vector<fs::path> shard_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (Listing entry(folder, fs::directory_options::skip_permission_denied, error), end;
       !error && entry != end; entry.increment(error))
    if (const std::string name = entry->path().filename();
        name.starts_with(shard_prefix) && name.ends_with(run_extension))
      files.push_back(entry->path());
  std::ranges::sort(files);
  return files;
}

ShardRun read_shard(const fs::path& path) {
  const Json document = parse_json(read_text(path), path.native());
  const Json& json = document["shard"];
  if (document["schema"].string() != suite_schema || json.is_null())
    throw Error(path.string(), "it is not a shard",
                "name the shard_*.json files that `workbench run --shard I/N` writes");
  ShardRun shard{.shard = {count_from_json(json["index"]), count_from_json(json["count"])},
                 .run = run_from_json(document),
                 .items = count_from_json(json["items"]),
                 .arguments = strings_from_json(json["arguments"]),
                 .sources = json["sources"].string(),
                 .strict = json["strict"].boolean(),
                 .had_bad_input = json["had_bad_input"].boolean(),
                 .why_untimed = json["why_untimed"].string(),
                 .path = path,
                 .version = document["producer"]["version"].string()};
  for (const Json& origin : json["origins"].items())
    shard.origins.push_back({count_from_json(origin["item"]), origin["kernel"].string(),
                             origin["full_name"].string(), origin["place"].string()});

  // Each of its items gave at least one record, in order.
  u64 own = 0;
  bool is_whole = shard.shard.is_valid() && shard.origins.size() == shard.run.records.size();
  for (const Origin& origin : shard.origins)
    if (origin.item == shard.shard.item(own) && origin.item < shard.items)
      ++own;
    else if (own == 0 || origin.item != shard.shard.item(own - 1))
      is_whole = false;
  if (shard.run.partial)
    throw Error(path.string(), fmt::format("shard {} was interrupted", shard.shard.name()),
                "run it again");
  if (!is_whole || shard.items == 0 || shard.shard.item(own) < shard.items)
    throw Error(path.string(), "the file is damaged: it lacks some of its shard's kernels",
                "run that shard again");
  return shard;
}

}  // namespace

Json to_json(const ShardRun& shard) {
  Json origins = Json::array();
  for (const Origin& origin : shard.origins)
    origins.push(Json::object({{"item", origin.item},
                               {"kernel", origin.kernel},
                               {"full_name", origin.full_name},
                               {"place", origin.place}}));
  Run as_suite = shard.run;
  as_suite.suite = suite_of(shard.run);
  return to_json(as_suite).set("shard", Json::object({{"index", shard.shard.index},
                                                      {"count", shard.shard.count},
                                                      {"suite", shard.run.suite},
                                                      {"items", shard.items},
                                                      {"arguments", shard.arguments},
                                                      {"sources", shard.sources},
                                                      {"strict", shard.strict},
                                                      {"had_bad_input", shard.had_bad_input},
                                                      {"why_untimed", shard.why_untimed},
                                                      {"origins", std::move(origins)}}));
}

fs::path save_shard(const fs::path& folder, const ShardRun& shard) {
  const Run& run = shard.run;
  Hasher key;
  for (const std::string& word : shard.arguments) key.add(word);
  key.add(shard.sources).add(version()).add(std::to_string(shard.shard.count));
  key.add(run.toolchain.name).add(run.toolchain.version);
  if (run.compare) key.add(run.compare->version);
  fs::path path =
      folder / fmt::format("{}{}{:.8}_{}-of-{}{}", shard_prefix, file_label(suite_of(run) + "_"),
                           key.hex(), shard.shard.index, shard.shard.count, run_extension);
  write_file(path, to_json(shard).dump());
  return path;
}

std::vector<fs::path> find_shards(const fs::path& folder) {
  auto files = shard_files<fs::directory_iterator>(folder);
  return files.empty() ? shard_files<fs::recursive_directory_iterator>(folder) : files;
}

std::vector<ShardRun> read_shards(const std::vector<fs::path>& paths) {
  std::vector<ShardRun> shards;
  for (const fs::path& path : paths)
    for (const fs::path& file : fs::is_directory(path) ? find_shards(path) : std::vector{path})
      shards.push_back(read_shard(file));
  if (shards.empty())
    throw Error(paths.at(0).string(), "it holds no shard",
                "`workbench run --shard I/N` writes one to its --results-dir");
  return shards;
}

}  // namespace workbench::artifact

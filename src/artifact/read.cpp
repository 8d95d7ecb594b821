#include "artifact/read.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "artifact/compat/ranking.hpp"
#include "artifact/read_record.hpp"
#include "artifact/skim.hpp"
#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"

namespace workbench::artifact {
namespace {

using Texts = std::vector<std::string_view>;

[[noreturn]] void fail_damaged(const fs::path& path, std::string_view cause) {
  throw Error(path.string(), cause, "the file is damaged; restore it or move it away");
}

void check_schema(const Json& document, const fs::path& path) {
  const std::string& schema = document["schema"].string();
  for (const std::string_view known : {suite_schema, kernel_schema, forge_schema}) {
    if (schema == known) return;
    const std::string_view family = known.substr(0, known.size() - 1);
    if (schema.starts_with(family) && std::atoi(schema.c_str() + family.size()) > 1)
      throw Error(path.string(),
                  fmt::format("its schema '{}' is newer than this workbench reads", schema),
                  "upgrade workbench");
  }
  throw Error(path.string(),
              schema.empty() ? "not a workbench artifact: it names no schema"
                             : fmt::format("unexpected schema '{}'", schema),
              "move it out of the results folder, or name another file");
}

std::optional<Bucket> bucket_at(const Ranking::Place* place) {
  return place != nullptr ? std::optional(place->bucket) : std::nullopt;
}

Entry checked_entry(const Json& json, const fs::path& path) {
  Entry entry = entry_from_json(json);
  const std::string& kernel = entry.record.kernel;
  if (kernel.empty()) fail_damaged(path, "a record does not name its kernel");
  for (const std::string_view part : {"ours", "ptxas", "deltas"})
    for (const std::string_view count : {"regs", "sass_total", "sass_non_nop"})
      if (const Json& value = json[part][count]; !value.is_null() && !value.is_number())
        fail_damaged(path, fmt::format("{}.{} of '{}' is not a number", part, count, kernel));
  entry.has_counts = json["ours"]["regs"].is_number() && json["ours"]["sass_non_nop"].is_number();
  return entry;
}

void keep_if_picked(Artifact& artifact, Entry entry, const Json& json, const Pick& pick) {
  if (pick && !pick(entry.record.kernel, entry.bucket)) return;
  if (pick) entry.stored = json;
  artifact.entries.push_back(std::move(entry));
}

void rank(Entry& entry, Ranking::Place* place) {
  entry.bucket = bucket_at(place);
  if (place != nullptr) place->failed = is_failure(entry.record.verdict);
}

void read_every_record(Artifact& artifact, const Texts& records, Ranking& ranking) {
  constexpr std::size_t share = 32;  // fewer records are not worth a thread
  artifact.entries.resize(records.size());
  parallel_for_pieces(records.size(), share, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i)
      artifact.entries[i] =
          checked_entry(parse_json(records[i], artifact.path.native()), artifact.path);
  });
  for (Entry& entry : artifact.entries) rank(entry, ranking.find(entry.record.kernel));
}

// `place` saves a search, where it is known.
void add_record(Artifact& artifact, const Json& json, Ranking& ranking, Ranking::Place* place,
                const Pick& pick) {
  Entry entry = checked_entry(json, artifact.path);
  rank(entry, place != nullptr ? place : ranking.find(entry.record.kernel));
  keep_if_picked(artifact, std::move(entry), json, pick);
}

void read_picked_records(Artifact& artifact, const Texts& records, Ranking& ranking,
                         const Pick& pick) {
  for (const std::string_view text : records) {
    const auto kernel = peek_kernel(text);
    Ranking::Place* place = kernel ? ranking.find(*kernel) : nullptr;
    if (!kernel || pick(*kernel, bucket_at(place)))
      add_record(artifact, parse_json(text, artifact.path.native()), ranking, place, pick);
    else if (place != nullptr)
      place->failed = peek_failure(text);
  }
}

// The records are in `unparsed`, or else in the document.
void read_suite(Artifact& artifact, const Json& document, const Texts& unparsed, const Pick& pick) {
  if (document["kernels"].kind() != Json::Kind::array)
    fail_damaged(artifact.path, "it has no list of kernels");
  artifact.name = document["suite"].string();
  const Json& aggregate = document["aggregate"];
  artifact.aggregate.kernels = count_from_json(aggregate["kernels"]);
  for (const Bucket bucket : buckets)
    artifact.aggregate.by_bucket[bucket] = count_from_json(aggregate[aggregate_key(bucket)]);
  artifact.stored_aggregate = artifact.aggregate;

  Ranking ranking(document["ranking"]);
  if (pick)
    read_picked_records(artifact, unparsed, ranking, pick);
  else
    read_every_record(artifact, unparsed, ranking);
  for (const auto& json : document["kernels"].items())
    add_record(artifact, json, ranking, nullptr, pick);
  ranking.apply_to(artifact, !pick);
}

void read_single(Artifact& artifact, const Json& document, const Pick& pick) {
  Entry entry = checked_entry(document, artifact.path);
  const Bucket shown = bucket_of(entry.record);
  entry.bucket = entry.deltas && !document.has("verdict") ? bucket_of(*entry.deltas) : shown;
  artifact.name = entry.record.kernel;
  artifact.aggregate.kernels = artifact.stored_aggregate.kernels = 1;
  artifact.aggregate.by_bucket[shown] = artifact.stored_aggregate.by_bucket[*entry.bucket] = 1;
  artifact.ranking.at(static_cast<std::size_t>(shown)).push_back(artifact.name);
  keep_if_picked(artifact, std::move(entry), document, pick);
}

// OpenPTXas's version is its commit. That is what a trend follows, so it is no part of the setup.
std::string toolchain_text(const Json& toolchain, const std::string& commit) {
  const std::string &name = toolchain["name"].string(), &version = toolchain["version"].string();
  std::string text = version.empty() || version == commit ? name : name + " " + version;
  for (const auto& [variable, value] : toolchain["variables"].members())
    text += fmt::format(" with {}={}", variable, shell_quote(value.string()));
  return text;
}

// The distinct values of a field among the entries, other than "none".
std::vector<std::string> distinct(const Artifact& artifact, std::string Record::*field) {
  std::set<std::string_view> values;
  for (const auto& entry : artifact.entries) values.insert(entry.record.*field);
  values.erase("");
  values.erase("none");
  return {values.begin(), values.end()};
}

// With no UUID, the host is the nearest thing to a GPU's identity.
std::string gpu_identity(const Json& document) {
  const std::string& uuid = document["device_info"]["uuid"].string();
  return uuid.empty() ? document["machine"]["node"].string() : uuid;
}

std::string gpu_text(const Json& document) {
  constexpr std::size_t uuid_start = 12;  // "GPU-" and eight digits
  const Json& device = document["device_info"];
  std::string name = device.has("name") ? device["name"].string() : "GPU";
  const std::string identity = gpu_identity(document);
  if (identity.empty()) return name;
  return device["uuid"].string().empty() ? fmt::format("{} of {}", name, identity)
                                         : fmt::format("{} ({:.{}})", name, identity, uuid_start);
}

std::string device_text(const Artifact& artifact, const Json& document) {
  auto kinds = distinct(artifact, &Record::device);
  // A kernel that did not build ran nowhere, but that does not start a new trend.
  if (const Json& kind = document["device_info"]["kind"]; kinds.empty() && !kind.is_null())
    kinds.push_back(kind.string());
  for (auto& kind : kinds) kind = kind == "emu" ? "emulator" : gpu_text(document);
  return kinds.empty() ? "none" : join(kinds, " and ");
}

Setup read_setup(const Artifact& artifact, const Json& document) {
  const std::string arch = join(distinct(artifact, &Record::arch), " and ");
  if (!document["toolchain"].has("name"))
    return {.producer = "forge-workbench",
            .toolchain = "openptxas",
            .baseline = document["ptxas"].is_null() ? document["compare"].string() : "ptxas",
            .arch = arch,
            .device = gpu_text(document)};
  return {.producer = document["producer"]["name"].string(),
          .toolchain = toolchain_text(document["toolchain"], artifact.commit),
          .baseline = toolchain_text(document["baseline_toolchain"], artifact.commit),
          .arch = arch,
          .device = device_text(artifact, document),
          .cold = document["cold"].boolean()};
}

Artifact read_document(const fs::path& path, const Json& document, const Texts& unparsed,
                       const Pick& pick) {
  check_schema(document, path);
  if (document.has("shard"))
    throw Error(path.string(), "it is one shard of a run",
                "`workbench merge` makes the whole run from all its shards");
  const std::string& commit = document["commits"]["openptxas"].string();
  Artifact artifact = {.path = path,
                       .schema = document["schema"].string(),
                       .timestamp = document["timestamp"].string(),
                       .mode = document["mode"].string(),
                       .commit = commit.empty() ? "?" : commit,
                       .partial = document["partial"].boolean()};
  if (artifact.schema == suite_schema)
    read_suite(artifact, document, unparsed, pick);
  else
    read_single(artifact, document, pick);
  artifact.setup = read_setup(artifact, document);
  artifact.gpu = gpu_identity(document);
  return artifact;
}

}  // namespace

Artifact read_artifact(const fs::path& path, const Pick& pick) {
  const Bytes bytes = read_file(path);
  const bool has_bom = !bytes.empty() && bytes[0] >= 0x80;
  const std::string decoded = has_bom ? normalize_text(bytes) : "";
  const std::string_view text = has_bom ? decoded : text_of(bytes);
  if (const auto skimmed = skim_suite(text)) {
    try {
      // An edit that changed the indentation could have run two records together.
      if (const Json header = parse_json(skimmed->header, path.native());
          header["aggregate"]["kernels"].integer() == std::ssize(skimmed->records))
        return read_document(path, header, skimmed->records, pick);
    } catch (const Error&) {
      // Its line counts from the start of a piece. Reading the whole finds the true one.
    }
  }
  return read_document(path, parse_json(text, path.native()), {}, pick);
}

std::string title_of(const Artifact& artifact) {
  if (artifact.schema == forge_schema) return "Forge target " + artifact.name;
  return (artifact.schema == suite_schema ? "suite " : "kernel ") +
         (artifact.schema == kernel_schema && !artifact.entries.empty()
              ? title_of(artifact.entries[0].record)
              : artifact.name);
}

bool answers_to(const Record& record, std::string_view name) {
  const std::string_view full = record.full_name;
  return record.kernel == name || full == name ||
         (!full.empty() && full.substr(full.find(':') + 1) == name);
}

const Entry* find_entry(const Artifact& artifact, std::string_view kernel) {
  for (const auto& entry : artifact.entries)
    if (answers_to(entry.record, kernel)) return &entry;
  return nullptr;
}

std::unordered_map<std::string_view, const Entry*> entries_by_name(const Artifact& artifact) {
  std::unordered_map<std::string_view, const Entry*> entries;
  for (const auto& entry : artifact.entries) entries.try_emplace(entry.record.kernel, &entry);
  return entries;
}

std::vector<const Record*> records_of(const Artifact& artifact) {
  std::vector<const Record*> records;
  for (const auto& entry : artifact.entries) records.push_back(&entry.record);
  return records;
}

Tally tally_of(const Artifact& artifact) {
  Tally tally;
  for (const auto& entry : artifact.entries) add_to(tally, entry.record);
  return tally;
}

const Timing* timing_of(const std::optional<Side>& side) {
  return side && side->timing ? &*side->timing : nullptr;
}

Json to_json(const Aggregate& aggregate) {
  Json json = Json::object({{"kernels", aggregate.kernels}});
  for (const Bucket bucket : buckets) json.set(aggregate_key(bucket), aggregate.by_bucket[bucket]);
  return json;
}

}  // namespace workbench::artifact

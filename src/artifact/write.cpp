#include "artifact/write.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include "artifact/causes.hpp"
#include "artifact/compat/repeat_times.hpp"
#include "artifact/costs.hpp"
#include "artifact/finding_json.hpp"
#include "base/version.hpp"

namespace workbench::artifact {
namespace {

void set_text(Json& object, std::string_view key, const std::string& text) {
  if (!text.empty()) object.set(key, text);
}

void set_all(Json& object, const Json& more) {
  for (const auto& [key, value] : more.members()) object.set(key, value);
}

// The emulator's speed says nothing of the kernel's.
bool may_have_time(const Record& record) { return record.device != "emu"; }

Json timing_json(const Timing& timing) {
  return Json::object({{"median_us", timing.median_us},
                       {"low_us", timing.low_us},
                       {"high_us", timing.high_us},
                       {"min_us", timing.min_us},
                       {"max_us", timing.max_us},
                       {"mean_us", timing.mean_us},
                       {"stddev_us", timing.stddev_us},
                       {"samples", timing.samples},
                       {"launches_per_sample", timing.launches_per_sample}});
}

Json side_json(const std::optional<Side>& side, bool with_time) {
  if (!side) return {};
  const bool timed = with_time && side->timing;
  const auto runs = timed ? runs_ms(*side->timing) : std::vector<double>();
  Json json = Json::object({{"regs", side->regs},
                            {"sass_total", side->sass_total},
                            {"sass_non_nop", side->sass_non_nop},
                            {"compile_ms", side->compile_ms},
                            {"time_ms_runs", runs},
                            {"time_ms_stats", timed ? statistics_json(runs) : Json()},
                            {"shared_bytes", side->shared_bytes},
                            {"local_bytes", side->local_bytes},
                            {"cached", side->cached}});
  set_text(json, "source_hash", side->source_hash);
  set_text(json, "cubin_hash", side->cubin_hash);
  set_text(json, "code_hash", side->code_hash);
  set_text(json, "borrowed", side->borrowed);
  if (timed) json.set("timing", timing_json(*side->timing));
  if (side->costs) json.set("costs", to_json(*side->costs));
  return json;
}

Json deltas_json(const Record& record, const Json& ours, const Json& theirs) {
  const auto deltas = deltas_of(record);
  if (!deltas) return {};
  Json json = Json::object({{"regs", deltas->regs},
                            {"sass_total", deltas->sass_total},
                            {"sass_non_nop", deltas->sass_non_nop}});
  const Json &our_mean = ours["time_ms_stats"]["mean"], &other = theirs["time_ms_stats"]["mean"];
  if (our_mean.is_number() && other.is_number())
    json.set("time_ms_mean", our_mean.number() - other.number());
  return json;
}

std::string_view correctness_of(Verdict verdict) {
  return is_failure(verdict) ? "FAIL" : name_of(verdict);
}

Json v1_fields(const Record& record, const Run& run) {
  const Json ours = side_json(record.candidate, may_have_time(record));
  const Json theirs = side_json(record.baseline, may_have_time(record));
  const bool build_failed = record.verdict == Verdict::build_fail;
  Json json = Json::object({
      {"kernel", record.kernel},
      {"display", record.display.empty() ? record.kernel : record.display},
      {"mode", run.mode},
      {"repeat", run.repeat},
      {"ptx_source", record.source.empty() ? "(inline)" : record.source},
      {"build", build_failed                                             ? "FAIL"
                : record.candidate || record.verdict != Verdict::skipped ? "PASS"
                                                                         : "SKIPPED"},
      {"correctness", correctness_of(record.verdict)},
      {"ours", ours},
      {"ptxas", theirs},
      {"deltas", deltas_json(record, ours, theirs)},
      {"metadata", nullptr},
  });
  if (build_failed) json.set("error", record.reason);
  set_text(json, "ptxas_error", record.baseline_error);
  return json;
}

Json record_json(const Record& record, const Run& run) {
  Json json = v1_fields(record, run);
  json.set("verdict", name_of(record.verdict));
  set_text(json, "reason", record.reason);
  json.set("device", record.device);
  const auto code_class = class_of(record);
  json.set("class", code_class ? Json(name_of(*code_class)) : Json());
  json.set("bucket", name_of(bucket_of(record)));
  if (record.speed && may_have_time(record)) json.set("speed", to_json(*record.speed));
  write_findings(record, json);
  set_text(json, "checked_against", record.checked_against);
  set_text(json, "entry", record.entry);
  set_text(json, "full_name", record.full_name);
  set_text(json, "arch", record.arch);
  set_text(json, "baseline_source", record.baseline_source);
  if (!record.launch.empty()) json.set("launch", record.launch).set("inferred", record.inferred);
  if (!record.notes.empty()) json.set("notes", record.notes);
  set_all(json, record.extra);
  Json extra_fields;
  for (const auto& member : record.extra.members()) extra_fields.push(member.key);
  if (!extra_fields.is_null()) json.set("extra_fields", std::move(extra_fields));
  return json;
}

Json commits_json(const Run& run) {
  Json commits =
      Json::object({{"openptxas", "(missing)"}, {"forge", "(missing)"}, {"opencuda", "(missing)"}});
  set_all(commits, run.commits);
  return commits;
}

Json machine_json() {
  utsname system = {};
  uname(&system);
  return Json::object(
      {{"platform", fmt::format("{}-{}-{}", system.sysname, system.release, system.machine)},
       {"python", "(none)"},
       {"node", system.nodename}});
}

Json toolchain_json(const ToolchainInfo& toolchain) {
  Json json = Json::object({{"name", toolchain.name}, {"version", toolchain.version}}), variables;
  for (const auto& [name, value] : toolchain.variables) variables.set(name, value);
  return variables.is_null() ? json : json.set("variables", variables);
}

// What both kinds of artifact say of the run as a whole.
Json run_fields(const Run& run) {
  return Json::object({
      {"commits", commits_json(run)},
      {"machine", machine_json()},
      {"producer", Json::object({{"name", "workbench"}, {"version", version()}})},
      {"command", run.command},
      {"toolchain", toolchain_json(run.toolchain)},
      {"baseline_toolchain", run.compare ? toolchain_json(*run.compare) : Json()},
      {"device_info", run.device},
      // As text where a signed 64-bit integer cannot hold it.
      {"seed", run.seed <= INT64_MAX ? Json(run.seed) : Json(std::to_string(run.seed))},
      {"cold", run.cold},
      {"partial", run.partial},
  });
}

Json kernel_artifact(const Run& run) {
  Json json = Json::object({{"schema", kernel_schema}, {"timestamp", timestamp_now()}});
  set_all(json, run_fields(run));
  set_all(json, record_json(run.records.front(), run));
  return json;
}

Json suite_artifact(const Run& run) {
  Json aggregate = Json::object({{"kernels", run.records.size()}}), ranking;
  for (const Bucket bucket : buckets) {
    std::vector<std::string> names;
    for (const auto& record : run.records)
      if (bucket_of(record) == bucket) names.push_back(record.kernel);
    aggregate.set(aggregate_key(bucket), names.size());
    ranking.set(name_of(bucket), names);
  }
  Json records = Json::array();
  for (const auto& record : run.records) records.push(record_json(record, run));

  Json json = Json::object({{"schema", suite_schema},
                            {"suite", run.suite.empty() ? "files" : run.suite},
                            {"timestamp", timestamp_now()},
                            {"mode", run.mode},
                            {"repeat", run.repeat},
                            {"compare", run.compare ? Json(run.compare->name) : Json()}});
  set_all(json, run_fields(run));
  json.set("summary", to_json(tally_of(run.records)));
  json.set("causes", to_json(causes_of(run.records)));
  json.set("aggregate", std::move(aggregate)).set("ranking", std::move(ranking));
  json.set("kernels", std::move(records));
  return json;
}

}  // namespace

Json to_json(const Run& run) {
  return run.suite.empty() && run.records.size() == 1 ? kernel_artifact(run) : suite_artifact(run);
}

Json to_json(const Speed& speed) {
  return Json::object({{"ratio", speed.ratio},
                       {"low", speed.low},
                       {"high", speed.high},
                       {"call", name_of(speed.call)}});
}

Json to_json(const Tally& tally) {
  Json by_verdict, by_class;
  for (const Verdict verdict : verdicts)
    by_verdict.set(name_of(verdict), tally.by_verdict[verdict]);
  for (const CodeClass kind : code_classes) by_class.set(name_of(kind), tally.by_class[kind]);
  return Json::object({{"passed", tally.passed},
                       {"failed", tally.failed},
                       {"skipped", tally.skipped},
                       {"emulated", tally.emulated},
                       {"verdicts", by_verdict},
                       {"classes", by_class}});
}

}  // namespace workbench::artifact

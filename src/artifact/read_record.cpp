#include "artifact/read_record.hpp"

#include <algorithm>
#include <cmath>

#include "artifact/compat/repeat_times.hpp"
#include "artifact/costs.hpp"
#include "artifact/finding_json.hpp"

namespace workbench::artifact {
namespace {

bool is_positive(double value) { return std::isfinite(value) && value > 0; }

std::optional<Timing> timing_from_json(const Json& side) {
  const Json& json = side["timing"];
  Timing timing = !json["median_us"].is_number()
                      ? timing_from_repeats(side["time_ms_stats"])
                      : Timing{.median_us = json["median_us"].number(),
                               .low_us = json["low_us"].number(),
                               .high_us = json["high_us"].number(),
                               .min_us = json["min_us"].number(),
                               .max_us = json["max_us"].number(),
                               .mean_us = json["mean_us"].number(),
                               .stddev_us = json["stddev_us"].number(),
                               .samples = count_from_json(json["samples"]),
                               .launches_per_sample = count_from_json(json["launches_per_sample"])};
  if (!is_positive(timing.median_us)) return std::nullopt;
  for (const Json& run_ms : side["time_ms_runs"].items())
    timing.repeats_us.push_back(1000 * run_ms.number());
  if (!is_positive(timing.high_us) || !(timing.low_us <= timing.high_us))
    timing.low_us = timing.high_us = 0;
  return timing;
}

std::optional<Side> side_from_json(const Json& json, bool with_time) {
  if (!json["regs"].is_number()) return std::nullopt;
  return Side{.regs = count_from_json(json["regs"]),
              .sass_total = count_from_json(json["sass_total"]),
              .sass_non_nop = count_from_json(json["sass_non_nop"]),
              .shared_bytes = count_from_json(json["shared_bytes"]),
              .local_bytes = count_from_json(json["local_bytes"]),
              .compile_ms = json["compile_ms"].number(),
              .cached = json["cached"].boolean(),
              .source_hash = json["source_hash"].string(),
              .cubin_hash = json["cubin_hash"].string(),
              .code_hash = json["code_hash"].string(),
              .borrowed = json["borrowed"].string(),
              .timing = with_time ? timing_from_json(json) : std::nullopt,
              .costs = costs_from_json(json["costs"])};
}

std::optional<Deltas> deltas_from_json(const Json& json) {
  if (!json["sass_non_nop"].is_number()) return std::nullopt;
  const auto delta = [&](std::string_view key) {
    return std::clamp<s64>(json[key].integer(), -s64{UINT32_MAX}, UINT32_MAX);
  };
  return Deltas{delta("regs"), delta("sass_total"), delta("sass_non_nop")};
}

std::optional<Speed> speed_from_json(const Json& json) {
  for (const auto call : {Speed::Call::faster, Speed::Call::slower, Speed::Call::same})
    if (json["call"].string() == name_of(call) && is_positive(json["ratio"].number()))
      return Speed{json["ratio"].number(), json["low"].number(), json["high"].number(), call};
  return std::nullopt;
}

// Where the fields disagree, the worse one counts.
Verdict verdict_from_json(const Json& json) {
  const auto stored = std::ranges::find(verdicts, json["verdict"].string(),
                                        [](Verdict verdict) { return name_of(verdict); });
  const bool is_known = stored != verdicts.end();
  if (is_known && is_failure(*stored)) return *stored;

  const std::string &build = json["build"].string(), &correctness = json["correctness"].string();
  const bool has_error = !json["error"].string().empty();
  if (build == "FAIL" || (has_error && build.empty())) return Verdict::build_fail;
  if (correctness == "FAIL") return has_error ? Verdict::crash : Verdict::wrong;
  const bool passed = json.has("verdict") ? json["verdict"].string() == "PASS" : !has_error;
  return passed && correctness == "PASS" ? Verdict::pass : Verdict::skipped;
}

std::string reason_from_json(const Json& json, Verdict verdict) {
  if (verdict == Verdict::pass) return "";
  for (const std::string_view key : {"reason", "error"})
    if (!json[key].string().empty()) return json[key].string();
  return "the artifact gives no reason";
}

}  // namespace

std::vector<std::string> strings_from_json(const Json& json) {
  std::vector<std::string> strings;
  for (const auto& item : json.items()) strings.push_back(item.string());
  return strings;
}

u32 count_from_json(const Json& json) { return std::clamp<s64>(json.integer(), 0, UINT32_MAX); }

Entry entry_from_json(const Json& json) {
  Entry entry = {.deltas = deltas_from_json(json["deltas"]),
                 .build = json["build"].string(),
                 .correctness = json["correctness"].string()};
  Record& record = entry.record;
  record.kernel = json[json.has("kernel") ? "kernel" : "target"].string();
  record.full_name = json["full_name"].string();
  record.display = json["display"].string();
  record.entry = json["entry"].string();
  record.source = json["ptx_source"].string();
  record.baseline_source = json["baseline_source"].string();
  record.verdict = verdict_from_json(json);
  record.reason = reason_from_json(json, record.verdict);

  // forge-workbench knows one architecture, and runs whatever it builds on the GPU.
  const bool is_ours = json.has("verdict");
  record.arch = is_ours ? json["arch"].string() : "sm_120";
  record.device = json["device"].string();
  if (record.device.empty()) record.device = !is_ours && entry.build == "PASS" ? "gpu" : "none";

  const bool with_time = record.device != "emu";
  record.candidate = side_from_json(json["ours"], with_time);
  record.baseline = side_from_json(json["ptxas"], with_time);
  record.baseline_error = json["ptxas_error"].string();
  if (with_time) record.speed = speed_from_json(json["speed"]);
  read_findings(json, record);
  record.checked_against = json["checked_against"].string();
  record.notes = strings_from_json(json["notes"]);
  record.launch = strings_from_json(json["launch"]);
  record.inferred = json["inferred"].boolean();
  for (const auto& key : json["extra_fields"].items())
    record.extra.set(key.string(), json[key.string()]);
  return entry;
}

}  // namespace workbench::artifact

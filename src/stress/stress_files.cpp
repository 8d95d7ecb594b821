#include "stress/stress_files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <cmath>

#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "suite/devices.hpp"

namespace workbench::stress {
namespace {

using artifact::Verdict;

// nvidia-smi's names, since forge-workbench's file is its output. The last two are ours.
constexpr std::string_view csv_header =
    "timestamp, index, name, ecc.errors.corrected.volatile.total, "
    "ecc.errors.uncorrected.volatile.total, temperature.gpu, clocks.current.graphics [MHz], "
    "clocks.current.memory [MHz], power.draw [W], utilization.gpu [%], memory.used [MiB], "
    "memory.total [MiB], temperature.memory, throttle_reasons";

std::string local_time(const char* format, bool with_milliseconds) {
  using namespace std::chrono;
  const auto now = system_clock::now();
  const std::time_t seconds = system_clock::to_time_t(now);
  std::tm parts = {};
  std::array<char, 32> text = {};
  std::strftime(text.data(), text.size(), format, localtime_r(&seconds, &parts));
  if (!with_milliseconds) return text.data();
  return fmt::format("{}.{:03}", text.data(),
                     duration_cast<milliseconds>(now.time_since_epoch()).count() % 1000);
}

double rounded(double seconds) { return std::round(seconds * 1e4) / 1e4; }

// forge-workbench's words for a verdict.
std::string_view status_of(Verdict verdict) {
  switch (verdict) {
    case Verdict::wrong:
    case Verdict::flaky: return "FAIL";
    case Verdict::crash:
    case Verdict::timeout: return "RUNTIME";
    case Verdict::build_fail: return "MISCOMPILE";
    default: return name_of(verdict);
  }
}

template <typename T>
void set_if_present(Json& object, std::string_view key, const std::optional<T>& value) {
  if (value) object.set(key, *value);
}

Json with_telemetry(Json object, const gpu::Telemetry& telemetry) {
  set_if_present(object, "temperature_c", telemetry.temperature_c);
  set_if_present(object, "memory_temperature_c", telemetry.memory_temperature_c);
  set_if_present(object, "sm_clock_mhz", telemetry.sm_clock_mhz);
  set_if_present(object, "memory_clock_mhz", telemetry.memory_clock_mhz);
  set_if_present(object, "power_w", telemetry.power_w);
  set_if_present(object, "utilization_percent", telemetry.utilization_percent);
  set_if_present(object, "memory_used_mib", telemetry.memory_used_mib);
  set_if_present(object, "memory_total_mib", telemetry.memory_total_mib);
  set_if_present(object, "ecc_corrected", telemetry.ecc_corrected);
  set_if_present(object, "ecc_uncorrected", telemetry.ecc_uncorrected);
  set_if_present(object, "throttle_reasons", telemetry.throttle_reasons);
  return object;
}

Json flip_json(const Flip& flip, u64 seed) {
  return Json::object({{"type", "flip"},
                       {"pass", flip.pass},
                       {"kernel", flip.kernel},
                       {"baseline", status_of(flip.baseline)},
                       {"now", status_of(flip.now)},
                       {"verdict", name_of(flip.now)},
                       {"error", flip.reason},
                       {"wall_ts", flip.wall_time},
                       {"time_s", rounded(flip.time_s)},
                       {"launch", flip.launch},
                       {"seed", seed},
                       {"telemetry", with_telemetry(Json::object(), flip.telemetry)}});
}

template <typename T>
std::string cell(const std::optional<T>& value) {
  return value ? fmt::format("{}", *value) : "[N/A]";
}

Descriptor create_for_appending(const fs::path& path) {
  return Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666));
}

[[noreturn]] void fail_to_write(const fs::path& path) {
  throw Error(path.string(), "cannot write it: " + errno_text(),
              "free some space, or choose another folder with --out-dir");
}

}  // namespace

std::string wall_time_now() { return local_time("%Y-%m-%dT%H:%M:%S", false); }

void StressFiles::File::append(const std::string& line) const {
  const std::string text = line + "\n";
  errno = ENOSPC;  // a short write sets none
  if (write(descriptor.get(), text.data(), text.size()) != std::ssize(text)) fail_to_write(path);
}

StressFiles::StressFiles(const StressSettings& settings, StressResult& result)
    : device_name_(result.device.name), seed_(result.seed) {
  const std::string first = settings.folder / ("stress_" + artifact::timestamp_now());
  std::string stem = first;
  for (int rank = 2; (log_.descriptor = create_for_appending(stem + ".jsonl")).get() < 0; ++rank) {
    if (errno != EEXIST) fail_to_write(stem + ".jsonl");
    stem = fmt::format("{}~{:03}", first, rank);
  }
  result.log = log_.path = stem + ".jsonl";
  result.telemetry_csv = csv_.path = stem + "_telemetry.csv";
  result.summary = stem + "_summary.json";
  csv_.descriptor = create_for_appending(csv_.path);
  if (csv_.descriptor.get() < 0) fail_to_write(csv_.path);

  csv_.append(std::string(csv_header));
  log_.append(Json::object({{"type", "stress_header"},
                            {"started", result.started},
                            {"kernels", result.kernels},
                            {"include_forge", settings.include_forge},
                            {"duration_s", settings.duration_s},
                            {"max_passes", settings.passes},
                            {"bail_on_fail", settings.bail_on_flip},
                            {"device", result.device.kind},
                            {"device_name", result.device.name},
                            {"toolchain", result.toolchain},
                            {"seed", result.seed}})
                  .dump_line());
}

void StressFiles::add_turn(u64 pass, const std::string& kernel, bool is_forge,
                           const Turn& turn) const {
  Json line = Json::object({{"pass", pass},
                            {"kernel", kernel},
                            {"is_forge", is_forge},
                            {"wall_ts", wall_time_now()},
                            {"status", status_of(turn.verdict)},
                            {"elapsed_s", rounded(turn.elapsed_s)},
                            {"launches", turn.launches}});
  if (turn.verdict == Verdict::build_fail) line.set("build", "FAIL");
  if (turn.verdict != Verdict::pass)
    line.set("verdict", name_of(turn.verdict)).set("error", turn.reason);
  log_.append(line.dump_line());
}

void StressFiles::add_pass(u64 pass, const PassSummary& summary, double time_s) const {
  log_.append(Json::object({{"type", "pass_summary"},
                            {"pass", pass},
                            {"elapsed_s", rounded(summary.elapsed_s)},
                            {"pass_count", summary.passed},
                            {"fail_count", summary.failed},
                            {"flips", summary.flips},
                            {"wall_ts", wall_time_now()},
                            {"skip_count", summary.skipped},
                            {"launches", summary.launches},
                            {"time_s", rounded(time_s)}})
                  .dump_line());
}

void StressFiles::add_flip(const Flip& flip) const {
  log_.append(flip_json(flip, seed_).dump_line());
  fdatasync(log_.descriptor.get());  // a failing card may take the machine with it
}

void StressFiles::add_telemetry(const gpu::Telemetry& telemetry, std::optional<u32> index,
                                double time_s) const {
  const Json head = Json::object(
      {{"type", "telemetry"}, {"time_s", rounded(time_s)}, {"wall_ts", wall_time_now()}});
  log_.append(with_telemetry(head, telemetry).dump_line());
  std::optional<std::string> reasons;
  if (const auto& names = telemetry.throttle_reasons)
    reasons = names->empty() ? "none" : join(*names, "|");
  csv_.append(
      join({local_time("%Y/%m/%d %H:%M:%S", true), cell(index), device_name_,
            cell(telemetry.ecc_corrected), cell(telemetry.ecc_uncorrected),
            cell(telemetry.temperature_c), cell(telemetry.sm_clock_mhz),
            cell(telemetry.memory_clock_mhz), cell(telemetry.power_w),
            cell(telemetry.utilization_percent), cell(telemetry.memory_used_mib),
            cell(telemetry.memory_total_mib), cell(telemetry.memory_temperature_c), cell(reasons)},
           ", "));
}

Json summary_json(const StressResult& result) {
  Json failures = Json::array(), casualties = Json::array(), flips = Json::array();
  for (const auto& [kernel, verdict, reason] : result.failed_at_start) {
    if (is_failure(verdict)) failures.push(kernel);
    casualties.push(
        Json::object({{"kernel", kernel}, {"verdict", name_of(verdict)}, {"reason", reason}}));
  }
  for (const Flip& flip : result.flips) flips.push(flip_json(flip, result.seed));
  const char* verdict = result.has_anomaly()    ? "ANOMALY"
                        : result.is_unchecked() ? "UNCHECKED"
                                                : "CLEAN";
  Json json = Json::object({{"started", result.started},
                            {"duration_s", rounded(result.duration_s)},
                            {"passes", result.passes},
                            {"kernels", result.kernels},
                            {"include_forge", result.include_forge},
                            {"baseline_pass_count", result.first_pass_count},
                            {"baseline_failures", failures},
                            {"n_flips", result.flip_count},
                            {"flips", flips},
                            {"n_failures_post_baseline", result.later_failures},
                            {"verdict", verdict},
                            {"log", result.log.string()},
                            {"telemetry_csv", result.telemetry_csv.string()},
                            {"device", suite::describe(result.device)},
                            {"toolchain", result.toolchain},
                            {"seed", result.seed},
                            {"launches", result.launches},
                            {"not_passing_at_start", casualties},
                            {"without_reference", result.without_reference},
                            {"within_tolerance", result.within_tolerance},
                            {"partial", result.partial}});
  set_if_present(json, "new_ecc_corrected", result.new_ecc_corrected);
  set_if_present(json, "new_ecc_uncorrected", result.new_ecc_uncorrected);
  if (!result.stopped.empty()) json.set("stopped", result.stopped);
  return json;
}

}  // namespace workbench::stress

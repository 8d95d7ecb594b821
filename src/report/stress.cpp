#include "report/stress.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "report/table.hpp"

namespace workbench::report {
namespace {

using stress::StressResult;

std::vector<std::string> readings(const gpu::Telemetry& telemetry) {
  std::vector<std::string> parts;
  if (telemetry.temperature_c) parts.push_back(fmt::format("{} C", *telemetry.temperature_c));
  if (telemetry.sm_clock_mhz) parts.push_back(fmt::format("{} MHz", *telemetry.sm_clock_mhz));
  if (telemetry.power_w) parts.push_back(fmt::format("{:.0f} W", *telemetry.power_w));
  if (telemetry.throttle_reasons && !telemetry.throttle_reasons->empty())
    parts.push_back("throttled: " + join(*telemetry.throttle_reasons, " "));
  return parts;
}

std::string ecc_text(u64 corrected, u64 uncorrected) {
  return fmt::format("{} corrected, {} uncorrected", corrected, uncorrected);
}

std::string launches_text(const StressResult& result) {
  return fmt::format("{} checked ({:.0f} a second)", result.launches,
                     result.duration_s > 0 ? result.launches / result.duration_s : 0);
}

std::string flips_by_kernel(const StressResult& result) {
  std::vector<std::string> kernels;
  for (const auto& flip : result.flips)
    if (std::ranges::count(kernels, flip.kernel) == 0) kernels.push_back(flip.kernel);
  if (kernels.empty()) return "0";
  return fmt::format("{}, in {}{}", result.flip_count, join(kernels, ", "),
                     result.flip_count > result.flips.size() ? " (the log has them all)" : "");
}

Cell verdict_of(const StressResult& result) {
  if (result.has_anomaly()) return {"ANOMALY", Colour::red};
  if (result.is_unchecked()) return {"UNCHECKED", Colour::yellow};
  return {"CLEAN", Colour::green};
}

void print_casualties(const StressResult& result) {
  if (result.failed_at_start.empty()) return;
  Table table = {{{}, {}, {}}};
  for (const auto& [kernel, verdict, reason] : result.failed_at_start)
    table.rows.push_back({kernel,
                          {name_of(verdict), is_failure(verdict) ? Colour::red : Colour::yellow},
                          reason.substr(0, reason.find('\n'))});
  say("\nNot passing at the start:\n");
  print_table(table, 2);
}

}  // namespace

std::string stress_opening(const StressResult& result) {
  std::string text = fmt::format("stress: {} on the {}, built by {}, seed {}\n",
                                 count_of(result.kernels.size(), "kernel"), result.device.name,
                                 result.toolchain, result.seed);
  if (!result.why_emulated.empty())
    text += fmt::format("This runs on the emulator and tests no GPU: {}.\n", result.why_emulated);
  if (!result.why_no_telemetry.empty())
    text += fmt::format("There is no telemetry: {}.\n", result.why_no_telemetry);
  return text;
}

std::string stress_status(const StressResult& result) {
  const auto seconds = static_cast<u64>(result.duration_s);
  std::vector<std::string> parts = {fmt::format("{}:{:02}", seconds / 60, seconds % 60),
                                    fmt::format("pass {}", result.passes + 1),
                                    launches_text(result), count_of(result.flip_count, "flip")};
  if (result.new_ecc_corrected > 0U || result.new_ecc_uncorrected > 0U)
    parts.push_back("ECC " + ecc_text(result.new_ecc_corrected.value_or(0),
                                      result.new_ecc_uncorrected.value_or(0)));
  for (auto& reading : readings(result.telemetry)) parts.push_back(std::move(reading));
  return join(parts, "  ");
}

std::string stress_flip(const stress::Flip& flip, u64 seed) {
  std::string text =
      fmt::format("{} {}: {} -> {} in pass {}, launch {}, at {} ({:.1f} s), seed {}\n",
                  paint(Colour::red, "FLIP"), printable(flip.kernel), name_of(flip.baseline),
                  name_of(flip.now), flip.pass, flip.launch, flip.wall_time, flip.time_s, seed);
  if (!flip.reason.empty()) text += fmt::format("  {}\n", printable(flip.reason));
  std::vector<std::string> parts = readings(flip.telemetry);
  if (flip.telemetry.ecc_corrected && flip.telemetry.ecc_uncorrected)
    parts.push_back("ECC " +
                    ecc_text(*flip.telemetry.ecc_corrected, *flip.telemetry.ecc_uncorrected));
  if (!parts.empty()) text += fmt::format("  {}\n", join(parts, "; "));
  return text;
}

void print_stress_summary(const StressResult& result) {
  print_casualties(result);
  Table table = {{{}, {}}};
  const auto add = [&](const char* label, Cell value) {
    table.rows.push_back({label, std::move(value)});
  };
  add("verdict", verdict_of(result));
  add("passes", fmt::format("{} in {:.1f} s{}", result.passes, result.duration_s,
                            result.partial ? ", then interrupted" : ""));
  add("kernels",
      fmt::format("{} of {} passed at the start", result.first_pass_count, result.kernels.size()));
  if (!result.without_reference.empty())
    add("no reference", fmt::format("{}: compared with their own first outputs",
                                    count_of(result.without_reference.size(), "kernel")));
  add("launches", launches_text(result));
  add("flips", flips_by_kernel(result));
  if (result.new_ecc_corrected && result.new_ecc_uncorrected)
    add("new ECC errors", ecc_text(*result.new_ecc_corrected, *result.new_ecc_uncorrected));
  add("log", result.log.string());
  add("summary", result.summary.string());
  add("telemetry", result.telemetry_csv.string());
  add("plot", "workbench report --stress " + shell_quote(result.log.string()));
  say("\n");
  print_table(table);
}

}  // namespace workbench::report

#include "forge/forge.hpp"

#include <algorithm>

#include "ptx/text.hpp"
#include "toolchain/forge.hpp"

namespace workbench::forge {
namespace {

using artifact::ForgeStage;
using artifact::Record;
using artifact::Verdict;
using Records = std::vector<Record>;

// Forge writes `.target sm_120` whatever the code needs, so its PTX has no say in this.
Arch arch_for(const suite::Toolchains& toolchains, const suite::Settings& settings) {
  if (settings.arch) return *settings.arch;
  suite::Devices devices(settings.device);
  devices.expect_code_from(toolchains.cuda_releases());
  return suite::choose_arch({}, toolchains, settings, devices);
}

// A stage passes only if it does for every kernel of the file.
ForgeStage build_stage(std::string name, const Records& records, bool is_baseline) {
  ForgeStage stage{.name = std::move(name), .status = "PASS", .cached = true};
  for (const auto& record : records) {
    const auto& side = is_baseline ? record.baseline : record.candidate;
    // Kernels that share a cubin each carry its whole time.
    if (side) stage.duration_ms = std::max(stage.duration_ms, side->compile_ms);
    stage.cached = stage.cached && side && side->cached;
    if (side || stage.status == "FAIL") continue;
    stage.error = is_baseline ? record.baseline_error : record.reason;
    stage.status = record.verdict == Verdict::build_fail || is_baseline ? "FAIL" : "SKIPPED";
  }
  return stage;
}

ForgeStage check_stage(const suite::Result& result) {
  ForgeStage stage{.name = "gpu_correctness", .status = "PASS", .duration_ms = result.check_ms};
  for (const auto& record : result.run.records) {
    if (record.verdict == Verdict::pass || stage.status == "FAIL") continue;
    const bool was_built = record.verdict != Verdict::build_fail;
    stage.status = was_built && is_failure(record.verdict) ? "FAIL" : "SKIPPED";
    stage.error = was_built ? record.reason : "";
  }
  return stage;
}

suite::Result failed_run(const workload::Manifest& target, const std::string& error,
                         const suite::Toolchains& toolchains, const suite::Settings& settings) {
  suite::Result result{suite::start_run(toolchains, settings)};
  result.run.records.push_back({.kernel = target.name,
                                .display = target.description,
                                .entry = target.entry,
                                .source = target.source.name});
  record_decision(verify::decide({verify::Kind::build, error}), result.run.records.back());
  return result;
}

}  // namespace

toolchain::Source forge_ptx(std::string_view ptx, const fs::path& fg_path, Arch arch) {
  return {.name = fg_path.filename().replace_extension(".ptx"),
          .content = ptx::with_target(ptx::with_ascii_comments(ptx), arch)};
}

ForgeResult run_forge_target(workload::Manifest target, suite::Settings settings) {
  const suite::Toolchains toolchains(settings);
  const std::string fg_path = target.source.name;
  const toolchain::ForgeBuild build = toolchain::compile_forge(fg_path, settings.build_timeout_s);
  artifact::ForgeTrail trail{.target = target.name,
                             .fg_path = fg_path,
                             .exit_code = build.exit_code,
                             .out = build.out,
                             .err = build.err};
  trail.stages.push_back({"forge_compile", build.error.empty() ? "PASS" : "FAIL", build.duration_ms,
                          build.cached, build.error});
  if (!build.error.empty()) return {failed_run(target, build.error, toolchains, settings), trail};

  settings.arch = arch_for(toolchains, settings);
  target.source = forge_ptx(build.ptx, fg_path, *settings.arch);
  trail.ptx = target.source.content;
  suite::Result result = suite::run_kernels({target}, settings);

  Records& records = result.run.records;
  const auto stubs = toolchain::stubbed_calls(build.ptx);
  for (auto& record : records) {
    record.source = fg_path;
    record.notes.insert(record.notes.end(), stubs.begin(), stubs.end());
  }
  if (records.size() > 1) result.run.suite = "forge_" + target.name;
  const bool is_open = settings.toolchain == "openptxas";
  trail.stages.push_back(
      build_stage(is_open ? "openptxas_assemble" : "ptxas_assemble", records, false));
  if (result.run.compare) trail.stages.push_back(build_stage("ptxas_compile", records, true));
  trail.stages.push_back(check_stage(result));
  return {std::move(result), std::move(trail)};
}

}  // namespace workbench::forge

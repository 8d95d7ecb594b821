#include "reduce/reduce.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "ptx/parse.hpp"
#include "suite/run.hpp"

namespace workbench::reduce {
namespace {

using artifact::Record;
using artifact::Verdict;

const Record& choose_record(const artifact::Run& run, const std::string& place) {
  const auto failed =
      std::ranges::find_if(run.records, [](auto& record) { return is_failure(record.verdict); });
  const auto skipped = std::ranges::find(run.records, Verdict::skipped, &Record::verdict);
  if (failed == run.records.end() && skipped != run.records.end())
    throw Error(place, "it is SKIPPED, so there is nothing to reduce: " + skipped->reason,
                "make `workbench run` show the fault first, then give `reduce` the same flags");
  if (failed == run.records.end())
    throw Error(place, "it passes, so there is nothing to reduce",
                "give the toolchain and the call with which `workbench run` shows the fault");
  if (failed->verdict == Verdict::flaky)
    throw Error(place,
                "it is FLAKY, and a fault that comes and goes cannot be reduced: " + failed->reason,
                "run it with --device emu, which is repeatable and looks for races");
  return *failed;
}

Variant unbuilt_variant(const workload::Manifest& manifest, const Record& record,
                        const toolchain::Toolchain& toolchain, const suite::Settings& settings) {
  std::string text = manifest.source.content;
  if (manifest.source.kind != toolchain::Source::Kind::ptx)
    text = toolchain.build(manifest.source, parse_arch(record.arch), settings.build_timeout_s).ptx;
  auto module = std::make_shared<ptx::Module>(ptx::parse(text, manifest.source.name));
  const auto functions = module->functions();
  const auto entry = std::ranges::find_if(functions, [&](const ptx::Function* function) {
    return function->is_entry && (record.entry.empty() || function->name == record.entry);
  });
  if (entry == functions.end())
    throw Error(manifest.place.empty() ? manifest.source.name : manifest.place,
                "the build fails before there is a kernel in PTX: " + record.reason,
                "only PTX is reduced");
  return {module, (*entry)->name};
}

// The fault must be the toolchain's, and must come every time.
Trial first_trial(const variants::Rig& rig, const Variant& variant, const Record& record) {
  constexpr int repeats_on_gpu = 4;
  Trial trial = rig.run(variant);
  if (trial.decision.verdict == Verdict::skipped)
    throw Error(
        record.source,
        fmt::format("it is {} ({}), but the interpreter cannot lay that to the toolchain: {}",
                    name_of(record.verdict), record.reason, trial.decision.reason),
        "only a kernel that PTX defines can be reduced; mend it, or give it another call");
  if (trial.decision.verdict == Verdict::pass)
    throw Error(record.source,
                fmt::format("it is {} ({}), but its machine code does what its PTX says",
                            name_of(record.verdict), record.reason),
                "look for the fault in the source, the call or the reference");
  if (trial.build_failure == toolchain::Failure::rejected && find_cuda_tool("ptxas")) {
    const auto ptxas = toolchain::make_toolchain("ptxas");
    if (variants::Rig{{ptxas.get(), rig.builder.arch}}.run(variant).build_failure ==
        trial.build_failure)
      throw Error(record.source, "it is no valid PTX for ptxas: " + record.reason,
                  "mend the source");
  }
  for (int repeat = 0; rig.with_gpu && repeat < repeats_on_gpu; ++repeat)
    if (!rig.run(variant).fails_like(trial))
      throw Error(record.source, "it fails only now and then, and such a fault cannot be reduced",
                  "run it with --device emu, which is repeatable and checks the waits in the code");
  return trial;
}

void lend_gpu(variants::Rig& rig, suite::Devices& devices) {
  rig.with_gpu = [&devices, arch = rig.builder.arch](const auto& use) {
    use(*devices.lease(arch).device);
  };
}

}  // namespace

variants::Rig make_rig(const toolchain::Toolchain& toolchain, Arch arch,
                       const suite::Settings& settings, suite::Devices& devices) {
  variants::Rig rig{{&toolchain, arch, settings.build_timeout_s}, settings.timeout_s};
  if (settings.device == "gpu" || emu::open_device()->cannot_run(arch)) lend_gpu(rig, devices);
  return rig;
}

Reduction reduce_kernel(const workload::Manifest& manifest, suite::Settings settings,
                        const fs::path& path) {
  const std::string& place = manifest.source.name;
  std::mutex mutex;
  std::map<std::string, Variant> failed;
  suite::Settings first = settings;
  first.compares_with_interpreter = true;
  first.on_failure = [&](const Variant& variant) {
    const std::lock_guard lock(mutex);
    failed.emplace(variant.entry, variant);
  };
  const artifact::Run run = suite::run_kernels({manifest}, first).run;
  throw_if_interrupted();
  const Record& record = choose_record(run, place);
  const auto toolchain = toolchain::make_toolchain(settings.toolchain);
  const bool is_unbuilt = record.verdict == Verdict::build_fail;
  if (!is_unbuilt && !failed.contains(record.entry))
    throw Error(place, "only one launch of a kernel with PTX can be reduced, and no captured one",
                "give the .ptx or .cu file, with one kernel's call");
  const Variant whole = is_unbuilt ? unbuilt_variant(manifest, record, *toolchain, settings)
                                   : failed.at(record.entry);

  settings.arch = parse_arch(record.arch);
  suite::Devices devices(record.device == "gpu" ? settings.device : "emu");
  variants::Rig rig = make_rig(*toolchain, *settings.arch, settings, devices);
  if (record.device == "gpu" && !rig.with_gpu && !is_failure(rig.run(whole).decision.verdict))
    lend_gpu(rig, devices);
  const Reducer::Options options{.width = whole.runs() ? 96U : 4U, .timeout_s = settings.timeout_s};
  rig.builder.kernels_in_file = std::max<std::size_t>(options.width / 2 / core_count(), 4);
  Reducer reducer(whole, first_trial(rig, whole, record), options);

  Reduction reduction{.instructions_before = instructions_of(*whole.ptx).size()};
  finish({&reducer, 1}, rig, [&] {
    if (settings.on_progress)
      settings.on_progress(fmt::format("{} of {} instructions left",
                                       instructions_of(*reducer.best().ptx).size(),
                                       reduction.instructions_before));
  });
  reduction.filed =
      file_finding(reducer.best(), cause_of(reducer.best(), reducer.trial()), path, settings);
  if (!reduction.filed.is_reproduced)
    throw Error(
        path.string(), "the reduced kernel does not show the fault when it is run by itself",
        record.device == "gpu" ? "reduce it with --device gpu"
                               : "report this to workbench's authors, with the original kernel");
  return reduction;
}

}  // namespace workbench::reduce

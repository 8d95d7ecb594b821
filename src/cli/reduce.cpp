#include "reduce/reduce.hpp"

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/terminal.hpp"
#include "cli/kernel_flags.hpp"
#include "toolchain/toolchain.hpp"

namespace workbench::cli {
namespace {

void refuse_to_overwrite(const fs::path& out, const std::vector<fs::path>& inputs) {
  for (const char* extension : {".ptx", ".toml"})
    for (const fs::path& input : inputs)
      if (std::error_code ignored;
          fs::equivalent(fs::path(out).replace_extension(extension), input, ignored))
        throw Error(out.string(), "that would overwrite " + input.string(), "give -o another name");
}

}  // namespace

int reduce_command(CommandLine& line) {
  KernelFlags kernel;
  RunFlags flags;
  std::string out = "reduced.ptx";
  kernel.declare(line);
  flags.declare(line);
  line.option("-o,--out", "FILE", out,
              "The reduced kernel; its manifest and report go beside it. Default: " + out);
  line.examples(
      "Examples:\n"
      "  workbench reduce k.ptx -o small.ptx\n"
      "  workbench reduce k.cu --entry scan --toolchain ptxas@12.4 --arg n=100 -o bug/scan.ptx");
  const Format format = line.parse();
  std::vector<workload::Manifest> manifests = kernel.manifests(line);
  if (manifests.size() != 1) line.fail("give one kernel to reduce, not a suite");
  if (fs::path(out).extension() != ".ptx") line.fail("-o names a .ptx file");
  if (flags.mode != "correct")
    line.fail("only a wrong result or a failed build is reduced, so --mode must be correct");
  kernel.call.apply_to(manifests, line);
  refuse_to_overwrite(out, {manifests[0].source.path, kernel.paths.empty() ? "" : kernel.paths[0]});
  reduce::refuse_to_replace_others(out);
  if (fs::path(out).has_parent_path()) make_folder(fs::path(out).parent_path());
  suite::Settings settings =
      flags.settings(line, kernel.paths.empty() ? toolchain::default_catalog_toolchain() : "ptxas");
  settings.compare
      .clear();  // Only the interpreter can tell that a changed kernel is still defined.
  manifests[0].baseline_source.reset();
  manifests[0].workload.baseline_launches.clear();

  const DeferInterrupts until_cleaned_up;
  const reduce::Reduction reduction = [&] {
    const StatusLine status;
    settings.on_progress = [&](std::string_view text) { status.show(text); };
    return reduce::reduce_kernel(manifests[0], settings, out);
  }();
  const reduce::Filed& filed = reduction.filed;
  if (format == Format::json) {
    print_json(to_json(filed).set("instructions_before", reduction.instructions_before));
    return exit_ok;
  }
  say("{} -> {} instructions: {}\n", reduction.instructions_before, filed.instructions,
      filed.cause.text());
  say("  {}{}: {}\n", name_of(filed.record.verdict),
      filed.device.empty() ? "" : " on the " + filed.device, filed.record.reason);
  if (filed.known_bug) say("  like the known bug {}\n", *filed.known_bug);
  say("wrote {}, {} and {}\n", filed.kernel.string(), filed.manifest.string(),
      filed.report.string());
  return exit_ok;
}

}  // namespace workbench::cli

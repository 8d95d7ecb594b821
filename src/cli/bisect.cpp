#include "bisect/bisect.hpp"

#include "base/terminal.hpp"
#include "cli/baseline_flags.hpp"
#include "cli/legacy.hpp"
#include "report/bisection.hpp"

namespace workbench::cli {

int bisect_command(CommandLine& line) {
  reject_legacy_bisect(line.invocation());
  KernelFlags kernel;
  RunFlags flags;
  BaselineFlags baseline;
  std::string from, to;
  kernel.declare(line);
  line.option("--from", "VERSION", from, "The oldest release or commit to try. Default: the first");
  line.option("--to", "VERSION", to, "The newest. Default: the latest release, or HEAD");
  flags.declare_check(line);
  baseline.declare(line, kernel.call.given.baseline_arguments);
  line.examples(
      "Examples:\n"
      "  workbench bisect --kernel absmax\n"
      "  workbench bisect k.ptx --toolchain 'ptxas -O1' --compare 'ptxas -O0' --from 12.4\n"
      "  workbench bisect k.ptx --toolchain openptxas --compare ptxas --from HEAD~50");
  const Format format = line.parse();

  auto manifests = kernel.manifests(line);
  suite::Settings settings = flags.settings(line, "ptxas");
  settings.baseline = baseline.choose(manifests, kernel, line);
  const bisect::Bisection bisection = [&] {
    const StatusLine status;
    settings.on_progress = [&](std::string_view text) { status.show(text); };
    return bisect::bisect_kernels(manifests, settings, from, to);
  }();
  if (format == Format::json)
    print_json(report::bisection_json(bisection));
  else
    report::print_bisection(bisection);
  return bisection.partial ? exit_interrupted : exit_code_of(conclude(bisection));
}

}  // namespace workbench::cli

#include "capture/capture.hpp"

#include "base/terminal.hpp"
#include "cli/program_flags.hpp"
#include "report/program.hpp"

namespace workbench::cli {
namespace {

struct FilterFlags {
  capture::Filter filter;
  std::optional<u32> most_mb, most_launch_mb;

  void declare(CommandLine& line) {
    line.option("--kernel", "PATTERN", filter.patterns,
                "Only kernels whose name holds this, or fits it with * and ?; may be repeated");
    line.flag("--all", filter.keeps_repeats,
              "Keep every launch. Default: each kernel and shape once");
    line.option("--count", "N", filter.most_launches, "Keep at most N launches. Default: 1000");
    line.option("--max-launch-mb", "N", most_launch_mb,
                "Leave out a launch that reaches more MiB of memory. Default: 4096");
    line.option("--max-mb", "N", most_mb,
                "Keep no more once the capture has N MiB. Default: 16384");
    line.flag("--stop", filter.stops, "End the program once no more can be kept");
  }

  capture::Filter parsed(const CommandLine& line) {
    if (filter.most_launches == 0 || most_mb == 0U || most_launch_mb == 0U)
      line.fail("--count, --max-mb and --max-launch-mb must be at least 1");
    if (most_launch_mb) filter.most_launch_bytes = u64{*most_launch_mb} << 20;
    if (filter.most_launch_bytes > workload::largest_buffer_bytes)
      line.fail("--max-launch-mb can be at most 16384");
    if (most_mb) filter.most_bytes = u64{*most_mb} << 20;
    return filter;
  }
};

}  // namespace

int capture_command(CommandLine& line) {
  ProgramFlags program;
  FilterFlags filter;
  std::string folder, device = "auto";
  line.option("-o,--out", "DIR", folder, "A new folder for the capture").required();
  filter.declare(line);
  line.option("--device", "DEVICE", device, "auto takes the GPU, else the emulator")
      .choices({"auto", "gpu", "emu"});
  program.declare(line);
  line.examples(
      "Examples:\n"
      "  workbench capture -o calls/ -- python train.py\n"
      "  workbench capture -o calls/ --kernel softmax prog.cu -- 1000\n"
      "  workbench run calls/");
  const Format format = line.parse();

  const DeferInterrupts until_told;
  const capture::Result result =
      capture::capture_program({folder, program.target(line), program.settings(line),
                                program.timeout_s, device, filter.parsed(line)});
  leave_output_to_program();
  if (format == Format::json) {
    print_json(report::capture_json(result, folder));
  } else {
    report::print_program_run(result.outcome.run);
    report::print_capture(result, folder);
  }
  const int code = exit_code_of(result.outcome);
  return result.index.launches.empty() && code != exit_failed ? exit_unchecked : code;
}

}  // namespace workbench::cli

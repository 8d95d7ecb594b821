#include "base/terminal.hpp"
#include "base/text.hpp"
#include "cli/binary_files.hpp"
#include "cli/command.hpp"
#include "cli/problems.hpp"
#include "cli/source_flags.hpp"
#include "report/audit.hpp"

namespace workbench::cli {
namespace {

// The files are taken as one, so that they share calls to nvdisasm.
sass::Audit audit_files(const std::vector<std::string>& paths, const cubin::Selection& selection,
                        SourceFlags& sources) {
  BinaryFiles files(selection, &sources);
  sass::Binary all = files.open(paths);
  const StatusLine status;
  return sass::audit_binary(std::move(all), files.selection(), [&](std::size_t checked) {
    status.show(count_of(checked, "kernel") + " checked");
  });
}

}  // namespace

int check_command(CommandLine& line) {
  std::vector<std::string> paths;
  cubin::Selection selection;
  std::optional<std::string> arch;
  SourceFlags sources;
  bool strict = false;
  line.option("file", "FILE", paths,
              "Cubins, fatbins, captures, .so, .o, .a or executables; sources; catalog kernels");
  line.option("--kernel", "PATTERN", selection.patterns,
              "Only kernels whose name holds this, or fits it with * and ?; may be repeated");
  line.option("--arch", "sm_NN", arch, "Only this architecture; a source is built for it");
  sources.declare(line);
  line.flag("--strict", strict, "Fail too where a kernel could be checked only in part");
  line.examples(
      "Examples:\n"
      "  workbench check kernel.cubin\n"
      "  workbench check reduce_sum --toolchain openptxas\n"
      "  workbench check libcurand.so --arch sm_90");
  const Format format = line.parse();
  if (arch) selection.arch = parse_arch(*arch);
  sources.settle(line, paths, selection.patterns);

  const sass::Audit audit = audit_files(paths, selection, sources);
  if (format == Format::json) {
    report::print_audit_json(audit, paths);
  } else {
    report::print_audit(audit);
  }
  const int reading = report_problems(audit.problems);
  return audit.count_hazardous() > 0 || (strict && audit.count_incomplete() > 0) ? exit_failed
                                                                                 : reading;
}

}  // namespace workbench::cli

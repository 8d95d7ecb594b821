#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "base/terminal.hpp"
#include "base/text.hpp"
#include "cli/binary_files.hpp"
#include "cli/command.hpp"
#include "cli/problems.hpp"
#include "cli/source_flags.hpp"
#include "report/kdiff.hpp"
#include "suite/diff_sides.hpp"
#include "workload/capture_index.hpp"
#include "workload/catalog.hpp"

namespace workbench::cli {
namespace {

using sass::Disassemble;

struct Request {
  std::vector<std::string> files, kernels, include_folders, defines;
  std::optional<std::string> inline_ptx, toolchain, compare;
  std::string entry;
  suite::DiffBuildOptions build;
  sass::RowOptions rows;
  bool sass = false, stat = false, exit_code = false;
  Format format = Format::table;

  bool uses_catalog() const { return files.empty() && !inline_ptx; }
};

void declare(CommandLine& line, Request& request) {
  line.option("files", "FILE", request.files,
              "OLD and NEW, binaries, sources or captures; or one source, to build in two ways");
  line.option(
      "--kernel", "NAME", request.kernels,
      "A catalog kernel. With files: only kernels whose name holds this, or fits it with * and ?");
  line.option("--inline-ptx", "FILE", request.inline_ptx, "A PTX file, or - for standard input");
  line.option("--entry", "NAME", request.entry, "Only the kernel of exactly this name");
  line.option("--toolchain", "T", request.toolchain, "Builds the new side");
  line.option("--compare", "T", request.compare, "Builds the old side");
  line.option("-I", "DIR", request.include_folders, "Look here for headers; may be repeated");
  line.option("-D", "NAME[=VALUE]", request.defines, "Define a macro; may be repeated");
  line.flag("--sass", request.sass, "Disassemble every kernel of two libraries that changed");
  line.flag("--stat", request.stat, "Print the table of kernels, without their code");
  line.flag("--decode-ctrl", request.rows.mark_control,
            "Show control bits, and mark the lines where they differ");
  line.option("--context", "N", request.rows.context,
              "Lines around each change. Default: all of a short kernel, else 3");
  line.flag("--exit-code", request.exit_code, "Exit with 1 if anything differs");
  line.examples(
      "Examples:\n"
      "  workbench kdiff --kernel reduce_sum --compare 'ptxas -O0'\n"
      "  workbench kdiff mine.ptx --compare ~/cuda-12.4/bin/ptxas\n"
      "  workbench kdiff old.cubin new.cubin\n"
      "  workbench kdiff old/libfoo.so new/libfoo.so --arch sm_90 --kernel gemm");
}

Request parse_request(CommandLine& line) {
  Request request;
  std::optional<std::string> arch, field;
  bool full = false, annotate = false;
  declare(line, request);
  line.flag("--full", full, "Show every line, however long the kernel");
  line.option("--arch", "sm_NN", arch, "Build for, or compare only, this architecture");
  line.flag("--annotate", annotate, "Not supported");
  line.option("--field", "FIELD", field, "Not supported");
  request.format = line.parse();

  if (annotate || field)
    throw Error("workbench kdiff", "--annotate and --field need OpenPTXas's internals",
                "use --decode-ctrl, which shows and compares every control field");
  if (request.files.size() > (request.inline_ptx ? 0 : 2))
    line.fail("too many files: give --inline-ptx, one source, or OLD and NEW");
  if (request.uses_catalog() && request.kernels.size() != 1)
    line.fail("give one --kernel, --inline-ptx FILE, a source file, or OLD and NEW");
  if (request.files.size() == 1 && !is_source(request.files[0]))
    line.fail(fmt::format(
        "'{}' is no .ptx, .cu or .toml source, so it needs a second file to compare with",
        request.files[0]));
  if (arch) request.build.arch = parse_arch(*arch);
  if (full) request.rows.context = std::numeric_limits<u32>::max();
  request.rows.keep_rows = !request.stat;
  return request;
}

int compare(const Request& request, sass::Binary old_binary, sass::Binary new_binary,
            sass::DiffOptions options, std::string catalog_name = {}) {
  options.rows = request.rows;
  const sass::BinaryDiff diff = sass::diff_binaries(old_binary, new_binary, options);
  const report::KdiffView view{.old_title = old_binary.name,
                               .new_title = new_binary.name,
                               .catalog_name = std::move(catalog_name),
                               .show_control = request.rows.mark_control,
                               .table_only = request.stat};
  if (request.format == Format::json) {
    report::print_kdiff_json(diff, view);
  } else {
    report::print_kdiff(diff, view);
  }
  if (diff.ptx_differs && !diff.has_differences() && !options.selection.names_kernels())
    warn(
        "the PTX in the two files differs, and only machine code was compared; `workbench inspect "
        "FILE --extract DIR` writes it out");
  if (!diff.problems.empty()) return report_problems(diff.problems);
  return request.exit_code && diff.has_differences() ? exit_failed : exit_ok;
}

int compare_binaries(const Request& request) {
  BinaryFiles files({request.kernels, request.build.arch, request.entry});
  sass::Binary old_binary = files.open({request.files[0]});
  sass::Binary new_binary = files.open({request.files[1]});
  const cubin::Selection selection = files.selection();
  const bool shows_code = request.sass || selection.names_kernels() ||
                          (old_binary.is_lone_cubin && new_binary.is_lone_cubin);
  return compare(request, std::move(old_binary), std::move(new_binary),
                 {selection, shows_code ? Disassemble::changed_kernels : Disassemble::nothing});
}

workload::Manifest read_inline_ptx(const std::string& path) {
  const bool is_piped = path == "-";
  toolchain::Source source{.name = is_piped ? "standard input" : path,
                           .content = read_text(is_piped ? "/dev/stdin" : path)};
  if (trim(source.content).empty()) throw Error(source.name, "it is empty", "give it PTX");
  return {.source = std::move(source)};
}

// One kernel for both sides, or the old one and the new.
std::vector<workload::Manifest> read_sources(const Request& request) {
  if (request.inline_ptx) return {read_inline_ptx(*request.inline_ptx)};
  if (request.uses_catalog()) return {workload::catalog_kernel(request.kernels[0])};
  std::vector<workload::Manifest> manifests;
  for (const std::string& path : request.files) manifests.push_back(workload::read_kernel(path));
  return manifests;
}

suite::DiffSide make_side(const Request& request, toolchain::Source source, std::string entry,
                          std::string chain) {
  source.entry = std::move(entry);
  std::ranges::copy(request.include_folders, std::back_inserter(source.include_folders));
  std::ranges::copy(request.defines, std::back_inserter(source.defines));
  return {std::move(source), std::move(chain)};
}

int compare_sources(const Request& request) {
  const std::vector<workload::Manifest> sources = read_sources(request);
  const workload::Manifest &old_side = sources.front(), &new_side = sources.back();
  const std::string entry = request.entry.empty() ? new_side.entry : request.entry;
  std::string new_chain = request.toolchain.value_or("ptxas");
  if (!request.toolchain && request.files.empty())
    new_chain = toolchain::default_catalog_toolchain();
  const std::string old_chain = request.compare.value_or(sources.size() == 2 ? new_chain : "ptxas");
  if (sources.size() == 1 && old_chain == new_chain)
    warn(fmt::format("{} is compared with itself; choose another toolchain with --compare",
                     new_chain));

  suite::DiffBuildOptions build = request.build;
  build.min_sm = sources.back().min_sm;
  const auto sides = suite::build_diff_sides(
      {make_side(request, suite::source_to_build(old_side, request.compare.has_value()), entry,
                 old_chain),
       make_side(request, suite::source_to_build(new_side, request.toolchain.has_value()), entry,
                 new_chain)},
      build);
  for (const suite::BuiltSide& side : sides) {
    if (!side.borrowed.empty()) warn(fmt::format("{}: {}", side.title, side.borrowed));
    if (side.error.empty()) continue;
    say(stderr, "error: the build with {} failed: {}\n", side.title, side.error);
    // With --exit-code, 1 means that the two differ.
    return request.exit_code ? exit_unchecked : exit_failed;
  }

  const cubin::Selection selection{
      .patterns = request.files.empty() ? std::vector<std::string>{} : request.kernels,
      .name = entry};
  return compare(request, suite::as_binary(sides[0]), suite::as_binary(sides[1]),
                 {selection, Disassemble::changed_or_only_kernel},
                 request.uses_catalog() ? sources.back().name : "");
}

}  // namespace

int kdiff_command(CommandLine& line) {
  const Request request = parse_request(line);
  const bool builds = request.toolchain || request.compare;
  const auto needs_build = [&](const std::string& path) {
    return is_source(path) && (builds || workload::captured_kernels(path).empty());
  };
  if (request.files.size() != 2 || std::ranges::any_of(request.files, needs_build))
    return compare_sources(request);
  if (builds) line.fail("--toolchain and --compare build sources, and these are binaries");
  return compare_binaries(request);
}

}  // namespace workbench::cli

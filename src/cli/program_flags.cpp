#include "cli/program_flags.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "base/error.hpp"

namespace workbench::cli {

void ProgramFlags::declare(CommandLine& line) {
  line.option("FILE", "FILE", sources, "The program's sources, to build; its arguments follow --");
  line.rest(words);
  line.option("-I,--include", "DIR", include_folders, "Where its headers are");
  line.option("-D,--define", "NAME[=VALUE]", defines, "A macro for it");
  line.option("-l,--library", "NAME", libraries, "A library to link it with");
  line.option("--nvcc-flag", "FLAG", compiler_flags,
              "Any other flag, as in --nvcc-flag=-std=c++20");
  line.option("--toolchain", "T", toolchain, "Builds the kernels anew from the program's PTX");
  line.option("--allow", "PATTERN", allowed,
              "In kernels whose name holds this, races and never-written values are only notes");
  line.option("--arch", "sm_NN", arch,
              "The GPU to emulate. Default: what the program has code for");
  line.option("--timeout", "SECONDS", timeout_s,
              "For an emulated launch, and for the time between CUDA calls. Default: 60 and 600");
  line.option("--build-timeout", "SECONDS", build_timeout_s, "For a build. Default: 600");
}

exec::Target ProgramFlags::target(const CommandLine& line) const {
  if (sources.empty() && words.empty()) line.fail("give a .cu file, or a command after --");
  exec::Target target{.sources = sources, .words = words};
  // A command may also stand first, as in `exec ./app -- 3`.
  if (!sources.empty() && !toolchain::is_program_source(sources[0])) {
    if (!find_program(sources[0]))
      throw Error(sources[0], "it is neither a .cu file nor a program that can be run",
                  "give a .cu file that has a main(), or a command after --");
    target.words.insert(target.words.begin(), sources.begin(), sources.end());
    target.sources.clear();
  }
  for (const std::string& source : target.sources)
    if (!toolchain::is_program_source(source))
      throw Error(source, "it is no source file", "put the program's arguments after --");
  for (const auto& [flag, values] : {std::pair{"-I", &include_folders},
                                     {"-D", &defines},
                                     {"-l", &libraries},
                                     {"", &compiler_flags}})
    for (const std::string& value : *values) target.compiler_flags.push_back(flag + value);
  if (target.sources.empty() && !target.compiler_flags.empty())
    line.fail("-I, -D, -l and --nvcc-flag are for a program that is given as sources");
  target.build_timeout_s = build_timeout_s.value_or(target.build_timeout_s);
  return target;
}

exec::Settings ProgramFlags::settings(const CommandLine& line) const {
  if (timeout_s.value_or(1) <= 0 || build_timeout_s.value_or(1) <= 0)
    line.fail("a time-out must be above 0");
  exec::Settings settings{.toolchain = toolchain, .allowed = allowed};
  if (!arch.empty()) settings.arch = parse_arch(arch);
  if (timeout_s) settings.launch_timeout_s = settings.idle_timeout_s = *timeout_s;
  settings.build_timeout_s = build_timeout_s.value_or(settings.build_timeout_s);
  return settings;
}

int exit_code_of(const exec::Outcome& outcome) {
  constexpr int first_signal = 128;
  const ProcessResult& ending = outcome.ending;
  if (outcome.standing == exec::Standing::found) return exit_failed;
  if (outcome.standing == exec::Standing::unchecked || ending.timed_out) return exit_unchecked;
  if (outcome.was_stopped) return exit_ok;
  return ending.signal != 0 ? first_signal + ending.signal : ending.exit_code;
}

void leave_output_to_program() {
  std::fflush(stdout);
  dup2(STDERR_FILENO, STDOUT_FILENO);
}

}  // namespace workbench::cli

#include "toolchain/spec.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/gencode.hpp"
#include "toolchain/stack.hpp"

namespace workbench::toolchain {
namespace {

std::string place_of(std::string_view text) { return fmt::format("toolchain '{}'", text); }

// A path may hold spaces without quotes, so all before the first flag is tried as one word.
Words words_of(std::string_view text) {
  for (const std::size_t end : {text.size(), text.find(" -")})
    if (end != std::string_view::npos && contains(text, "/") && find_program(text.substr(0, end))) {
      Words words = split_words(text.substr(end), place_of(text));
      words.emplace(words.begin(), text.substr(0, end));
      return words;
    }
  return split_words(text, place_of(text));
}

// The '+' of a chain, rather than one in `clang++`, in `-std=c++20` or in a program's path.
std::size_t find_link(std::string_view spec) {
  for (auto at = spec.find('+'); at != std::string_view::npos; at = spec.find('+', at + 1)) {
    const std::size_t start = at;
    at = std::min(spec.find_first_not_of('+', at), spec.size()) - 1;
    const auto word = spec.substr(0, std::min(spec.find(" -", at), spec.size()));
    const bool is_pair = at - start == 1;
    if (!is_pair && !(contains(word, "/") && find_program(word))) return at;
  }
  return std::string_view::npos;
}

[[noreturn]] void reject_name(const std::string& name, const Config& config) {
  std::error_code ignored;
  if (contains(name, "/"))
    throw Error(place_of(name),
                fs::exists(expand_home(name), ignored) ? "it is not a program that can be executed"
                                                       : "there is no such file",
                "give the path of a program that takes ptxas's arguments");
  const Words names = toolchain_names(config);
  throw Error(place_of(name), "unknown toolchain",
              fmt::format("{}choose from {}, or give a path such as ./{}",
                          did_you_mean(name, names), join(names, ", "), name));
}

bool has_versions(std::string_view name) {
  return name == "ptxas" || name == "openptxas" || name == "opencuda";
}

// With no version, it is the one that is installed.
Step step_at(const std::string& name, std::string_view version, const Options& options) {
  if (name == "ptxas")
    return version.empty() ? ptxas_step(require_cuda_tool(name), options)
                           : ptxas_release_step(version, options);
  const bool is_assembler = name == "openptxas";
  const std::string flags = join(options.flags, " ");
  if (!flags.empty() && !(is_assembler && flags == keep_name_flag))
    throw Error(place_of(name),
                fmt::format("it takes no flags{}, and got '{}'",
                            is_assembler ? " but --keep-name" : "", flags),
                "leave them out, or define a command of your own in workbench.toml");
  return is_assembler ? openptxas_step(version, options) : opencuda_step(version, options);
}

Step named_step(const std::string& name, const Options& options, Until until,
                const Config& config) {
  for (const auto& custom : config.toolchains)
    if (custom.name == name) return custom_step(custom, options);
  if (has_versions(name)) return step_at(name, "", options);
  if (name == "nvcc") return nvcc_step(require_cuda_tool(name), options, until);
  if (name == "nvrtc") return nvrtc_step(options, until);
  if (name == "clang") return clang_step(require_clang(), options);
  const auto program = find_program(name);
  if (const std::string base = name.substr(0, name.find('@'));
      !program && base != name && !contains(base, "/")) {
    const std::string version = name.substr(base.size() + 1);
    if (has_versions(base) && !version.empty()) return step_at(base, version, options);
    throw Error(place_of(name),
                has_versions(base) ? "the version is missing"
                                   : "only ptxas, openptxas and opencuda take a version",
                "write it like ptxas@12.4, nvcc+ptxas@12.4 or openptxas@HEAD~3");
  }
  if (!program) reject_name(name, config);
  const std::string file = program->filename();
  if (file == "nvcc") return nvcc_step(*program, options, until);
  if (file.starts_with("clang")) return clang_step(*program, options);
  return ptxas_step(*program, options);
}

// As in `-arch=sm_80` or `--gpu-name sm_80`.
std::optional<Arch> arch_in(const Words& flags) {
  for (const std::string_view flag : flags)
    if (const auto arch = try_parse_arch(flag.substr(flag.find('=') + 1));
        arch && !flag.starts_with("-D"))
      return arch;
  return std::nullopt;
}

Step step_of(std::string_view text, const Variables& environment, Until until,
             const Config& config) {
  const Words words = words_of(trim(text));
  if (words.empty())
    throw Error(place_of(text), "a name is missing", "write it like ptxas, or opencuda+ptxas");
  const Words flags(words.begin() + 1, words.end());
  Step step = named_step(words.front(), {flags, environment}, until, config);
  if (!step.only_target && step.makes_cubin) step.only_target = arch_in(flags);
  if (const auto targets = gencode_targets(flags); targets.size() == 1 && !step.only_target)
    step.only_target = targets.front();
  return step;
}

}  // namespace

Words toolchain_names(const Config& config) {
  Words names = {"ptxas", "nvcc", "nvrtc", "clang", "openptxas", "opencuda"};
  for (const auto& custom : config.toolchains)
    if (std::ranges::find(names, custom.name) == names.end()) names.push_back(custom.name);
  return names;
}

std::vector<Step> steps_of(std::string_view spec) {
  const Config config = load_config();
  const Variables own = take_environment(spec);
  const std::size_t link = find_link(spec);
  if (link == std::string_view::npos) {
    std::vector<Step> steps = {step_of(spec, own, Until::cubin, config)};
    if (!steps.front().makes_cubin) steps.push_back(step_of("ptxas", own, Until::cubin, config));
    return steps;
  }
  std::vector<Step> steps = {step_of(spec.substr(0, link), own, Until::ptx, config),
                             step_of(spec.substr(link + 1), own, Until::cubin, config)};
  if (steps.front().makes_cubin || !steps.back().takes_ptx)
    throw Error(place_of(spec), "a chain is a compiler from source to PTX, then an assembler",
                "write it like opencuda+openptxas, or 'nvcc+ptxas -O1'");
  return steps;
}

Variables take_environment(std::string_view& spec) {
  const std::string place = place_of(spec);
  Variables environment;
  for (;;) {
    std::string_view rest = spec = trim(spec);
    const std::size_t equals = rest.find('=');
    if (equals == rest.npos || !is_variable_name(rest.substr(0, equals))) return environment;
    const std::string word = take_word(rest, place).value_or("");
    if (contains(word, "/") && find_program(word)) return environment;
    environment[word.substr(0, equals)] = word.substr(equals + 1);
    spec = rest;
  }
}

Step front_end_for(const Source& source, const Options& options) {
  const Config config = load_config();
  const std::string ending = ending_of(source.path);
  Words names;
  std::vector<const CustomToolchain*> to_ptx;
  for (const CustomToolchain& custom : config.toolchains) {
    if (custom.input != ending) continue;
    names.push_back(custom.name);
    if (!custom.makes_cubin) to_ptx.push_back(&custom);
  }
  if (to_ptx.size() == 1) return custom_step(*to_ptx[0], options);
  throw Error(source.name,
              fmt::format("{} of workbench.toml turn a {} file into PTX",
                          count_of(to_ptx.size(), "toolchain"), ending),
              "name its toolchain: " + join(names, " or "));
}

std::string Outline::at(std::string_view version) const {
  return fmt::format("{}{}@{}{}", before, name, version, after);
}

Outline outline_of(std::string_view spec) {
  std::string_view rest = spec = trim(spec);
  take_environment(rest);
  if (const std::size_t link = find_link(rest); link != rest.npos)
    rest = trim(rest.substr(link + 1));
  const std::string_view name = rest.substr(0, rest.find_first_of(" \t"));
  if (!has_versions(name))
    throw Error(place_of(spec),
                contains(name, "@") ? "it is already one version"
                                    : "only ptxas, openptxas and opencuda have versions",
                "write it like 'ptxas -O1', nvcc+ptxas or openptxas, and give --from and --to");
  return {std::string(spec.substr(0, spec.size() - rest.size())), std::string(name),
          std::string(rest.substr(name.size()))};
}

}  // namespace workbench::toolchain

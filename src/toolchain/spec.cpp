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

Step named_step(const std::string& name, const Words& flags, Until until, const Config& config) {
  for (const auto& custom : config.toolchains)
    if (custom.name == name) return custom_step(custom, flags);
  if (name == "ptxas") return ptxas_step(require_cuda_tool(name), flags);
  if (name == "nvcc") return nvcc_step(require_cuda_tool(name), flags, until);
  if (name == "nvrtc") return nvrtc_step(flags, until);
  if (name == "clang") return clang_step(require_clang(), flags);
  if (name == "openptxas" && flags == Words{std::string(keep_name_flag)})
    return openptxas_step(true);
  if (name == "openptxas" || name == "opencuda") {
    if (!flags.empty())
      throw Error(place_of(name),
                  fmt::format("it takes no flags{}, and got '{}'",
                              name == "openptxas" ? " but --keep-name" : "", join(flags, " ")),
                  "leave them out, or define a command of your own in workbench.toml");
    return name == "openptxas" ? openptxas_step() : opencuda_step();
  }
  const auto program = find_program(name);
  if (!program) reject_name(name, config);
  const std::string file = program->filename();
  if (file == "nvcc") return nvcc_step(*program, flags, until);
  if (file.starts_with("clang")) return clang_step(*program, flags);
  return ptxas_step(*program, flags);
}

// As in `-arch=sm_80` or `--gpu-name sm_80`.
std::optional<Arch> arch_in(const Words& flags) {
  for (const std::string_view flag : flags)
    if (const auto arch = try_parse_arch(flag.substr(flag.find('=') + 1));
        arch && !flag.starts_with("-D"))
      return arch;
  return std::nullopt;
}

Step step_of(std::string_view text, Until until, const Config& config) {
  const Words words = words_of(trim(text));
  if (words.empty())
    throw Error(place_of(text), "a name is missing", "write it like ptxas, or opencuda+ptxas");
  const Words flags(words.begin() + 1, words.end());
  Step step = named_step(words.front(), flags, until, config);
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
  const std::size_t link = find_link(spec);
  if (link == std::string_view::npos) {
    std::vector<Step> steps = {step_of(spec, Until::cubin, config)};
    if (!steps.front().makes_cubin) steps.push_back(step_of("ptxas", Until::cubin, config));
    return steps;
  }
  std::vector<Step> steps = {step_of(spec.substr(0, link), Until::ptx, config),
                             step_of(spec.substr(link + 1), Until::cubin, config)};
  if (steps.front().makes_cubin || !steps.back().takes_ptx)
    throw Error(place_of(spec), "a chain is a compiler from CUDA to PTX, then an assembler",
                "write it like opencuda+openptxas, or 'nvcc+ptxas -O1'");
  return steps;
}

}  // namespace workbench::toolchain

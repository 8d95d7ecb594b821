#include "toolchain/gencode.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace workbench::toolchain {
namespace {

struct Target {
  std::string virtual_arch;  // "compute_90"
  Arch arch;
};

struct Flags {
  std::vector<Target> targets;
  Words others;
};

// From `arch=compute_80,code=[sm_86,compute_80]`. PTX alone stands for the GPU of its number.
std::vector<Target> targets_in(std::string value) {
  constexpr std::string_view compute = "compute_";
  std::ranges::replace_if(
      value,
      [](char letter) {
        return contains("=[]\"\\", {&letter, 1});
      },
      ',');
  std::vector<Target> targets;
  std::string virtual_arch;
  for (const auto word : split(value, ',')) {
    if (virtual_arch.empty() && word.starts_with(compute)) virtual_arch = word;
    if (const auto arch = try_parse_arch(word)) targets.push_back({virtual_arch, *arch});
  }
  if (virtual_arch.empty()) return {};
  if (const auto own = try_parse_arch("sm_" + virtual_arch.substr(compute.size()));
      own && targets.empty())
    targets.push_back({virtual_arch, *own});
  return targets;
}

// One that cannot be read stays among the others, for nvcc to explain.
Flags take_apart(const Words& flags) {
  Flags parts;
  for (auto flag = flags.begin(); flag != flags.end(); ++flag) {
    const std::string name = flag->substr(0, flag->find('='));
    const bool is_apart = name == *flag && flag + 1 != flags.end();
    const auto targets = name == "-gencode" || name == "--generate-code"
                             ? targets_in(flag[is_apart ? 1 : 0])
                             : std::vector<Target>{};
    if (targets.empty()) parts.others.push_back(*flag);
    if (!targets.empty() && is_apart) ++flag;
    parts.targets.insert(parts.targets.end(), targets.begin(), targets.end());
  }
  return parts;
}

}  // namespace

std::vector<Arch> gencode_targets(const Words& flags) {
  std::vector<Arch> distinct;
  for (const Target& target : take_apart(flags).targets)
    if (std::ranges::count(distinct, target.arch) == 0) distinct.push_back(target.arch);
  return distinct;
}

Words without_targets(const Words& flags) { return take_apart(flags).others; }

Words flags_for_one_target(const Words& flags, Arch arch, bool to_cubin) {
  const auto [targets, others] = take_apart(flags);
  auto own = std::ranges::find(targets, arch, &Target::arch);
  if (own == targets.end() && arch.suffix == 0)
    own = std::ranges::find(targets, arch.sm, [](const Target& each) { return each.arch.sm; });
  Words words = {"-arch=" + (own == targets.end() ? arch.name() : own->virtual_arch)};
  if (own != targets.end() && to_cubin) words.push_back("-code=" + own->arch.name());
  words.insert(words.end(), others.begin(), others.end());
  return words;
}

}  // namespace workbench::toolchain

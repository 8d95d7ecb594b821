#include "cli/legacy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/text.hpp"

namespace workbench::cli {
namespace {

struct Replacement {
  std::string_view commands;  // separated by spaces
  std::string_view advice;
};

constexpr Replacement replacements[] = {
    {"wdep-audit hazard-scan forwarding-candidates",
     "use `workbench check KERNEL`, which finds hazards in a catalog kernel, a source or a cubin"},
    {"probe-loop",
     "use `workbench hunt --toolchain openptxas --minutes 10 -o findings/`, which generates "
     "kernels, checks them and reduces each that fails"},
    {"export",
     "use `workbench run --kernel NAME --compare ptxas --mode static --save-code DIR`, which "
     "writes the source and each side's PTX and cubin"},
    {"trace provenance",
     "use `workbench show --kernel NAME` for the first mismatch, and `workbench kdiff --kernel "
     "NAME` for the code"},
    {"gap-trends", "use `workbench history --kernel NAME`, or `workbench report -o report.html`"},
    {"heatmap", "use `workbench report -o report.html`, which has a heat map"},
    {"disasm search opcode-info field-info",
     "use `workbench inspect KERNEL --sass`, or `workbench kdiff --kernel NAME --decode-ctrl`"},
    {"pattern-mine auto-suggest pass-info",
     "use `workbench kdiff --kernel NAME`, which aligns the two compilers' code"},
    {"encode encode-fuzz",
     "use OpenPTXas's own encoders, then `workbench run FILE.cubin` to check the result"},
    {"replay", "use the `command` that `workbench dump` shows, with the same `seed`"},
    {"flake-check", "use `workbench stress --kernels NAME --passes 100`"},
    {"profile", "use `workbench run --kernel NAME --mode bench`, or `workbench profile reaction`"},
    {"watch", "use a file watcher, such as entr, on `workbench run --suite all`"},
    {"forge-trace", "use `workbench forge run --target NAME`, which shows each stage"},
};

constexpr std::string_view probe_advice =
    "use `workbench run FOLDER --toolchain openptxas --compare ptxas` on a folder of probes";

std::string_view advice_for(std::string_view word) {
  for (const auto& [commands, advice] : replacements)
    if (std::ranges::count(split(commands, ' '), word) > 0) return advice;
  return word.starts_with("probe-") ? probe_advice : "";
}

}  // namespace

void expand_legacy_alias(std::vector<std::string>& words) {
  const std::string first = words.at(0);
  if (first == "--explore" || first == "--leaderboard" || first == "--history")
    words[0] = first.substr(2);
  if (first == "--history" && words.size() > 1 && !words[1].starts_with('-'))
    words.insert(words.begin() + 1, "--kernel");
  if (first == "--kernel" && words.size() >= 4 && words[2] == "--diff" && words[3] == "ptxas") {
    words.erase(words.begin() + 2, words.begin() + 4);
    words.insert(words.begin(), "kdiff");
  }
}

void reject_legacy_bisect(const std::vector<std::string>& words) {
  const auto value_of = [&](const std::string& flag, const char* otherwise) -> std::string {
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i] == flag) return i + 1 < words.size() ? shell_quote(words[i + 1]) : flag;
      if (words[i].starts_with(flag + "=")) return shell_quote(words[i].substr(flag.size() + 1));
    }
    return otherwise;
  };
  if (std::ranges::all_of(std::array{"--good", "--bad", "--metric", "--first-flip"},
                          [&](const char* flag) { return value_of(flag, "").empty(); }))
    return;
  throw Error(
      "workbench bisect", "--good, --bad, --metric and --first-flip are flags of forge-workbench",
      fmt::format(
          "instead, use `workbench bisect --kernel {0} --toolchain openptxas --from {1} --to {2}` "
          "for the commit that changed the verdict, or `workbench run --kernel {0} --toolchain "
          "openptxas@{2} --compare openptxas@{1}` for the change in instructions",
          value_of("--kernel", "NAME"), value_of("--good", "OLD"), value_of("--bad", "NEW")));
}

void reject_legacy_command(const std::string& word) {
  if (const std::string_view advice = advice_for(word); !advice.empty())
    throw Error(
        "workbench",
        fmt::format("'{}' is a command of forge-workbench that this workbench replaces", word),
        fmt::format("instead, {}", advice));
}

}  // namespace workbench::cli

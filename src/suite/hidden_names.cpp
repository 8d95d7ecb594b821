#include "suite/hidden_names.hpp"

#include <fmt/core.h>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "toolchain/stack.hpp"

namespace workbench::suite {
namespace {

using toolchain::keep_name_flag;

bool hides_name(const Compilation& side) {
  if (!side.module || side.module->build.stages.empty()) return false;
  return side.module->build.stages.back().name == toolchain::openptxas_part.name &&
         !contains(side.toolchain->name(), keep_name_flag);
}

void mark_side(std::vector<Job>& jobs, std::size_t index) {
  std::vector<Job*> hidden;
  for (Job& job : jobs)
    if (hides_name(job.compilations.at(index))) hidden.push_back(&job);
  if (hidden.empty()) return;
  const auto with_name = toolchain::make_toolchain(
      fmt::format("{} {}", hidden[0]->compilations.at(index).toolchain->name(), keep_name_flag));

  parallel_for(hidden.size(), [&](std::size_t i) {
    const Compilation& side = hidden[i]->compilations.at(index);
    const auto& program = index == 0 ? hidden[i]->candidate : hidden[i]->baseline;
    artifact::Record& record = hidden[i]->record;
    if (!program && index == 1) return;  // The baseline's entry is then not known.
    const toolchain::Build named =
        with_name->build({.name = side.source->name,
                          .content = side.module->build.ptx,
                          .entry = program ? std::string(program->kernel->name) : record.entry},
                         side.arch, side.timeout_s);
    if (!named.ok() || (program && named.cubin == program->module->build.cubin)) return;
    record.extra.set("hidden_name_changed_code", true);
    record.notes.push_back(fmt::format(
        "hiding the entry's name changed OpenPTXas's code{}; {} {} builds it with the name",
        index == 0 ? "" : " for the baseline", index == 0 ? "--toolchain" : "--compare",
        shell_quote(with_name->name())));
  });
}

}  // namespace

void mark_hidden_names(std::vector<Job>& jobs) {
  mark_side(jobs, 0);
  mark_side(jobs, 1);
}

}  // namespace workbench::suite

#include "sweep/passes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "toolchain/stack.hpp"
#include "workload/expression.hpp"

namespace workbench::sweep {
namespace {

using Names = std::vector<std::string>;

constexpr const char* axis_name = "env:OPENPTXAS_DISABLE_PASSES";

Names passes_of_checkout() {
  const fs::path file =
      require_checkout(toolchain::openptxas_part) / toolchain::openptxas_part.marker;
  Names names = passes_in(read_text(file));
  if (names.empty())
    throw Error(file.string(), "it has no list of passes that can be turned off",
                fmt::format("update the checkout, or name them with --vary {}=[],NAME", axis_name));
  return names;
}

Result sweep_over(Plan plan, const Names& values) {
  plan.axes = {{axis_name, values}};
  plan.counts_if_emulated = false;
  plan.points = combine(plan.axes, {}, {});
  Result result = run_sweep(plan);
  if (result.groups.size() > 1)
    throw Error(plan.request.manifests[0].source.name, "it has several kernels",
                "name one with --entry");
  return result;
}

bool passes(const Result& result, std::size_t point) {
  return result.checked.run.records.at(point).verdict == artifact::Verdict::pass;
}

}  // namespace

// A pass is a row of a table, as in `("unroll", _unroll_run),`, or has a test of its own.
Names passes_in(std::string_view pipeline) {
  Names names;
  bool is_in_table = false;
  for (const std::string_view whole : split_lines(pipeline)) {
    const std::string_view line = trim(whole);
    is_in_table = line.starts_with("_ptx_passes = [") || (is_in_table && line != "]");
    const auto parts = split(line, '"');
    if (parts.size() < 3 || !workload::is_name(parts[1])) continue;
    if ((is_in_table && parts[0] == "(") ||
        (parts[0] == "if " && parts[2].starts_with(" not in set(")))
      names.emplace_back(parts[1]);
  }
  return names;
}

Axis axis_of_passes(std::string_view list) {
  const Names known = passes_of_checkout();
  Names names;
  for (const std::string_view part : split(list, ',')) {
    const std::string& name = names.emplace_back(trim(part));
    if (std::ranges::count(known, name) == 0)
      throw Error("--passes", fmt::format("OpenPTXas has no pass '{}'", name),
                  fmt::format("{}it has {}", did_you_mean(name, known), join(known, ", ")));
  }
  return {axis_name, {"", join(names, ",")}};
}

Mending find_mending_passes(const Plan& plan) {
  const Names all = passes_of_checkout();
  Mending mending{sweep_over(plan, {""}), all.size()};
  if (!is_failure(mending.result.checked.run.records[0].verdict) || interrupted()) return mending;

  Names values = {""};
  values.insert(values.end(), all.begin(), all.end());
  if (all.size() > 1) values.push_back(join(all, ","));
  mending.result = sweep_over(plan, values);
  for (std::size_t i = 0; i < all.size() && !interrupted(); ++i)
    if (passes(mending.result, i + 1)) mending.remedies.push_back(all[i]);
  if (interrupted() || !mending.remedies.empty() || !passes(mending.result, values.size() - 1))
    return mending;

  // Several must be off at once. Each is turned on again, unless the kernel then fails.
  Names off = all;
  for (const std::string& name : all) {
    Names fewer = off;
    std::erase(fewer, name);
    if (passes(sweep_over(plan, {join(fewer, ",")}), 0)) off = fewer;
  }
  values.back() = join(off, ",");
  return {sweep_over(plan, values), all.size(), {values.back()}};
}

}  // namespace workbench::sweep

#include "workload/workload_toml.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "workload/buffer_spec.hpp"
#include "workload/single_argument.hpp"

namespace workbench::workload {
namespace {

// TOML gives a table every key below its header, which is easily forgotten.
void refuse_misplaced(const Toml& value, const Toml& table) {
  if (std::ranges::count(manifest_keys(), value.key) > 0)
    value.fail(fmt::format("'{}' is a key of the manifest, but here it belongs to [{}]", value.key,
                           table.key),
               "move it above the first table");
}

void allow_only(const Toml& table, const std::vector<std::string>& keys) {
  for (const Toml& value : table.as_table())
    if (std::ranges::count(keys, value.key) == 0) refuse_misplaced(value, table);
  table.allow_only(keys);
}

std::vector<Toml> in_written_order(const Toml& table) {
  std::vector<Toml> values = table.as_table();
  std::ranges::stable_sort(values, {}, &Toml::line);
  return values;
}

// A number, or an expression in a string.
Text read_amount(const Toml& value) {
  return {value.kind == Toml::Kind::string ? value.string : std::to_string(value.as_integer()),
          value.place()};
}

std::vector<Text> read_amounts(const Toml& value) {
  if (value.kind != Toml::Kind::array) return {read_amount(value)};
  std::vector<Text> amounts;
  for (const Toml& item : value.children) amounts.push_back(read_amount(item));
  return amounts;
}

Text read_shape(const Toml& value) {
  std::vector<std::string> axes;
  for (const Text& axis : read_amounts(value)) axes.push_back(axis.text);
  return {join(axes, ","), value.place()};
}

class WorkloadReader {
 public:
  WorkloadReader(const Toml& root, const fs::path& folder) : root_(root), folder_(folder) {}

  Workload read() {
    if (const Toml* table = root_.find("sizes")) read_sizes(*table);
    if (const Toml* table = root_.find("buffers")) read_buffers(*table);
    if (const Toml* value = root_.find("unordered"))
      for (const Toml& item : value->as_array()) workload_.unordered.push_back(read_amount(item));
    workload_.launches = read_side(root_);
    for (LaunchText& launch : workload_.launches) default_to_one_block(launch);
    if (root_.find("launch") == nullptr) separate_single_arguments();
    if (const Toml* table = root_.find("baseline")) read_baseline(*table);
    return std::move(workload_);
  }

 private:
  static void default_to_one_block(LaunchText& launch) {
    if (launch.block && !launch.grid) launch.grid = {"1", launch.block->place};
  }

  Text read_spec(const Toml& value) const { return {value.as_string(), value.place(), folder_}; }

  void read_sizes(const Toml& table) {
    for (const Toml& value : in_written_order(table)) {
      refuse_misplaced(value, table);
      workload_.sizes.push_back({value.key, read_amounts(value)});
      if (workload_.sizes.back().values.empty())
        value.fail(fmt::format("the size {} has no value", value.key),
                   "give a number, or a list such as [1, 37, 1000]");
    }
  }

  void read_buffers(const Toml& table) {
    for (const Toml& value : in_written_order(table)) {
      if (!is_buffer_spec(value.string)) refuse_misplaced(value, table);
      workload_.buffers.push_back({value.key, read_spec(value)});
    }
  }

  LaunchText read_launch(const Toml& table, LaunchText launch) const {
    if (const Toml* value = table.find("entry")) launch.entry = value->as_string();
    if (const Toml* value = table.find("grid")) launch.grid = read_shape(*value);
    if (const Toml* value = table.find("block")) launch.block = read_shape(*value);
    if (const Toml* value = table.find("cluster")) launch.cluster = read_shape(*value);
    if (const Toml* value = table.find("shared")) launch.shared_bytes = read_amount(*value);
    if (const Toml* specs = table.find("args")) {
      launch.place = specs->place();
      launch.arguments.emplace();
      for (const Toml& spec : specs->as_array()) launch.arguments->push_back(read_spec(spec));
    }
    return launch;
  }

  // The side's own keys are its one launch, or else the defaults for those that it lists.
  std::vector<LaunchText> read_side(const Toml& side) const {
    const LaunchText common = read_launch(side, {});
    const Toml* list = side.find("launch");
    if (list == nullptr) return {common};
    if (list->kind != Toml::Kind::array || list->children.empty())
      list->fail("'launch' needs a list of tables",
                 "start each launch with [[launch]], in double brackets");
    if (common.arguments)
      side.find("args")->fail("there are both args and a list of launches",
                              "give each launch its own args");

    std::vector<LaunchText> launches;
    for (const Toml& table : list->children) {
      allow_only(table, {"entry", "grid", "block", "cluster", "shared", "args"});
      const LaunchText& launch = launches.emplace_back(read_launch(table, common));
      if (!launch.arguments)
        table.fail("this launch has no args",
                   "add a line such as args = [\"y\", \"x\", \"s32=N\"]");
      if (launch.entry.empty() != launches[0].entry.empty())
        table.fail("some launches name their kernel, and some do not", "give each an entry");
      if (list->children.size() > 1 && !launch.block)
        table.fail("this launch has no block",
                   "of several launches none is inferred: give each its grid and block");
    }
    return launches;
  }

  void separate_single_arguments() {
    auto& arguments = workload_.launches[0].arguments;
    if (!arguments) return;
    const auto singles = std::ranges::count_if(
        *arguments, [](const Text& text) { return split_single_argument(text).has_value(); });
    if (singles == 0) return;
    if (singles != std::ssize(*arguments))
      root_.find("args")->fail(
          "some arguments go by position, and some by a name or an index",
          "list them all in order, like \"s32=1000\", or only some, like \"n=1000\"");
    workload_.single_arguments = std::move(*arguments);
    arguments.reset();
  }

  void read_baseline(const Toml& table) {
    allow_only(table, {"source", "entry", "grid", "block", "cluster", "shared", "args", "launch"});
    auto& launches = workload_.baseline_launches = read_side(table);
    if (launches.size() == 1 && workload_.launches.size() == 1) return;
    if (table.as_table().size() == 1 && table.find("source") != nullptr) return launches.clear();
    if (!launches[0].arguments || !launches[0].block)
      table.fail("the candidate has several launches, so the baseline cannot take its call from it",
                 "give the baseline its grid, block and args");
    for (LaunchText& launch : launches) default_to_one_block(launch);
  }

  const Toml& root_;
  const fs::path& folder_;
  Workload workload_;
};

}  // namespace

const std::vector<std::string>& manifest_keys() {
  static const std::vector<std::string> keys = {
      "description", "source",      "entry",    "include", "defines",   "grid",
      "block",       "shared",      "args",     "sizes",   "buffers",   "launch",
      "baseline",    "multiple_of", "rtol",     "atol",    "unordered", "reference",
      "suites",      "aliases",     "min_arch", "affects", "causes",    "cluster"};
  return keys;
}

Workload read_workload(const Toml& root, const fs::path& folder) {
  return WorkloadReader(root, folder).read();
}

}  // namespace workbench::workload

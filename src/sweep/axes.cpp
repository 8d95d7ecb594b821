#include "sweep/axes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workload/expression.hpp"
#include "workload/sizes.hpp"

namespace workbench::sweep {
namespace {

using workload::SizeValues;

Axis parse_axis(std::string_view text) {
  const auto fail = [&](std::string_view cause, std::string_view hint) {
    throw Error("--vary", fmt::format("'{}': {}", text, cause), hint);
  };
  const std::size_t sign = text.find('=');
  std::string_view name = trim(text.substr(0, sign));
  const bool is_only_size = name.starts_with("size:"), is_variable = name.starts_with("env:");
  if (is_only_size) name.remove_prefix(5);
  if (sign == text.npos || !workload::is_name(name.substr(is_variable ? 4 : 0)))
    fail("it does not start with a name and =",
         "write it like TILE=16,32,64, block=128,256, size:N=100,200 or env:NAME=0,1");
  const std::string_view list = text.substr(sign + 1);
  int depth = 0;
  for (const char letter : list) {
    if (static_cast<unsigned char>(letter) < ' ')
      fail("it holds a control character", "keep the values on one line");
    if (depth >= 0) depth += contains("([{", {&letter, 1}) - contains(")]}", {&letter, 1});
  }
  if (depth != 0) fail("its brackets do not match", "write a value with commas like [16,16]");
  Axis axis{.name = std::string(name), .is_only_size = is_only_size};
  std::set<std::string_view> seen;
  for (std::string_view value : workload::split_outside_brackets(list)) {
    if (value.empty()) fail("a value is missing", "write [] for an empty one");
    if (value.starts_with('[') && value.ends_with(']'))
      value = trim(value.substr(1, value.size() - 2));
    if (!seen.insert(value).second)
      fail(fmt::format("it has '{}' twice", value), "list each value once");
    axis.values.emplace_back(value);
  }
  return axis;
}

// Those that the text uses, directly or not. One with several values makes cases, not points.
std::vector<SizeValues> sizes_behind(std::string text, const std::vector<Axis>& axes,
                                     std::vector<SizeValues> sizes) {
  std::erase_if(sizes, [&](const SizeValues& size) {
    return std::ranges::count(axes, size.name, &Axis::name) > 0;
  });
  std::vector<SizeValues> used;
  for (auto size = sizes.begin(); size != sizes.end();) {
    if (!workload::mentions(text, size->name)) {
      ++size;
      continue;
    }
    for (const workload::Text& value : size->values) text += " " + value.text;
    used.push_back(*size);
    sizes.erase(size);
    size = sizes.begin();
  }
  return used;
}

bool holds_in_every_case(const std::string& condition, const std::vector<SizeValues>& sizes,
                         const std::vector<workload::Size>& varied) {
  return std::ranges::all_of(workload::combine_sizes(sizes, varied), [&](const auto& known) {
    try {
      return workload::holds(condition, known);
    } catch (const workload::BadText& why) {
      workload::fail_at({condition, "--where"}, known, why);
    }
  });
}

}  // namespace

std::vector<Axis> parse_axes(const std::vector<std::string>& texts) {
  std::vector<Axis> axes;
  for (const std::string& text : texts) {
    Axis axis = parse_axis(text);
    if (std::ranges::count(axes, axis.name, &Axis::name) > 0)
      throw Error("--vary", fmt::format("{} is varied twice", axis.name),
                  "list all its values in one flag");
    axes.push_back(std::move(axis));
  }
  return axes;
}

std::vector<Values> combine(const std::vector<Axis>& axes,
                            const std::vector<std::string>& conditions,
                            const std::vector<SizeValues>& sizes) {
  const auto refuse = [](double count, std::string_view what, std::size_t limit) {
    throw Error("--vary",
                fmt::format("the values make {:.0f} {}, and the limit is {}", count, what, limit),
                "list fewer values, or leave combinations out with --where");
  };
  double product = 1;
  for (const Axis& axis : axes) product *= static_cast<double>(axis.values.size());
  if (conditions.empty() && product > most_points) refuse(product, "points", most_points);
  if (product > most_combinations) refuse(product, "combinations", most_combinations);

  std::vector<std::vector<SizeValues>> used;
  for (const std::string& condition : conditions) {
    for (const Axis& axis : axes)
      for (const std::string& value : axis.values)
        if (workload::mentions(condition, axis.name) && sizes_of({{axis.name}}, {value}).empty())
          throw Error("--where", fmt::format("{}={} is no whole number from 0", axis.name, value),
                      "only such names can stand in a condition");
    used.push_back(sizes_behind(condition, axes, sizes));
  }
  std::vector<Values> points;
  std::size_t kept = 0;
  for (std::size_t number = 0; number < static_cast<std::size_t>(product); ++number) {
    Values values(axes.size());
    for (std::size_t at = axes.size(), rest = number; at-- > 0; rest /= axes[at].values.size())
      values[at] = axes[at].values[rest % axes[at].values.size()];
    const auto varied = sizes_of(axes, values);
    bool is_wanted = true;
    for (std::size_t i = 0; is_wanted && i < conditions.size(); ++i)
      is_wanted = holds_in_every_case(conditions[i], used[i], varied);
    if (is_wanted && ++kept <= most_points) points.push_back(std::move(values));
  }
  if (kept > most_points) refuse(static_cast<double>(kept), "points", most_points);
  if (kept == 0)
    throw Error("--where", fmt::format("it holds for none of the {:.0f} combinations", product),
                "it says which to keep, as in --where 'BM * BN <= 16384'");
  return points;
}

std::vector<workload::Size> sizes_of(const std::vector<Axis>& axes, const Values& values) {
  std::vector<workload::Size> sizes;
  for (std::size_t i = 0; i < axes.size(); ++i)
    if (const auto number = parse_signed(values[i]); number && *number >= 0)
      sizes.push_back({axes[i].name, static_cast<u64>(*number)});
  return sizes;
}

std::string label_of(const std::vector<Axis>& axes, const Values& values) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const bool is_plain = !values[i].empty() && values[i].find_first_of(", ") == std::string::npos;
    parts.push_back(axes[i].name + "=" + (is_plain ? values[i] : "[" + values[i] + "]"));
  }
  return join(parts, " ");
}

}  // namespace workbench::sweep

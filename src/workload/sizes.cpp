#include "workload/sizes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "workload/expression.hpp"

namespace workbench::workload {
namespace {

bool uses(const SizeValues& size, const SizeValues& other) {
  return std::ranges::any_of(size.values,
                             [&](const Text& value) { return mentions(value.text, other.name); });
}

SizeValues take_independent(std::vector<SizeValues>& waiting) {
  const auto found = std::ranges::find_if(waiting, [&](const SizeValues& size) {
    return std::ranges::none_of(waiting,
                                [&](const SizeValues& other) { return uses(size, other); });
  });
  if (found == waiting.end())
    throw Error(
        waiting[0].values[0].place,
        fmt::format("the size {} rests on a size that is defined by itself", waiting[0].name),
        "give one of them a number");
  SizeValues size = std::move(*found);
  waiting.erase(found);
  return size;
}

u64 evaluate_size(const std::string& name, const Text& text, const std::vector<Size>& known) {
  try {
    const s64 value = evaluate(text.text, known);
    if (value < 0) throw BadText{fmt::format("the size {} is negative", name), "give 0 or more"};
    return static_cast<u64>(value);
  } catch (const BadText& why) {
    fail_at(text, known, why);
  }
}

}  // namespace

std::vector<std::vector<Size>> combine_sizes(const std::vector<SizeValues>& sizes,
                                             std::vector<Size> outer) {
  std::erase_if(outer, [&](const Size& size) {
    return std::ranges::count(sizes, size.name, &SizeValues::name) > 0;
  });
  std::vector<std::vector<Size>> combinations = {std::move(outer)};
  for (std::vector<SizeValues> waiting = sizes; !waiting.empty();) {
    const SizeValues size = take_independent(waiting);
    if (combinations.size() * size.values.size() > most_given_cases)
      throw Error(
          size.values[0].place,
          fmt::format("with the values of {}, the sizes make over {} cases", size.name,
                      most_given_cases),
          "every combination is a case: list fewer values, or derive one size from another");
    std::vector<std::vector<Size>> longer;
    for (const auto& known : combinations)
      for (const Text& value : size.values)
        longer.emplace_back(known).push_back({size.name, evaluate_size(size.name, value, known)});
    combinations = std::move(longer);
  }
  return combinations;
}

}  // namespace workbench::workload

#include "workload/overrides.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workload/baseline.hpp"
#include "workload/captured_overrides.hpp"
#include "workload/expression.hpp"
#include "workload/single_argument.hpp"

namespace workbench::workload {
namespace {

std::pair<std::string, std::string_view> split_definition(std::string_view text,
                                                          std::string_view flag,
                                                          std::string_view example) {
  const std::size_t sign = text.find('=');
  if (sign == text.npos || !is_name(trim(text.substr(0, sign))))
    throw Error(flag, fmt::format("'{}' does not start with a name and =", text),
                fmt::format("write it like {} {}", flag, example));
  return {std::string(trim(text.substr(0, sign))), text.substr(sign + 1)};
}

template <typename Named>
void define(std::vector<Named>& list, const Named& item) {
  const auto old = std::ranges::find(list, item.name, &Named::name);
  (old == list.end() ? list.emplace_back() : *old) = item;
}

class Overrider {
 public:
  explicit Overrider(const Overrides& flags) : flags_(flags) {
    for (const std::string& text : flags.sizes) define(sizes_, parse_size_flag(text));
    for (const std::string& text : flags.buffers) {
      const auto [name, spec] = split_definition(text, "--buffer", "'x=in:f32[256]'");
      define(buffers_, {name, {std::string(spec), "--buffer"}});
    }
    for (const std::string& text : flags.arguments) {
      const Text spec{text, "--arg"};
      (split_single_argument(spec) ? singles_ : positional_).push_back(spec);
    }
    if (flags.multiple_of == 0 || flags.multiple_of > largest_multiple)
      throw Error("--multiple-of", fmt::format("it cannot be {}", *flags.multiple_of),
                  fmt::format("give 1 to {}", largest_multiple));
  }

  bool gives_arguments() const { return !flags_.arguments.empty(); }

  void apply(Manifest& manifest) {
    if (flags_.multiple_of) manifest.multiple_of = *flags_.multiple_of;
    if (flags_.tolerance.rtol) manifest.tolerance.rtol = flags_.tolerance.rtol;
    if (flags_.tolerance.atol) manifest.tolerance.atol = flags_.tolerance.atol;
    set_launch(manifest);
    for (const NamedBuffer& buffer : buffers_) define(manifest.workload.buffers, buffer);
    bool is_changed = set_sizes(manifest);
    for (const Text& text : singles_) is_changed |= set_single(manifest, text);
    if (!manifest.expected.empty() && (is_changed || !positional_.empty() || !buffers_.empty()))
      throw Error(gives_arguments()  ? "--arg"
                  : buffers_.empty() ? "--size"
                                     : "--buffer",
                  fmt::format("the .npy reference of {} is for its own arguments", manifest.name),
                  "change them in the manifest, or run the source file itself");
  }

  void apply_to_baseline(Manifest& baseline) {
    for (const SizeValues& size : sizes_) {
      if (std::ranges::count(baseline.workload.sizes, size.name, &SizeValues::name) == 0) continue;
      define(baseline.workload.sizes, size);
      taken_.insert(size.name);
    }
  }

  void set_baseline_arguments(Manifest& manifest) const {
    if (flags_.baseline_arguments.empty()) return;
    if (!manifest.has_arguments())
      throw Error("--baseline-arg", "the candidate's arguments are not all given",
                  "list them with --arg, in order, or in a manifest");
    auto& launches = manifest.workload.baseline_launches;
    if (launches.size() != 1) launches = {{}};
    launches[0].place = "--baseline-arg";
    auto& arguments = launches[0].arguments.emplace();
    for (const std::string& text : flags_.baseline_arguments)
      if (split_single_argument(arguments.emplace_back(Text{text, "--baseline-arg"})))
        fail_at(arguments.back(), {},
                {"the baseline's arguments go by position",
                 "give one for each of its parameters, in order"});
  }

  // A misspelt name must not be ignored.
  void check_all_taken(std::span<const Manifest> manifests) const {
    std::vector<std::string> names;
    for (const Manifest& manifest : manifests)
      for (const SizeValues& size : manifest.workload.sizes) names.push_back(size.name);
    for (const SizeValues& size : sizes_)
      if (!taken_.contains(size.name))
        throw Error("--size", fmt::format("there is no size '{}'", size.name),
                    did_you_mean(size.name, names) + "a manifest lists its sizes under [sizes]");
    for (const Text& text : singles_)
      if (const std::string name = split_single_argument(text)->first; !taken_.contains(name))
        fail_at(text, {},
                {fmt::format("the arguments are all given, and none is known as {}", name),
                 did_you_mean(name, names) +
                     "give its index, from 0, or the name of a size or a buffer"});
    for (const NamedBuffer& buffer : buffers_)
      if (std::ranges::none_of(manifests, [&](const Manifest& manifest) {
            return std::ranges::count(given_cases(manifest, 0).front().buffers, buffer.name,
                                      &Buffer::name) > 0;
          }))
        throw Error("--buffer", fmt::format("no argument uses the buffer {}", buffer.name),
                    "pass it with --arg " + buffer.name);
  }

 private:
  void set_launch(Manifest& manifest) const {
    const auto only_launch = [&](std::string_view flag) -> LaunchText& {
      if (manifest.workload.launches.size() > 1)
        throw Error(flag, fmt::format("{} has several launches", manifest.name),
                    "change the one that you mean in the manifest, or give --size");
      return manifest.workload.launches[0];
    };
    if (!flags_.grid.empty()) only_launch("--grid").grid = {flags_.grid, "--grid"};
    if (!flags_.block.empty()) only_launch("--block").block = {flags_.block, "--block"};
    if (!flags_.shared_bytes.empty())
      only_launch("--shared").shared_bytes = {flags_.shared_bytes, "--shared"};
    if (!flags_.cluster.empty()) only_launch("--cluster").cluster = {flags_.cluster, "--cluster"};
    if (!flags_.entry.empty()) {
      only_launch("--entry");
      manifest.entry = flags_.entry;
    }
    if (positional_.empty()) return;
    only_launch("--arg").arguments = positional_;
    only_launch("--arg").place = "--arg";
    manifest.workload.single_arguments.clear();
    manifest.place = "--arg";
  }

  bool is_used_by_flags(const std::string& name) const {
    std::vector<std::string> texts = {flags_.grid,
                                      flags_.block,
                                      flags_.shared_bytes,
                                      flags_.cluster,
                                      join(flags_.arguments, " "),
                                      join(flags_.buffers, " "),
                                      join(flags_.baseline_arguments, " ")};
    for (const SizeValues& size : sizes_)
      for (const Text& value : size.values) texts.push_back(value.text);
    return mentions(join(texts, " "), name);
  }

  bool set_sizes(Manifest& manifest) {
    Workload& workload = manifest.workload;
    bool is_changed = false;
    for (const SizeValues& size : sizes_) {
      if (manifest.has_arguments() && !is_used_by_flags(size.name) &&
          std::ranges::count(workload.sizes, size.name, &SizeValues::name) == 0)
        continue;
      define(workload.sizes, size);
      std::erase_if(workload.single_arguments, [&](const Text& text) {
        return split_single_argument(text)->first == size.name;
      });
      taken_.insert(size.name);
      is_changed = true;
    }
    return is_changed;
  }

  bool set_single(Manifest& manifest, const Text& text) {
    const auto [parameter, value] = split_single_argument(text).value();
    if (manifest.has_arguments() ||
        std::ranges::count(manifest.workload.sizes, parameter, &SizeValues::name) > 0) {
      if (!replace_argument(manifest.workload, parameter, value)) return false;
    } else {
      manifest.workload.single_arguments.push_back(text);
      manifest.place = "--arg";
    }
    taken_.insert(parameter);
    return true;
  }

  const Overrides& flags_;
  std::vector<SizeValues> sizes_;
  std::vector<NamedBuffer> buffers_;
  std::vector<Text> positional_, singles_;
  std::set<std::string> taken_;  // the sizes and single arguments that fitted a manifest
};

}  // namespace

SizeValues parse_size_flag(std::string_view text) {
  const auto [name, values] = split_definition(text, "--size", "N=1000, or N=1,37,1000");
  SizeValues size{name};
  for (const auto value : split_outside_brackets(values))
    size.values.push_back({std::string(value), "--size"});
  return size;
}

void apply_overrides(const Overrides& overrides, std::span<Manifest> manifests,
                     Manifest* baseline) {
  Overrider overrider(overrides);
  for (Manifest& manifest : manifests) {
    if (manifest.recording || (baseline != nullptr && baseline->recording)) {
      override_captured(overrides, manifest, baseline);
      continue;
    }
    const bool lacks_call = !manifest.has_arguments() && manifest.some_arguments.empty() &&
                            !overrider.gives_arguments();
    if (baseline != nullptr && lacks_call) borrow_call(manifest, *baseline);
    overrider.apply(manifest);
    if (baseline != nullptr) {
      overrider.apply_to_baseline(*baseline);
      add_baseline(manifest, *baseline);
    }
    overrider.set_baseline_arguments(manifest);
    resolve_workload(manifest);
  }
  if (!std::ranges::all_of(manifests,
                           [](const Manifest& each) { return each.recording != nullptr; }))
    overrider.check_all_taken(manifests);
}

}  // namespace workbench::workload

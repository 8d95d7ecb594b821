#include "workload/build_case.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "workload/argument_spec.hpp"
#include "workload/buffer_spec.hpp"
#include "workload/expression.hpp"
#include "workload/shape.hpp"
#include "workload/sizes.hpp"

namespace workbench::workload {
namespace {

GeometryChoice either(const GeometryChoice& first, const GeometryChoice& second) {
  return {first.grid ? first.grid : second.grid, first.block ? first.block : second.block,
          first.shared_bytes ? first.shared_bytes : second.shared_bytes};
}

bool has_same_form(const Buffer& first, const Buffer& second) {
  return first.role == second.role && first.type == second.type && first.count == second.count;
}

bool has_same_values(const Buffer& first, const Buffer& second) {
  if (first.given && second.given)
    return first.given == second.given || *first.given == *second.given;
  return !first.given && !second.given && first.range == second.range &&
         first.pattern == second.pattern;
}

std::string form_of(const Buffer& buffer) {
  return fmt::format("{}:{}[{}]", name_of(buffer.role), name_of(buffer.type), buffer.count);
}

std::set<std::size_t> buffers_of(const std::vector<Launch>& launches) {
  std::set<std::size_t> used;
  for (const Launch& launch : launches)
    for (const Argument& argument : launch.arguments)
      for (const Field& field : argument.fields)
        if (field.buffer) used.insert(*field.buffer);
  return used;
}

class CaseBuilder {
 public:
  CaseBuilder(const Workload& workload, const std::vector<Size>& sizes, LoadedFiles& files)
      : workload_(workload), files_(files), sizes_(sizes), case_{.sizes = sizes} {}

  Case build(const GeometryChoice& overrides) {
    for (const LaunchText& text : workload_.launches) case_.launches.push_back(launch(text));
    if (case_.launches.size() == 1)
      case_.launches[0].geometry = either(overrides, case_.launches[0].geometry);
    std::ranges::for_each(workload_.unordered, [&](const Text& text) { mark_unordered(text); });
    if (!workload_.baseline_launches.empty()) add_baseline();
    return std::move(case_);
  }

 private:
  Launch launch(const LaunchText& text) {
    Launch result{text.entry, evaluate_geometry(text, sizes_)};
    if (text.block && !text.block->place.starts_with("--")) result.shape_place = text.block->place;
    if (text.cluster) result.cluster = parse_dim3(text.cluster->text, text.cluster->place, sizes_);
    if (!text.arguments) return result;
    result.place = text.place;
    Scope scope{.sizes = sizes_,
                .files = files_,
                .buffers = case_.buffers,
                .place_buffer =
                    [&](Buffer buffer) {
                      return candidate_buffers_ ? match(std::move(buffer)) : add(std::move(buffer));
                    },
                .find_buffer = [&](std::string_view name) { return find(name); }};
    for (const NamedBuffer& buffer : workload_.buffers) scope.buffer_names.push_back(buffer.name);
    if (candidate_buffers_)
      for (const NamedBuffer& buffer : workload_.baseline_buffers)
        scope.buffer_names.push_back(buffer.name);
    for (const Text& spec : *text.arguments) {
      position_ = static_cast<u32>(result.arguments.size());
      result.arguments.push_back(parse_argument(spec, scope));
    }
    return result;
  }

  std::size_t add(Buffer buffer) {
    buffer.argument = position_;
    case_.buffers.push_back(std::move(buffer));
    return case_.buffers.size() - 1;
  }

  // A named buffer is made where it is first used.
  std::size_t find(std::string_view name) {
    const auto own = std::ranges::find(workload_.baseline_buffers, name, &NamedBuffer::name);
    const bool is_own = candidate_buffers_ && own != workload_.baseline_buffers.end();
    const NamedBuffer& named =
        is_own ? *own : *std::ranges::find(workload_.buffers, name, &NamedBuffer::name);
    if (const auto known = made_.find(&named); known != made_.end()) return known->second;
    const std::vector<Size>& sizes = is_own ? sizes_ : case_.sizes;
    try {
      Buffer buffer = parse_buffer(named.spec.text, sizes, named.spec.folder, files_);
      buffer.name = name;
      const std::size_t index = is_own ? match(std::move(buffer)) : add(std::move(buffer));
      return made_[&named] = index;
    } catch (const BadText& why) {
      fail_at(named.spec, sizes, why);
    }
  }

  // The candidate's buffer that one of the baseline's stands for: that of the same name, or else
  // the first like it that is still free. Names on both sides must agree.
  std::size_t match(Buffer buffer) {
    if (buffer.role == Role::scratch) return add(std::move(buffer));
    const std::span<const Buffer> candidates(case_.buffers.data(), *candidate_buffers_);
    const auto namesake = std::ranges::find(candidates, buffer.name, &Buffer::name);
    if (!buffer.name.empty() && namesake != candidates.end()) {
      if (!has_same_form(buffer, *namesake))
        throw BadText{fmt::format("{} is {} here, but {} for the candidate", buffer.name,
                                  form_of(buffer), form_of(*namesake)),
                      "give it one role, type and length; --size sets a size for both sides"};
      return *matched_.insert(namesake - candidates.begin()).first;
    }
    for (std::size_t i = 0; i < candidates.size(); ++i)
      if ((buffer.name.empty() || candidates[i].name.empty()) &&
          has_same_form(buffer, candidates[i]) && has_same_values(buffer, candidates[i]) &&
          matched_.insert(i).second)
        return i;
    // Values that the candidate does not get would make any difference meaningless.
    if (buffer.role != Role::in || !buffer.given)
      throw BadText{
          "the candidate has no such buffer",
          "give it the same name on both sides, or mark it scratch: if it is a workspace"};
    return add(std::move(buffer));
  }

  void mark_unordered(const Text& text) {
    const auto& arguments = case_.launches[0].arguments;
    const auto position = parse_unsigned(text.text);
    if (position && case_.launches.size() > 1)
      throw Error(text.place, "with several launches, a number does not say which buffer",
                  "give its name, as in unordered = [\"y\"]");
    bool is_output = false;
    for (std::size_t i = 0; i < case_.buffers.size(); ++i) {
      Buffer& buffer = case_.buffers[i];
      const bool is_meant = position ? *position < arguments.size() &&
                                           std::ranges::count(arguments[*position].fields,
                                                              std::optional(i), &Field::buffer) > 0
                                     : buffer.name == text.text;
      if (is_meant && buffer.is_compared()) is_output = buffer.is_unordered = true;
    }
    if (!is_output)
      throw Error(
          text.place,
          fmt::format("{} {} is not an output", position ? "argument" : "buffer", text.text),
          "give an output's name, or its position: arguments count from 0");
  }

  void add_baseline() {
    candidate_buffers_ = case_.buffers.size();
    sizes_ = combine_sizes(workload_.baseline_sizes, case_.sizes).front();
    const auto& texts = workload_.baseline_launches;
    for (const LaunchText& text : texts) case_.baseline_launches.push_back(launch(text));

    Launch& first = case_.baseline_launches[0];
    if (texts.size() == 1 && case_.launches.size() == 1) {
      first.geometry = either(first.geometry, case_.launches[0].geometry);
      if (!first.cluster) first.cluster = case_.launches[0].cluster;
      if (!texts[0].arguments) first.arguments = case_.launches[0].arguments;
    }
    check_shared_outputs(texts[0].place);
  }

  void check_shared_outputs(const std::string& place) const {
    const auto used = buffers_of(case_.baseline_launches);
    for (std::size_t i = 0; i < case_.buffers.size(); ++i)
      if (case_.buffers[i].is_compared() && (!used.contains(i) || i >= *candidate_buffers_))
        throw Error(
            place,
            fmt::format("{} is an output, but only the {} gets it", case_.buffers[i].label(),
                        used.contains(i) ? "baseline" : "candidate"),
            "pass it to both sides, or mark it scratch: if it is a workspace");
  }

  const Workload& workload_;
  LoadedFiles& files_;
  std::vector<Size> sizes_;  // of the side that is being built
  Case case_;
  u32 position_ = 0;  // of the argument that is being parsed
  std::map<const NamedBuffer*, std::size_t> made_;
  std::optional<std::size_t> candidate_buffers_;  // their number, once the baseline's turn has come
  std::set<std::size_t> matched_;
};

}  // namespace

Case build_case(const Workload& workload, const std::vector<Size>& sizes,
                const GeometryChoice& overrides, LoadedFiles& files) {
  return CaseBuilder(workload, sizes, files).build(overrides);
}

}  // namespace workbench::workload

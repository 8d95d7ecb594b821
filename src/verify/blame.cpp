#include "verify/blame.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/text.hpp"
#include "workload/flags.hpp"
#include "workload/inputs.hpp"

namespace workbench::verify {
namespace {

using workload::Buffer;

constexpr std::size_t most_elements = 4;  // named for each buffer
constexpr u64 replacements = 5;           // tried before a range counts as innocent
constexpr u64 most_searched_bytes = 64 << 20;
constexpr double patience_s = 0.5;

class Search {
 public:
  Search(DeviceBuffers& buffers, const Inputs& inputs, const std::vector<const Subject*>& subjects,
         const Difference& difference)
      : buffers_(buffers),
        original_(inputs),
        subjects_(subjects),
        difference_(difference),
        inputs_(inputs) {
    for (const workload::Content& input : inputs)
      if (input.stored() == nullptr || input.size() > most_searched_bytes) deadline_s_ = 0;
  }

  // The first few elements of that input on which the wrong one depends.
  std::vector<u64> elements_of(std::size_t input) {
    std::vector<u64> found;
    try {
      if (usual_.empty() && now_s() < deadline_s_) usual_ = results();
      narrow(input, 0, buffers_.which().buffers[input].count, found);
    } catch (const device::Fault&) {
      deadline_s_ = 0;  // The changed inputs were not valid ones.
    }
    return found;
  }

  bool gave_up() const { return now_s() > deadline_s_; }

 private:
  std::vector<u64> results() {
    std::vector<u64> values;
    for (const auto& subject : subjects_) {
      buffers_.run(*subject, inputs_);
      values.push_back(buffers_.read_element(difference_.buffer, difference_.index));
    }
    return values;
  }

  // The replacements come from elsewhere in the same buffer, so an index stays an index.
  bool matters(std::size_t input, u64 begin, u64 end) {
    const Buffer& buffer = buffers_.which().buffers[input];
    bool moved = false;
    for (u64 shift = 1; shift <= replacements && !moved && !gave_up(); ++shift) {
      const Bytes& original = *original_[input].stored();
      Bytes changed = original;
      for (u64 i = begin; i < end; ++i)
        store(buffer.type, changed, i,
              load(buffer.type, original, (i + 2 * shift - 1) % buffer.count));
      if (changed == original) continue;
      inputs_[input] = std::move(changed);
      moved = results() != usual_;
    }
    inputs_[input] = original_[input];
    return moved;
  }

  void narrow(std::size_t input, u64 begin, u64 end, std::vector<u64>& found) {
    if (found.size() > most_elements || !matters(input, begin, end)) return;
    if (end - begin == 1) return found.push_back(begin);
    const u64 middle = begin + (end - begin) / 2;
    narrow(input, begin, middle, found);
    narrow(input, middle, end, found);
  }

  DeviceBuffers& buffers_;
  const Inputs& original_;
  const std::vector<const Subject*>& subjects_;
  const Difference& difference_;
  Inputs inputs_;
  std::vector<u64> usual_;
  double deadline_s_ = now_s() + patience_s;
};

}  // namespace

std::string inputs_behind(DeviceBuffers& buffers, const Inputs& inputs,
                          const std::vector<const Subject*>& subjects,
                          const Difference& difference) {
  const Case& which = buffers.which();
  Search search(buffers, inputs, subjects, difference);
  std::vector<std::string> causes, neighbours;
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const Buffer& input = which.buffers[at];
    const auto element = [&](u64 i) {
      return fmt::format(
          "{}[{}] = {}", input.label(), i,
          format_element(input.type, workload::ElementReader(input.type, inputs[at])(i)));
    };
    if (input.is_poisoned()) continue;
    const auto found = search.elements_of(at);
    for (std::size_t i = 0; i < found.size(); ++i)
      causes.push_back(i < most_elements ? element(found[i]) : "...");
    if (difference.index < input.count) neighbours.push_back(element(difference.index));
  }
  if (causes.empty() && !neighbours.empty())
    causes = {"at the same index, " + join(neighbours, ", ")};
  else if (!causes.empty() && search.gave_up() && causes.back() != "...")
    causes.emplace_back("...");
  for (const workload::Argument& argument : which.launches.back().arguments)
    if (std::ranges::none_of(argument.fields, [](auto& field) { return field.buffer.has_value(); }))
      causes.push_back(to_spec(which, argument));
  return join(causes, ", ");
}

}  // namespace workbench::verify

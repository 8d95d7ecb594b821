#include "verify/blame.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/text.hpp"

namespace workbench::verify {
namespace {

using workload::Argument;

constexpr std::size_t most_elements = 4;  // named for each buffer
constexpr u64 replacements = 5;           // tried before a range counts as innocent
constexpr double patience_s = 1;

class Search {
 public:
  Search(Rig& rig, const std::vector<Subject>& subjects, std::size_t argument, u64 index)
      : rig_(rig),
        subjects_(subjects),
        argument_(argument),
        index_(index),
        inputs_(rig.trial().inputs) {}

  // The first few elements of that input on which the wrong one depends.
  std::vector<u64> elements_of(std::size_t input) {
    std::vector<u64> found;
    try {
      if (usual_.empty() && now_s() < deadline_s_) usual_ = results();
      narrow(input, 0, rig_.trial().call.arguments[input].count, found);
    } catch (const device::Fault&) {
      deadline_s_ = 0;  // The changed inputs were not valid ones.
    }
    return found;
  }

  bool gave_up() const { return now_s() > deadline_s_; }

 private:
  std::vector<u64> results() {
    std::vector<u64> values;
    for (const auto& subject : subjects_)
      values.push_back(rig_.probe(subject, inputs_, argument_, index_));
    return values;
  }

  // The replacements come from elsewhere in the same buffer, so an index stays an index.
  bool matters(std::size_t input, u64 begin, u64 end) {
    const Argument& argument = rig_.trial().call.arguments[input];
    const Bytes& original = rig_.trial().inputs[input];
    bool moved = false;
    for (u64 shift = 1; shift <= replacements && !moved && !gave_up(); ++shift) {
      for (u64 i = begin; i < end; ++i)
        store(argument.type, inputs_[input], i,
              load(argument.type, original, (i + 2 * shift - 1) % argument.count));
      moved = inputs_[input] != original && results() != usual_;
    }
    inputs_[input] = original;
    return moved;
  }

  void narrow(std::size_t input, u64 begin, u64 end, std::vector<u64>& found) {
    if (found.size() > most_elements || !matters(input, begin, end)) return;
    if (end - begin == 1) return found.push_back(begin);
    const u64 middle = begin + (end - begin) / 2;
    narrow(input, begin, middle, found);
    narrow(input, middle, end, found);
  }

  Rig& rig_;
  const std::vector<Subject>& subjects_;
  std::size_t argument_;
  u64 index_;
  std::vector<Bytes> inputs_;
  std::vector<u64> usual_;
  double deadline_s_ = now_s() + patience_s;
};

}  // namespace

std::string inputs_behind(Rig& rig, const std::vector<Subject>& subjects, std::size_t argument,
                          u64 index) {
  const workload::Trial& trial = rig.trial();
  Search search(rig, subjects, argument, index);
  std::vector<std::string> causes, neighbours, scalars;
  for (std::size_t at = 0; at < trial.inputs.size(); ++at) {
    const Argument& input = trial.call.arguments[at];
    const auto element = [&](u64 i) {
      return fmt::format("argument {}[{}] = {}", at, i,
                         format_element(input.type, load(input.type, trial.inputs[at], i)));
    };
    if (input.role == Argument::Role::out) continue;
    if (!input.is_buffer()) {
      scalars.push_back(input.spec);
      continue;
    }
    const auto found = search.elements_of(at);
    for (std::size_t i = 0; i < found.size(); ++i)
      causes.push_back(i < most_elements ? element(found[i]) : "...");
    if (index < input.count) neighbours.push_back(element(index));
  }
  if (causes.empty() && !neighbours.empty())
    causes = {"at the same index, " + join(neighbours, ", ")};
  else if (!causes.empty() && search.gave_up() && causes.back() != "...")
    causes.emplace_back("...");
  causes.insert(causes.end(), scalars.begin(), scalars.end());
  return join(causes, ", ");
}

}  // namespace workbench::verify

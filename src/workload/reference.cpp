#include "workload/trial.hpp"

#include <cmath>

#include "base/error.hpp"
#include "workload/inputs.hpp"
#include "workload/script.hpp"

namespace workbench::workload {

Trial make_trial(const Manifest& manifest, Call call, u64 seed, double timeout_s) {
  Trial trial{std::move(call)};
  const auto& arguments = trial.call.arguments;
  for (std::size_t i = 0; i < arguments.size(); ++i)
    trial.inputs.push_back(initial_content(arguments[i], seed, i));

  if (manifest.script) {
    trial.expected = run_script(*manifest.script, trial.call, trial.inputs, seed, timeout_s);
  } else if (!manifest.expected.empty()) {
    auto array = manifest.expected.begin();
    auto& expected = trial.expected.emplace(arguments.size());
    for (std::size_t i = 0; i < arguments.size(); ++i)
      if (arguments[i].is_written()) expected[i].bytes = (array++)->bytes;
  }
  if (trial.expected && !says_something(trial, *trial.expected))
    throw Error(
        manifest.script ? manifest.script->file : manifest.place,
        "the reference changes no output, or writes only NaN, so an empty kernel would pass",
        "have it write the values that the kernel must produce");
  return trial;
}

bool says_something(const Trial& trial, const Outputs& outputs) {
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const Argument& argument = trial.call.arguments[at];
    const Type type = argument.type;
    for (u64 i = 0; argument.is_written() && i < argument.count; ++i) {
      const u64 bits = load(type, outputs[at].bytes, i);
      const bool is_new = argument.role == Argument::Role::out
                              ? outputs[at].is_written(i)
                              : bits != load(type, trial.inputs[at], i);
      if (is_new && !(is_float(type) && std::isnan(float_value(type, bits)))) return true;
    }
  }
  return false;
}

}  // namespace workbench::workload

#include "workload/reference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"
#include "workload/inputs.hpp"
#include "workload/python_reference.hpp"
#include "workload/script.hpp"

namespace workbench::workload {
namespace {

// For each buffer, its array; null for those that are not compared.
std::vector<const ExpectedArray*> arrays_by_buffer(const Manifest& manifest, const Case& which) {
  const auto& arrays = manifest.expected;
  const auto outputs =
      static_cast<std::size_t>(std::ranges::count_if(which.buffers, &Buffer::is_compared));
  if (arrays.size() != outputs)
    throw Error(
        arrays[0].file.place,
        fmt::format("{} for {}", count_of(arrays.size(), ".npy file"), count_of(outputs, "output")),
        "list one file for each out: and inout: argument, in order");
  std::vector<const ExpectedArray*> found;
  auto next = arrays.begin();
  for (const Buffer& buffer : which.buffers) {
    auto& array = found.emplace_back();
    if (!buffer.is_compared()) continue;
    const auto match = arrays[0].buffer.empty()
                           ? next++
                           : std::ranges::find(arrays, buffer.name, &ExpectedArray::buffer);
    if (match == arrays.end())
      throw Error(arrays[0].file.place, fmt::format("there is no .npy file for {}", buffer.label()),
                  "give one under the name of each output");
    array = &*match;
  }
  return found;
}

// A file does not say which kind of fp8 it holds, and a kernel's mask may be bytes.
bool serves_as(Type held, Type wanted) {
  return held == wanted || (held == Type::e4m3 && wanted == Type::e5m2) ||
         (held == Type::boolean && wanted == Type::u8);
}

}  // namespace

void check_expected_arrays(const Manifest& manifest, const Case& which) {
  if (manifest.expected.empty()) return;
  const auto arrays = arrays_by_buffer(manifest, which);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    if (arrays[i] == nullptr) continue;
    const Buffer& buffer = which.buffers[i];
    const auto& [type, bytes] = arrays[i]->elements;
    if (!serves_as(type, buffer.type) || bytes->size() != buffer.size_bytes())
      throw Error(arrays[i]->file.place,
                  fmt::format("'{}' holds {}[{}], but the output is '{}:{}[{}]'",
                              arrays[i]->file.text, name_of(type), bytes->size() / size_of(type),
                              name_of(buffer.role), name_of(buffer.type), buffer.count),
                  "save it with the output's type and length");
  }
}

Data make_data(const Manifest& manifest, const Case& which, double timeout_s) {
  if (manifest.recording) return recorded_data(*manifest.recording);
  Data data{initial_contents(which)};
  if (manifest.script) {
    const auto run = is_python(*manifest.script) ? run_python : run_script;
    data.expected = run(*manifest.script, which, data.inputs, timeout_s);
  } else if (!manifest.expected.empty()) {
    data.expected.emplace();
    for (const ExpectedArray* array : arrays_by_buffer(manifest, which))
      data.expected->push_back(
          {array != nullptr ? Content(array->elements.bytes).whole() : Bytes{}});
  }
  if (data.expected && !has_informative_output(which, data.inputs, *data.expected))
    throw Error(
        manifest.script ? manifest.script->file : manifest.place,
        fmt::format(
            "{}the reference changes no output, or writes only NaN, so an empty kernel would pass",
            which.sizes.empty() ? "" : fmt::format("with {}, ", describe_sizes(which))),
        "have it write the values that the kernel must produce");
  return data;
}

bool has_informative_output(const Case& which, const Inputs& inputs, const Outputs& outputs) {
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    const Buffer& buffer = which.buffers[at];
    const Type type = buffer.type;
    if (!buffer.is_compared()) continue;
    ElementReader before(type, inputs[at]);
    for (u64 i = 0; i < buffer.count; ++i) {
      throw_if_interrupted_at(i);
      const u64 bits = load(type, outputs[at].bytes, i);
      const bool is_new = buffer.role == Role::out ? outputs[at].is_written(i) : bits != before(i);
      if (is_new && !(is_float(type) && std::isnan(float_value(type, bits)))) return true;
    }
  }
  return false;
}

}  // namespace workbench::workload

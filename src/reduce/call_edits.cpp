#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "reduce/edits.hpp"

namespace workbench::reduce {
namespace {

using device::Dim3;
using workload::Buffer;

void change_buffer(Variant& variant, std::size_t at, const std::function<void(Bytes&)>& change) {
  Buffer& buffer = variant.which.buffers[at];
  Bytes bytes = variant.inputs[at].whole();
  change(bytes);
  buffer.count = bytes.size() / size_of(buffer.type);
  variant.inputs[at] = std::move(bytes);
}

void drop_start(Variant& variant, std::size_t at, u64 size) {
  if (size >= variant.inputs[at].size() || size % size_of(variant.which.buffers[at].type) != 0)
    return;
  change_buffer(variant, at, [&](Bytes& bytes) {
    bytes.erase(bytes.begin(), bytes.begin() + static_cast<s64>(size));
  });
}

// The followed thread alone. If each thread has a share of each buffer, that one's moves to the
// front, and it becomes thread 0. Otherwise it keeps its indices, as constants.
Edit one_thread(const Variant& variant, const Course& course, bool moves_data, bool keeps_indices) {
  const workload::Geometry geometry = variant.which.launches[0].geometry.over({});
  const u64 threads = geometry.grid.count() * geometry.block.count();
  Edit edit{.on_call = [=, thread = course.trace.writing_thread](Variant& small) {
    small.which.launches[0].geometry.grid = small.which.launches[0].geometry.block = Dim3{};
    for (std::size_t at = 0; moves_data && at < small.inputs.size(); ++at) {
      const Buffer& buffer = small.which.buffers[at];
      drop_start(small, at, buffer.count / threads * thread * size_of(buffer.type));
    }
  }};
  for (const variants::Located& one : instructions_of(*variant.ptx)) {
    const auto& operands = one.instruction->operands;
    if (keeps_indices || one.result() == nullptr || operands.size() != 2 ||
        operands[1].kind != ptx::Operand::Kind::special || !course.result_of(one))
      continue;
    const bool is_index = operands[1].name() == "%tid" || operands[1].name() == "%ctaid";
    edit.changes.push_back(
        {one.at,
         fmt::format("mov.b{} {}, {};", 8 * one.variable(operands[0]).size, operands[0].text,
                     moves_data && is_index ? 0 : *course.result_of(one))});
  }
  return edit;
}

// A constant that is added to a pointer goes, and as much of the start of a buffer.
void add_offset_edits(const Variant& variant, const variants::Located& one,
                      std::vector<Edit>& edits) {
  const auto& operands = one.instruction->operands;
  if (one.instruction->action() != ptx::Action::add || operands.size() != 3 ||
      operands[2].kind != ptx::Operand::Kind::integer)
    return;
  for (std::size_t at = 0; at < variant.inputs.size(); ++at)
    edits.push_back(
        {{{one.at, fmt::format("mov.b64 {}, {};", operands[0].text, operands[1].text)}},
         [at, start = operands[2].value](Variant& small) { drop_start(small, at, start); }});
}

void add_buffer_edits(const Buffer& buffer, std::size_t at, std::vector<Edit>& edits) {
  constexpr u64 most_parts = 32;
  const u64 size = buffer.size_bytes(), element = size_of(buffer.type);
  const auto add = [&](const std::function<void(Bytes&)>& change) {
    edits.push_back({.on_call = [=](Variant& small) { change_buffer(small, at, change); }});
  };
  for (u64 end = element; end < size; end += end < 16 * element ? element : end)
    add([=](Bytes& bytes) { bytes.resize(std::min<u64>(bytes.size(), end)); });
  const u64 part = (buffer.count + most_parts - 1) / most_parts * element;
  for (u64 start = 0; start < size && !buffer.is_poisoned(); start += part)
    add([=](Bytes& bytes) {
      for (u64 byte = start; byte < std::min<u64>(start + part, bytes.size()); ++byte)
        bytes[byte] = 0;
    });
}

}  // namespace

std::vector<Edit> launch_edits(const Variant& variant, const Course& course) {
  if (!variant.runs()) return {};
  const workload::GeometryChoice& now = variant.which.launches[0].geometry;
  const bool is_fixed = contains(variant.ptx->find_function(variant.entry)->directives, ".req");
  if (is_fixed || now.grid->count() * now.block->count() == 1) return {};
  std::vector<Edit> edits = {one_thread(variant, course, true, false),
                             one_thread(variant, course, true, true),
                             one_thread(variant, course, false, false)};
  for (const auto shape : {&workload::GeometryChoice::grid, &workload::GeometryChoice::block})
    for (const auto axis : {&Dim3::x, &Dim3::y, &Dim3::z})
      for (u32 size = 1; size < (now.*shape).value().*axis; size *= 2)
        edits.push_back({.on_call = [=](Variant& small) {
          u32& own = (small.which.launches[0].geometry.*shape).value().*axis;
          own = std::min(own, size);
        }});
  return edits;
}

std::vector<Edit> data_edits(const Variant& variant, const Course& course) {
  std::vector<Edit> edits;
  for (const variants::Located& one : instructions_of(*variant.ptx))
    if (one.result() != nullptr && course.of(one).result && !course.result_of(one))
      add_offset_edits(variant, one, edits);
  for (std::size_t at = 0; at < variant.which.buffers.size(); ++at)
    add_buffer_edits(variant.which.buffers[at], at, edits);
  return edits;
}

}  // namespace workbench::reduce

#include "workload/recording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "workload/capture_store.hpp"
#include "workload/reference.hpp"

namespace workbench::workload {
namespace {

// The end of an allocation counts too, as loops over iterators take it.
std::optional<std::size_t> memory_at(const Recording& recording, u64 address) {
  std::optional<std::size_t> found;
  for (std::size_t at = 0; at < recording.memory.size(); ++at)
    if (const RecordedMemory& memory = recording.memory[at];
        memory.variable.empty() && address - memory.address <= memory.size)
      found = at;
  return found;
}

Argument argument_of(const Recording& recording, ByteSpan bytes) {
  Argument argument{.size = static_cast<u32>(bytes.size())};
  for (u32 offset = 0; offset < bytes.size();) {
    const Type type = integer_type(std::bit_floor(std::min<u32>(8, argument.size - offset)), false);
    Field field{offset, type, load(type, bytes.subspan(offset), 0)};
    if (type == Type::u64) field.buffer = memory_at(recording, field.bits);
    if (field.buffer) field.bits -= recording.memory[*field.buffer].address;
    argument.fields.push_back(field);
    offset += size_of(type);
  }
  argument.is_struct = argument.fields.size() != 1;
  return argument;
}

}  // namespace

void divide_into_parts(const Recording& recording, Case& which) {
  std::vector<std::map<u64, u32>> starts(which.buffers.size());
  const std::vector<Argument>& arguments = which.launches[0].arguments;
  for (u32 index = 0; index < arguments.size(); ++index)
    for (const Field& field : arguments[index].fields)
      if (field.buffer) starts[*field.buffer].emplace(field.bits, index);
  for (std::size_t at = 0; at < starts.size(); ++at) {
    Buffer& buffer = which.buffers[at];
    buffer.argument = starts[at].empty() ? 0 : starts[at].begin()->second;
    starts[at].emplace(0, buffer.argument);
    buffer.captured->parts.clear();
    for (const auto& [offset, argument] : starts[at])
      buffer.captured->parts.push_back({offset, argument, recording.memory[at].type});
  }
}

Case case_of(const Recording& recording) {
  Case which{.is_captured = true};
  for (const RecordedMemory& memory : recording.memory)
    which.buffers.push_back(
        {.name = memory.variable.empty() ? fmt::format("memory {}", which.buffers.size())
                                         : "variable " + memory.variable,
         .role = memory.after.empty() && recording.fault.empty() ? Role::in : Role::inout,
         .count = memory.size,
         .captured = Captured{memory.address, memory.variable}});
  const auto& [grid, block, shared_bytes] = recording.geometry;
  Launch launch{.geometry = {grid, block, shared_bytes},
                .cluster = recording.cluster,
                .is_cooperative = recording.is_cooperative};
  for (const Bytes& bytes : recording.arguments)
    launch.arguments.push_back(argument_of(recording, bytes));
  which.launches = which.baseline_launches = {launch};
  divide_into_parts(recording, which);
  return which;
}

toolchain::Source recorded_cubin(const Recording& recording) {
  toolchain::Source source = toolchain::read_source(recording.folder / recording.cubin);
  if (const std::string name = source.path.stem();
      CaptureStore::is_name(name) && hash_hex(bytes_of(source.content)) != name)
    throw Error(source.path.string(), "it is not the code that was captured",
                "copy the capture again; to check other code on this launch, use --call");
  if (const auto ptx = recorded_ptx(recording)) source.ptx_of_cubin = ptx->content;
  return source;
}

std::optional<toolchain::Source> recorded_ptx(const Recording& recording) {
  if (recording.ptx.empty()) return std::nullopt;
  return toolchain::read_source(recording.folder / recording.ptx);
}

Data recorded_data(const Recording& recording) {
  const CaptureStore store(recording.folder);
  Data data;
  Outputs expected;
  for (const RecordedMemory& memory : recording.memory) {
    const auto before = std::make_shared<const Bytes>(store.get(memory.before, memory.size));
    data.inputs.emplace_back(before);
    Output& output = expected.emplace_back();
    if (!memory.after.empty())
      output = {.bytes = store.get(memory.after, memory.size), .before = before};
  }
  if (recording.fault.empty()) data.expected = std::move(expected);
  return data;
}

}  // namespace workbench::workload

#include "workload/recording_toml.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/unicode.hpp"
#include "cubin/names.hpp"
#include "workload/capture_store.hpp"

namespace workbench::workload {
namespace {

constexpr std::string_view bytes_prefix = "bytes=";

std::string in_quotes(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') quoted += '\\';
    quoted += letter;
  }
  return quoted + '"';
}

std::string shape_text(device::Dim3 shape) {
  return fmt::format("[{}, {}, {}]", shape.x, shape.y, shape.z);
}

std::string argument_line(const Argument& argument, ByteSpan bytes) {
  std::vector<std::string> remarks;
  for (const Field& field : argument.fields)
    if (field.buffer)
      remarks.push_back(fmt::format("{}memory {} + {}",
                                    argument.is_struct ? fmt::format("at {}: ", field.offset) : "",
                                    *field.buffer, field.bits));
  std::string spec(bytes_prefix);
  for (const u8 byte : bytes) spec += fmt::format("{:02x}", byte);
  if (!argument.is_struct) {
    const Field& field = argument.fields[0];
    const u64 bits = load(field.type, bytes, 0);
    spec = field.buffer ? fmt::format("u64={:#x}", bits)
                        : fmt::format("{}={}", name_of(field.type), bits);
  }
  return fmt::format("  \"{}\",{}{}\n", spec, remarks.empty() ? "" : "  # ", join(remarks, "; "));
}

const Toml& required(const Toml& table, std::string_view key) {
  const Toml* value = table.find(key);
  if (value == nullptr) table.fail(fmt::format("'{}' is missing", key), "capture the launch again");
  return *value;
}

u64 read_number(const Toml& value, u64 least, u64 most) {
  if (value.as_integer() < 0 || static_cast<u64>(value.integer) - least > most - least)
    value.fail(fmt::format("'{}' cannot be {}", value.key, value.integer),
               fmt::format("give {} to {}", least, most));
  return value.integer;
}

device::Dim3 read_shape(const Toml& value) {
  const std::vector<Toml>& axes = value.as_array();
  if (axes.size() != 3) value.fail("a shape needs three numbers", "write it as [256, 1, 1]");
  const auto axis = [&](int index) {
    return static_cast<u32>(read_number(axes[index], 1, INT32_MAX));
  };
  return {axis(0), axis(1), axis(2)};
}

Bytes read_argument(const Toml& value) {
  const std::string_view spec = value.as_string();
  Bytes bytes;
  if (spec.starts_with(bytes_prefix) && spec.size() % 2 == 0) {
    for (std::size_t at = bytes_prefix.size(); at < spec.size(); at += 2)
      if (const auto byte = parse_unsigned(fmt::format("0x{}", spec.substr(at, 2))))
        bytes.push_back(*byte);
    if (!bytes.empty() && 2 * bytes.size() + bytes_prefix.size() == spec.size()) return bytes;
  } else if (const auto number = parse_typed_number(spec)) {
    bytes.resize(size_of(number->type));
    store(number->type, bytes, 0, number->bits);
    return bytes;
  }
  value.fail(fmt::format("'{}' is no argument", spec), "write it as u32=7, f32=0.5 or bytes=01ff");
}

std::string read_name(const Toml& value) {
  if (!CaptureStore::is_name(value.as_string()))
    value.fail(fmt::format("'{}' names no data", value.string), "capture the launch again");
  return value.string;
}

RecordedMemory read_memory(const Toml& table) {
  constexpr u64 highest_address = (u64{1} << 48) - 1;
  table.allow_only({"address", "variable", "size", "before", "after", "type"});
  RecordedMemory memory{.size = read_number(required(table, "size"), 1, largest_buffer_bytes),
                        .before = read_name(required(table, "before"))};
  if (const Toml* value = table.find("variable"))
    memory.variable = value->as_string();
  else
    memory.address = read_number(required(table, "address"), 1, highest_address - memory.size);
  if (const Toml* value = table.find("after")) memory.after = read_name(*value);
  if (const Toml* value = table.find("type"))
    if (!(memory.type = parse_type(value->as_string())))
      value->fail(fmt::format("'{}' is no type", value->string),
                  "give one such as f32, bf16 or s64");
  return memory;
}

Recording read_recording(const Toml& root, const fs::path& path) {
  Recording recording{
      .folder = path.parent_path(),
      .cubin = required(root, "cubin").as_string(),
      .entry = required(root, "entry").as_string(),
      .program = required(root, "program").as_string(),
      .number = read_number(required(root, "launch"), 1, INT64_MAX),
      .geometry = {read_shape(required(root, "grid")), read_shape(required(root, "block"))}};
  if (const Toml* value = root.find("ptx")) recording.ptx = value->as_string();
  if (const Toml* value = root.find("shared"))
    recording.geometry.shared_bytes = read_number(*value, 0, INT32_MAX);
  if (const Toml* value = root.find("cluster")) recording.cluster = read_shape(*value);
  if (const Toml* value = root.find("cooperative")) recording.is_cooperative = value->as_boolean();
  if (const Toml* value = root.find("fault")) recording.fault = value->as_string();
  for (const Toml& value : required(root, "args").as_array())
    recording.arguments.push_back(read_argument(value));
  u64 end = 0;
  if (const Toml* list = root.find("memory"))
    for (const Toml& table : list->as_array()) {
      const RecordedMemory& memory = recording.memory.emplace_back(read_memory(table));
      if (memory.variable.empty() &&
          std::exchange(end, memory.address + memory.size) > memory.address)
        table.fail("this memory starts before the end of the last", "capture the launch again");
    }
  return recording;
}

}  // namespace

std::string to_toml(const Recording& recording) {
  const auto line = [](std::string_view key, std::string_view text) {
    return text.empty() ? "" : fmt::format("{} = {}\n", key, in_quotes(text));
  };
  std::string text =
      fmt::format("{} = {}\n", capture_key, capture_format) +
      line("description", cubin::demangle(recording.entry)) + line("program", recording.program) +
      fmt::format("launch = {}\n", recording.number) + line("fault", recording.fault) + "\n" +
      line("cubin", recording.cubin) + line("ptx", recording.ptx) + line("entry", recording.entry);
  const auto& [grid, block, shared_bytes] = recording.geometry;
  text += fmt::format("grid = {}\nblock = {}\nshared = {}\n", shape_text(grid), shape_text(block),
                      shared_bytes);
  if (recording.cluster) text += fmt::format("cluster = {}\n", shape_text(*recording.cluster));
  if (recording.is_cooperative) text += "cooperative = true\n";
  text += "args = [\n";
  const Case which = case_of(recording);
  for (std::size_t i = 0; i < recording.arguments.size(); ++i)
    text += argument_line(which.launches[0].arguments[i], recording.arguments[i]);
  text += "]\n";
  for (std::size_t at = 0; at < recording.memory.size(); ++at) {
    const RecordedMemory& memory = recording.memory[at];
    text += fmt::format("\n[[memory]]  # {}\n", at) + line("variable", memory.variable);
    if (memory.variable.empty()) text += fmt::format("address = {:#x}\n", memory.address);
    text += fmt::format("size = {}\n", memory.size) + line("before", memory.before) +
            line("after", memory.after);
  }
  return text;
}

Manifest read_captured_manifest(const Toml& root, const fs::path& path) {
  if (const Toml& version = *root.find(capture_key); version.as_integer() != capture_format)
    version.fail(fmt::format("this capture has format {}, and this workbench reads {}",
                             version.integer, capture_format),
                 "upgrade workbench");
  root.allow_only({"capture", "description", "program", "launch", "fault", "cubin", "ptx", "entry",
                   "grid", "block", "shared", "cluster", "cooperative", "args", "memory", "rtol",
                   "atol"});
  const auto recording = std::make_shared<const Recording>(read_recording(root, path));
  Manifest manifest{.name = path.stem().string(),
                    .place = path.string(),
                    .source = recorded_cubin(*recording),
                    .entry = recording->entry,
                    .recording = recording,
                    .captured_case = case_of(*recording),
                    .recorded_ptx = recorded_ptx(*recording)};
  if (manifest.source.kind != toolchain::Source::Kind::cubin)
    root.find("cubin")->fail("that is no .cubin file",
                             "to check another kernel on this launch, run it with --call");
  if (const Toml* value = root.find("description")) manifest.description = value->as_string();
  return manifest;
}

}  // namespace workbench::workload

// The other end, and the form of the messages, are in python/kernel_workbench/reference_worker.py.

#include "workload/python_reference.hpp"

#include <fmt/core.h>

#include "base/cuda_tools.hpp"
#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/json.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/config.hpp"
#include "toolchain/worker_pool.hpp"
#include "workload/inputs.hpp"

namespace workbench::workload {

std::span<const EmbeddedFile> reference_worker_files();

namespace {

using toolchain::WorkerPool;

// Python itself stops a reference at the time limit. This is for imports, and calls into C.
constexpr double grace_s = 60;

// Under a name of its own, since the reference may import the installed package.
struct WorkerProgram {
  WorkerProgram() {
    for (const auto& [name, text] : reference_worker_files())
      write_file(folder / "workbench_reference" / name, text);
    write_file(folder / "__main__.py",
               "from workbench_reference.reference_worker import main\nmain()\n");
  }

  TempFolder folder;
};

// References in one folder share their Pythons. Those in another may mean other modules by a name.
std::shared_ptr<WorkerPool> pool_for(const fs::path& folder, const fs::path& python) {
  constexpr std::size_t most_pools = 8;
  static const WorkerProgram program;
  static std::mutex mutex;
  static std::map<fs::path, std::shared_ptr<WorkerPool>> pools;
  const std::lock_guard lock(mutex);
  if (const auto known = pools.find(folder); known != pools.end()) return known->second;
  if (pools.size() == most_pools) pools.clear();
  return pools[folder] = std::make_shared<WorkerPool>(
             "python", Command{{python, "-B", program.folder.path(), folder}});
}

Json describe(const Argument& argument) {
  Json fields = Json::array();
  for (const Field& field : argument.fields)
    fields.push(Json::object(
        {{"type", name_of(field.type)}, {"bits", field.bits}, {"buffer", field.buffer}}));
  const char* form = !argument.is_struct || (argument.is_plain_bytes() && argument.size == 1)
                         ? "value"
                     : argument.is_plain_bytes() ? "bytes"
                                                 : "struct";
  return Json::object({{"form", form}, {"fields", fields}});
}

Json describe(const Case& which) {
  Json buffers = Json::array(), arguments = Json::array(), constants = Json::object();
  for (const Buffer& buffer : which.buffers)
    buffers.push(Json::object(
        {{"name", buffer.name},
         {"label", buffer.label()},
         {"role", name_of(buffer.role)},
         {"type", name_of(buffer.type)},
         {"count", buffer.count},
         {"poison", std::vector{poison_bits(buffer.type, 0), poison_bits(buffer.type, 1)}}}));
  if (which.launches.size() == 1) {
    const Launch& launch = which.launches[0];
    for (const Argument& argument : launch.arguments) arguments.push(describe(argument));
    for (const auto& [name, shape] :
         {std::pair{"grid", launch.geometry.grid}, {"block", launch.geometry.block}})
      if (shape) constants.set(name, std::vector{shape->x, shape->y, shape->z});
  }
  for (const auto& [name, value] : which.sizes) constants.set(name, value);
  return Json::object({{"seed", which.seed},
                       {"constants", constants},
                       {"buffers", buffers},
                       {"arguments", arguments}});
}

Bytes request_for(const Script& script, const Case& which, const Inputs& inputs, double timeout_s) {
  Json head = describe(which);
  head.set("file", script.file).set("text", script.text).set("timeout_s", timeout_s);
  const std::string line = head.dump_line() + "\n";
  Bytes request(line.begin(), line.end());
  u64 at = request.size(), size = at;
  for (const Content& input : inputs) size += input.size();
  request.resize(size);
  for (const Content& input : inputs) {
    input.copy(0, std::span(request).subspan(at, input.size()));
    at += input.size();
  }
  return request;
}

Outputs take_parts(const Json& parts, const ByteReader& body, const Case& which, Inputs& inputs) {
  Outputs outputs(inputs.size());
  u64 offset = 0;
  for (const Json& part : parts.items()) {
    const auto at = static_cast<std::size_t>(part["buffer"].integer());
    const std::string kind = part["kind"].string();
    const Buffer& buffer = which.buffers.at(at);
    const ByteSpan bytes =
        body.slice(offset, kind == "unwritten" ? buffer.count : buffer.size_bytes());
    offset += bytes.size();
    if (kind == "input")
      inputs[at] = Bytes(bytes.begin(), bytes.end());
    else if (kind == "output")
      outputs[at].bytes.assign(bytes.begin(), bytes.end());
    else
      outputs[at].unwritten.assign(bytes.begin(), bytes.end());
    outputs[at].forget_if_all_written();
  }
  return outputs;
}

}  // namespace

bool is_python(const Script& script) { return toolchain::ending_of(script.file) == ".py"; }

Outputs run_python(const Script& script, const Case& which, Inputs& inputs, double timeout_s) {
  static const fs::path python = toolchain::require_python(
      fmt::format("{} needs Python with NumPy", script.file), own_python().value_or("python3"));
  const auto answer =
      pool_for(fs::absolute(script.file).parent_path(), python)
          ->exchange(request_for(script, which, inputs, timeout_s), timeout_s + grace_s);
  const std::string with = which.sizes.empty() ? "" : "with " + describe_sizes(which) + ", ";
  if (const auto* process = std::get_if<ProcessResult>(&answer)) {
    const std::string_view log = trim(process->err);
    if (contains(log, "No module named 'numpy'"))
      throw Error(script.file, python.string() + " has no NumPy, which a .py reference needs",
                  "install NumPy, or point WORKBENCH_PYTHON at a Python that has it");
    throw Error(script.file,
                fmt::format("{}{} {}{}{}", with, python.string(), process->ending(),
                            log.empty() ? "" : ":\n", log),
                "mend the reference, so that it returns; it needs Python 3.10 or later");
  }
  const ByteSpan bytes = std::get<Bytes>(answer);
  const std::string_view line = text_of(bytes).substr(0, text_of(bytes).find('\n'));
  const Json head = parse_json(line, script.file);
  say(stderr, "{}", head["printed"].string());
  if (head.has("error"))
    throw Error(head["place"].string(), with + head["error"].string(), head["hint"].string());
  return take_parts(head["parts"], {script.file, bytes.subspan(line.size() + 1)}, which, inputs);
}

}  // namespace workbench::workload

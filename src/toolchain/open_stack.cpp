// OpenPTXas and OpenCUDA, both kept running by python/stack_worker.py.

#include <fmt/core.h>

#include <cstdlib>
#include <set>

#include "base/cache.hpp"
#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "ptx/text.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/dependencies.hpp"
#include "toolchain/scratch.hpp"
#include "toolchain/stack.hpp"
#include "toolchain/worker_pool.hpp"

namespace workbench::toolchain {

std::span<const EmbeddedFile> python_files();

namespace {

std::string_view worker_script() { return python_files().front().text; }

fs::path require_python() {
  const char* chosen = std::getenv("WORKBENCH_PYTHON");
  const char* name = chosen != nullptr ? chosen : "python3";
  if (const auto python = find_program(name)) return *python;
  throw Error(name, "not found, and OpenPTXas and OpenCUDA need Python",
              "install Python 3.11 or later, or point WORKBENCH_PYTHON at it");
}

// All that Python could import from a checkout, with the data beside it. Tests and stored results
// are left out: they are large, and change with every run.
std::set<fs::path> python_parts(const fs::path& checkout) {
  std::set<fs::path> parts;
  std::error_code ignored;
  for (const auto& item : fs::directory_iterator(checkout, ignored)) {
    const bool is_package = fs::exists(item.path() / "__init__.py", ignored);
    if ((is_package && item.path().filename() != "tests") || item.path().extension() == ".py")
      parts.insert(item.path());
  }
  return parts;
}

// The modules that could read a variable, one after another.
std::string code_that_reads_variables(const std::set<fs::path>& parts) {
  std::string code;
  const auto add = [&](const fs::path& file) {
    const std::string text = file.extension() == ".py" ? read_output(file) : "";
    if (contains(text, "environ") || contains(text, "getenv")) code += text;
  };
  std::error_code ignored;
  for (const auto& part : parts) {
    add(part);
    for (const auto& item : fs::recursive_directory_iterator(part, ignored)) add(item);
  }
  return code;
}

struct PythonCompiler {
  Step step;
  std::shared_ptr<WorkerPool> pool;
};

PythonCompiler python_compiler(const StackPart& part, std::string_view settings_prefix) {
  const fs::path checkout = require_checkout(part), python = require_python();
  const std::string name(part.name);
  Hasher identity;
  const std::set<fs::path> parts = python_parts(checkout);
  for (const auto& each : parts) identity.add(each.filename().string()).add(hash_tree(each));
  const std::string code = code_that_reads_variables(parts);
  Variables variables = variables_where([&](std::string_view variable) {
    return variable.starts_with(settings_prefix) ||
           (variable.size() > 1 && (contains(code, fmt::format("'{}'", variable)) ||
                                    contains(code, fmt::format("\"{}\"", variable))));
  });
  // They are stored in artifacts, and one that is not its own setting could be a secret.
  for (auto& [variable, value] : variables)
    if (!variable.starts_with(settings_prefix)) value = "hash " + hash_hex(bytes_of(value));
  identity.add(python.string()).add(worker_script());
  // The order of a set of strings, and so perhaps the code, would otherwise change with each run.
  // It starts in "/" because `-c` imports from the current folder first.
  const Command command{.arguments = {python, "-c", std::string(worker_script()), name, checkout,
                                      fs::absolute(cache_folder()) / "python"},
                        .environment = {"PYTHONHASHSEED=0"},
                        .folder = "/"};
  return {{.name = name,
           .version = commit_of(checkout),
           .location = checkout,
           .is_of_stack = true,
           .identity = identity.hex(),
           .variables = variables},
          std::make_shared<WorkerPool>(name, command)};
}

}  // namespace

Step openptxas_step(bool keeps_name) {
  auto [step, pool] = python_compiler(openptxas_part, "OPENPTXAS_");
  step.takes_ptx = step.makes_cubin = step.one_kernel_a_cubin = true;
  step.only_target = Arch{120};
  if (keeps_name) step.flags.emplace_back(keep_name_flag);
  step.compile = [workers = pool, flags = join(step.flags, " ")](const Source& source,
                                                                 Arch /*arch*/, double timeout_s) {
    return workers->ask({source.content, source.entry, flags}, timeout_s);
  };
  return step;
}

Step opencuda_step() {
  auto [step, pool] = python_compiler(opencuda_part, "OPENCUDA_");
  step.takes_cuda = true;
  step.compile = [workers = pool](const Source& source, Arch arch, double timeout_s) {
    const Scratch scratch(source);
    Product product = workers->ask({scratch.input(), scratch.output()}, timeout_s);
    // It writes sm_120 whatever the code needs.
    product.ptx = ptx::with_target(read_output(scratch.output()), arch);
    return product;
  };
  return step;
}

}  // namespace workbench::toolchain

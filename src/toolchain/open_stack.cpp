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
#include "toolchain/commits.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/dependencies.hpp"
#include "toolchain/scratch.hpp"
#include "toolchain/stack.hpp"
#include "toolchain/worker_pool.hpp"

namespace workbench::toolchain {

std::span<const EmbeddedFile> python_files();

namespace {

std::string_view worker_script() { return python_files().front().text; }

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
  std::shared_ptr<TempFolder> copy;  // of a commit, which must last as long as the pool
};

PythonCompiler python_compiler(const StackPart& part, std::string_view settings_prefix,
                               std::string_view revision, const Options& options) {
  const fs::path checkout = require_checkout(part);
  const fs::path python = require_python("OpenPTXas and OpenCUDA need Python");
  const std::string name(part.name);
  fs::path files = checkout, compiled_modules = fs::absolute(cache_folder()) / "python";
  std::string version = commit_of(checkout);
  std::shared_ptr<TempFolder> copy;
  Hasher identity;
  if (!revision.empty()) {
    const Commit commit = find_commit(checkout, revision);
    copy = std::make_shared<TempFolder>();
    files = *copy / name;
    compiled_modules = *copy / "python";
    version = short_hash(commit.hash);
    export_commit(checkout, commit, files);
    identity.add(commit.hash);
  }
  const std::set<fs::path> parts = python_parts(files);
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
  const Command command{
      .arguments = {python, "-c", std::string(worker_script()), name, files, compiled_modules},
      .environment = options.assignments({"PYTHONHASHSEED=0"}),
      .folder = "/"};
  return {{.name = name,
           .version = version,
           .location = checkout,
           .is_of_stack = true,
           .identity = identity.hex(),
           .variables = options.variables(variables)},
          std::make_shared<WorkerPool>(name, command),
          copy};
}

}  // namespace

fs::path require_python(std::string_view use, const fs::path& usual) {
  const char* chosen = std::getenv("WORKBENCH_PYTHON");
  const char* name = chosen != nullptr ? chosen : usual.c_str();
  if (const auto python = find_program(name)) return *python;
  throw Error(name, fmt::format("not found, and {}", use),
              "install Python 3.11 or later, or point WORKBENCH_PYTHON at it");
}

Step openptxas_step(std::string_view revision, const Options& options) {
  const PythonCompiler compiler = python_compiler(openptxas_part, "OPENPTXAS_", revision, options);
  Step step = compiler.step;
  step.takes_ptx = step.makes_cubin = step.one_kernel_a_cubin = true;
  step.only_target = Arch{120};
  step.flags = options.flags;
  step.compile = [compiler, flags = join(step.flags, " ")](const Source& source, Arch /*arch*/,
                                                           double timeout_s) {
    return compiler.pool->ask({source.content, source.entry, flags}, timeout_s);
  };
  return step;
}

Step opencuda_step(std::string_view revision, const Options& options) {
  const PythonCompiler compiler = python_compiler(opencuda_part, "OPENCUDA_", revision, options);
  Step step = compiler.step;
  step.takes_cuda = true;
  step.compile = [compiler](const Source& source, Arch arch, double timeout_s) {
    const Scratch scratch(source);
    Product product = compiler.pool->ask({scratch.input(), scratch.output()}, timeout_s);
    // It writes sm_120 whatever the code needs.
    product.ptx = ptx::with_target(read_output(scratch.output()), arch);
    return product;
  };
  return step;
}

}  // namespace workbench::toolchain

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "base/cache.hpp"
#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "ptx/parse.hpp"
#include "ptx/print.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/dependencies.hpp"
#include "toolchain/scratch.hpp"

namespace workbench::toolchain {
namespace {

struct Clang {
  fs::path program, cuda_root;
  std::string version;
  std::vector<Arch> targets;
};

fs::path require_cuda_headers() {
  std::error_code ignored;
  for (const auto& root : cuda_roots())
    if (fs::exists(root / "include/cuda_runtime.h", ignored)) return root;
  throw Error("clang", "it needs CUDA's headers, and no installation has include/cuda_runtime.h",
              "install the CUDA toolkit, or point CUDA_HOME at it");
}

// One question gives its version and its GPUs.
std::string description_of(const fs::path& program) {
  const std::string key = file_fingerprint(program);
  if (const auto known = cache_get("clangs", key)) return std::string(text_of(*known));
  const ProcessResult answer = run_process(
      {.arguments = {program, "--target=nvptx64", "--print-supported-cpus"}, .timeout_s = 30});
  std::string description = answer.out + answer.err;
  if (!answer.ok() || !contains(description, "sm_"))
    throw Error(program.string(), "it names no NVIDIA GPU among its targets",
                "use a clang with the NVPTX back end, such as Debian's");
  cache_put("clangs", key, bytes_of(description));
  return description;
}

Clang describe(const fs::path& program) {
  Clang clang{program, require_cuda_headers()};
  const std::string description = description_of(program);
  for (const auto line : split_lines(description)) {
    constexpr std::string_view lead = "clang version ";
    if (const auto at = line.find(lead); at != std::string_view::npos)
      clang.version = split(line.substr(at + lead.size()), ' ').front();
    const auto words = split(trim(line), ' ');
    if (const auto target = try_parse_arch(words.empty() ? "" : words.front()))
      clang.targets.push_back(*target);
  }
  return clang;
}

// clang is often older than the GPU. PTX for an earlier one assembles for any that came later.
Arch nearest_target(const Clang& clang, Arch wanted) {
  Arch nearest;
  for (const Arch target : clang.targets) {
    if (target == wanted) return wanted;
    if (target.suffix == 0 && target.sm <= wanted.sm && target.sm > nearest.sm) nearest = target;
  }
  return nearest.sm != 0 ? nearest : wanted;
}

// clang's own CUDA headers ask for texture references and for files that later toolkits dropped,
// and for one of cuRAND's, which may not be installed. Empty files stand in where they are missing.
// The toolkit's C++ library declares variadic functions, which it never calls.
Words flags_for_newer_toolkits(const Clang& clang, const Scratch& scratch) {
  const fs::path fillers = scratch.folder() / "fillers";
  for (const char* name : {"texture_fetch_functions.h", "curand_mtgp32_kernel.h"})
    write_file(fillers / name, "");
  return {"-Wno-unknown-cuda-version",
          "-D__CLANG_CUDA_TEXTURE_INTRINSICS_H__",
          "-idirafter" + fillers.string(),
          "-isystem" + (clang.cuda_root / "include/cccl").string(),
          "-Xclang",
          "-fcuda-allow-variadic-functions"};
}

// With line information, clang writes labels that nothing refers to. `ptxas -O0` starts a block at
// each, and so makes other code.
std::string without_debug_labels(std::string_view text) {
  const auto is_debug_label = [](const ptx::Statement& statement) {
    const auto* label = std::get_if<ptx::Label>(&statement.content);
    if (label == nullptr) return false;
    std::string_view name = label->name;
    name.remove_prefix(name.starts_with("$L__") ? 4 : name.starts_with('L') ? 1 : name.size());
    return name.starts_with("tmp") || name.starts_with("func_begin") ||
           name.starts_with("func_end");
  };
  ptx::Module module = ptx::parse(text, "clang's output");
  for (ptx::Item& item : module.items)
    if (auto* function = std::get_if<ptx::Function>(&item.content))
      std::erase_if(function->body, is_debug_label);
  return print(module);
}

Product run_clang(const Clang& clang, const Options& options, const Source& source, Arch arch,
                  double timeout_s) {
  const Scratch scratch(source);
  Words words = {clang.program,
                 "-xcuda",
                 "--cuda-device-only",
                 "--cuda-path=" + clang.cuda_root.string(),
                 "--cuda-gpu-arch=" + nearest_target(clang, arch).name(),
                 "-std=c++17",
                 "-O3",
                 "-S"};
  // A keyword since clang 15. Only where it is used: as a macro it breaks some of libstdc++.
  if (contains(source.content, "__noinline__") && std::atoi(clang.version.c_str()) < 15)
    words.emplace_back("-D__noinline__=__attribute__((noinline))");
  if (!scratch.source_folder().empty()) words.push_back("-iquote" + scratch.source_folder());
  for (const Words& more :
       {flags_for_newer_toolkits(clang, scratch), scratch.include_flags(), options.flags})
    words.insert(words.end(), more.begin(), more.end());
  if (source.line_info != LineInfo::none) words.emplace_back("-gline-directives-only");
  if (source.line_info == LineInfo::calls) words.emplace_back("-gno-inline-line-tables");
  words.insert(words.end(),
               {"-MD", "-MF", scratch.dependency_file(), "-o", scratch.output(), scratch.input()});
  Product product = scratch.run(
      "clang", false,
      {.arguments = words, .environment = options.assignments(), .timeout_s = timeout_s});
  if (source.line_info != LineInfo::none && product.error.empty())
    product.ptx = without_debug_labels(product.ptx);
  return product;
}

// A clang that is built with shared libraries keeps most of itself in them.
std::string identity_of(const Clang& clang) {
  const fs::path program = fs::canonical(clang.program);
  std::vector<fs::path> parts = {program, clang.cuda_root / "include/cuda_runtime_api.h"};
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(program.parent_path() / "../lib", ignored)) {
    const std::string name = file.path().filename();
    if ((name.starts_with("libLLVM") || name.starts_with("libclang")) && contains(name, ".so"))
      parts.push_back(file.path());
  }
  std::ranges::sort(parts);
  std::string identity;
  for (const auto& part : parts) identity += file_fingerprint(part);
  return identity;
}

}  // namespace

fs::path require_clang() {
  for (const char* name : {"clang++", "clang"})
    if (const auto program = find_program(name)) return *program;
  throw Error("clang", "neither clang++ nor clang is on PATH",
              "run `apt install clang`, or give a clang's path as the toolchain");
}

Step clang_step(const fs::path& program, const Options& options) {
  const Clang clang = describe(program);
  constexpr auto variables =
      std::to_array<std::string_view>({"CCC_OVERRIDE_OPTIONS", "CPATH", "CPLUS_INCLUDE_PATH"});
  Words dry_run = {program,
                   "-###",
                   "-xcuda",
                   "--cuda-device-only",
                   "--cuda-path=" + clang.cuda_root.string(),
                   "-S",
                   "/dev/null"};
  dry_run.insert(dry_run.end(), options.flags.begin(), options.flags.end());
  return {.name = "clang",
          .version = clang.version,
          .location = program,
          .takes_cuda = true,
          .gives_lines = true,
          .identity = identity_of(clang),
          .flags = options.flags,
          .variables = options.variables(variables_named(variables)),
          .dry_run = ask_for_dry_run({dry_run, options.assignments()}, " \""),
          .compile = [=](const Source& source, Arch arch, double timeout_s) {
            return run_clang(clang, options, source, arch, timeout_s);
          }};
}

}  // namespace workbench::toolchain

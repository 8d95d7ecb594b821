#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "base/cache.hpp"
#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "ptx/text.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/dependencies.hpp"
#include "toolchain/gencode.hpp"
#include "toolchain/scratch.hpp"

namespace workbench::toolchain {
namespace {

// From "Cuda compilation tools, release 13.0, V13.0.88". A bare format string stands there too.
std::string scan_for_release(std::string_view bytes) {
  constexpr std::string_view banner = "Cuda compilation tools, release ";
  if (!bytes.starts_with("\177ELF")) return "";
  while (const void* found = memmem(bytes.data(), bytes.size(), banner.data(), banner.size())) {
    bytes.remove_prefix(static_cast<const char*>(found) - bytes.data() + banner.size());
    const auto line = bytes.substr(0, bytes.find_first_not_of("0123456789., V"));
    if (const auto mark = line.find('V'); mark != std::string_view::npos)
      return std::string(line.substr(mark + 1, line.find_first_of(", ", mark) - mark - 1));
  }
  return "";
}

// Any other program may depend on files that we know nothing of, so it gets no identity.
Step step_for_program(std::string name, const fs::path& program, const Words& flags) {
  Step step{.name = std::move(name), .location = program, .flags = flags};
  const auto release = nvidia_release(program);
  const std::string fingerprint = file_fingerprint(program);
  step.version = release.value_or("file " + fingerprint.substr(0, 8));
  if (release) step.identity = fingerprint;
  step.cuda_release = release.value_or("");
  step.gives_lines = release.has_value();
  return step;
}

// A small kernel spends a third of its time in ptxas on page faults. A heap that grows in huge
// pages has few.
Words quick_heap() {
  if (std::getenv("GLIBC_TUNABLES") != nullptr) return {};
  return {"GLIBC_TUNABLES=glibc.malloc.hugetlb=1:glibc.malloc.top_pad=16777216"};
}

Product assemble(Command command, const Source& source, Arch arch, double timeout_s) {
  const Scratch scratch(source);
  const std::string name = fs::path(command.arguments.front()).filename();
  command.arguments.insert(command.arguments.end(),
                           {"-arch=" + arch.name(), "-o", scratch.output(), scratch.input()});
  if (source.line_info != LineInfo::none) command.arguments.emplace_back("-lineinfo");
  command.timeout_s = timeout_s;
  return scratch.run(name, true, std::move(command));
}

// From ptxas's "Unsupported .version 9.0; current version is '8.4'".
std::optional<std::string_view> newest_version_in(std::string_view error) {
  constexpr std::string_view lead = "current version is '";
  const auto start = error.find(lead);
  if (start == std::string_view::npos) return std::nullopt;
  error.remove_prefix(start + lead.size());
  return error.substr(0, error.find('\''));
}

// nvcc itself only drives these.
std::string hash_nvcc_parts(const fs::path& nvcc) {
  const fs::path bin = fs::canonical(nvcc).parent_path();
  Hasher hash;
  for (const char* part :
       {"nvcc", "nvcc.profile", "ptxas", "../nvvm/bin/cicc", "../nvvm/libdevice"})
    hash.add(hash_tree(bin / part));
  return hash.add(hash_tree(bin / "gcc")).hex();
}

// What nvcc, cicc and gcc look up, as a debugger shows.
constexpr auto nvcc_variables = std::to_array<std::string_view>(
    {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN", "INCLUDES", "SYSTEM_INCLUDES",
     "CUDAFE_FLAGS", "NVVM_FLAGS", "LLVMC_FLAGS", "OCG_FLAGS", "PTXAS_FLAGS", "NVASM_FLAGS",
     "NV_NVVM_VERSION", "NVVMCCWIZ", "CPATH", "CPLUS_INCLUDE_PATH", "GCC_EXEC_PREFIX",
     "COMPILER_PATH"});

// Has the host's preprocessor list what it reads, which nvcc's own -MD would run a second time for.
// gcc must be told not to follow links, or a link that was pointed elsewhere would go unseen.
Words dependency_flags(const Step& step, const Scratch& scratch) {
  if (!step.dry_run.valid() || step.dry_run.get().programs.empty()) return {};
  const std::string host = fs::path(step.dry_run.get().programs.front()).filename();
  const std::string flags = "-MD,-MF," + scratch.dependency_file();
  if (contains(host, "clang")) return {"-Xcompiler", flags};
  if (contains(host, "gcc") || contains(host, "g++") || contains(host, "gnu-c"))
    return {"-Xcompiler", flags + ",-fno-canonical-system-headers"};
  return {};
}

Product run_nvcc(const Step& step, const Source& source, Arch arch, double timeout_s) {
  if (lacks_host_compiler(step))
    throw Error(step.location.string(), "it finds no C++ compiler for the host",
                "install g++, or use --toolchain nvrtc, which needs none");
  const Scratch scratch(source);
  const bool to_cubin = step.makes_cubin;
  const Words flags = flags_for_one_target(step.flags, arch, to_cubin);
  Words words = {step.location, to_cubin ? "-cubin" : "-ptx"};
  std::ranges::copy(dependency_flags(step, scratch), std::back_inserter(words));
  if (to_cubin) words.insert(words.end(), {"--keep", "--keep-dir", scratch.folder()});
  if (source.line_info != LineInfo::none) words.emplace_back("-lineinfo");
  if (!scratch.source_folder().empty())
    words.insert(words.end(), {"-Xcompiler", "-iquote," + scratch.source_folder()});
  words.insert(words.end(), scratch.include_flags().begin(), scratch.include_flags().end());
  words.insert(words.end(), flags.begin(), flags.end());
  words.insert(words.end(), {"-o", scratch.output(), scratch.input()});
  Product product = scratch.run("nvcc", to_cubin, {.arguments = words, .timeout_s = timeout_s});
  if (to_cubin) product.ptx = read_output(scratch.folder() / "kernel.ptx");
  // These are about its installation or its flags.
  product.could_not_run |=
      contains(product.error, "unsupported GNU version") || contains(product.error, "nvcc fatal");
  return product;
}

}  // namespace

std::optional<std::string> nvidia_release(const fs::path& file) {
  const std::string key = file_fingerprint(file);
  std::string release;
  if (const auto known = cache_get("releases", key)) {
    release = text_of(*known);
  } else {
    release = scan_for_release(text_of(MappedFile(file).bytes()));
    if (!release.empty()) cache_put("releases", key, bytes_of(release));
  }
  return release.empty() ? std::nullopt : std::optional(release);
}

Step ptxas_step(const fs::path& program, const Words& flags) {
  Step step = step_for_program(program.filename(), program, flags);
  step.takes_ptx = step.makes_cubin = true;
  Command command{.arguments = {program}};
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  if (!step.identity.empty()) command.environment = quick_heap();
  step.compile = [=](const Source& source, Arch arch, double timeout_s) {
    Product product = assemble(command, source, arch, timeout_s);
    // Generated PTX claims the newest version whatever it uses, which would shut out every older
    // ptxas. That ptxas still rejects what it does not know. PTX that a user wrote is left as it
    // is.
    const auto newest = newest_version_in(product.error);
    const bool is_generated =
        source.path.empty() || source.content.starts_with("//\n// Generated by");
    if (!newest || !is_generated) return product;
    Source older = source;
    older.content = ptx::with_version(source.content, *newest);
    return assemble(command, older, arch, timeout_s);
  };
  return step;
}

Step nvcc_step(const fs::path& program, const Words& flags, Until until) {
  Step step = step_for_program("nvcc", program, flags);
  if (!step.identity.empty()) step.identity = hash_nvcc_parts(program);
  step.takes_cuda = step.gives_lines = true;
  step.takes_ptx = step.makes_cubin = until == Until::cubin;
  step.variables = variables_named(nvcc_variables);
  if (!step.identity.empty()) {
    Words command = {program, "--dryrun", step.makes_cubin ? "-cubin" : "-ptx", "-x=cu",
                     "/dev/null"};
    std::ranges::copy(without_targets(flags), std::back_inserter(command));
    step.dry_run = ask_for_dry_run(command, "#$ ");
  }
  step.compile = [plain = step](const Source& source, Arch arch, double timeout_s) {
    return run_nvcc(plain, source, arch, timeout_s);
  };
  return step;
}

bool lacks_host_compiler(const Step& nvcc) {
  return nvcc.dry_run.valid() && contains(nvcc.dry_run.get().complaint, "host compiler");
}

}  // namespace workbench::toolchain

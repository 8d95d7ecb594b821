#include <fmt/core.h>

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
  hash.add(hash_tree(find_program("gcc").value_or("")));
  return hash.add(hash_environment("NVCC_")).hex();
}

Product run_nvcc(const fs::path& program, const Words& flags, Until until, const Source& source,
                 Arch arch, double timeout_s) {
  const Scratch scratch(source);
  const bool to_cubin = until == Until::cubin;
  Words words = {program, to_cubin ? "-cubin" : "-ptx", "-arch=" + arch.name()};
  if (to_cubin) words.insert(words.end(), {"--keep", "--keep-dir", scratch.folder()});
  if (source.line_info != LineInfo::none) words.emplace_back("-lineinfo");
  if (!scratch.source_folder().empty())
    words.insert(words.end(), {"-Xcompiler", "-iquote," + scratch.source_folder()});
  words.insert(words.end(), scratch.include_flags().begin(), scratch.include_flags().end());
  words.insert(words.end(), flags.begin(), flags.end());
  words.insert(words.end(), {"-o", scratch.output(), scratch.input()});
  Product product = scratch.run("nvcc", to_cubin, {.arguments = words, .timeout_s = timeout_s});
  if (to_cubin) product.ptx = read_output(scratch.folder() / "kernel.ptx");
  return product;
}

bool is_complete(const Product& product) {
  return product.error.empty() && !ptx::entries_of(product.ptx).empty();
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
    // ptxas. That ptxas still rejects what it does not know. A user's own PTX is left as it is.
    const auto newest = newest_version_in(product.error);
    if (!newest || !source.path.empty()) return product;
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
  step.compile = [=](const Source& source, Arch arch, double timeout_s) {
    return run_nvcc(program, flags, until, source, arch, timeout_s);
  };
  return step;
}

Step default_front_end() {
  const auto program = find_cuda_tool("nvcc");
  std::optional<Step> found_nvrtc;
  try {
    found_nvrtc = nvrtc_step({}, Until::ptx);
  } catch (const Error&) {
    return nvcc_step(require_cuda_tool("nvcc"), {}, Until::ptx);
  }
  if (!program) return *found_nvrtc;

  const Step nvrtc = *found_nvrtc, nvcc = nvcc_step(*program, {}, Until::ptx);
  Step step = nvcc;
  if (!step.identity.empty()) step.identity += nvrtc.identity;
  // NVRTC is ten times as quick, which suits the built-in kernels. But its code is not quite
  // nvcc's, and a user's file should be judged on the code that its own build would ship.
  step.compile = [=](const Source& source, Arch arch, double timeout_s) {
    if (source.path.empty()) {
      Product product = nvrtc.compile(source, arch, timeout_s);
      if (is_complete(product) || product.timed_out) return product;
    }
    return nvcc.compile(source, arch, timeout_s);
  };
  return step;
}

}  // namespace workbench::toolchain

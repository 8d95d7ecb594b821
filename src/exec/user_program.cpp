#include "exec/user_program.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "base/embedded.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

namespace workbench::exec {

std::span<const EmbeddedFile> runtime_files();

namespace {

// NAME=first:what it held.
std::string prepended(const char* name, const std::string& first) {
  const char* rest = std::getenv(name);
  const bool has_rest = rest != nullptr && *rest != 0;
  return fmt::format("{}={}{}{}", name, first, has_rest ? ":" : "", has_rest ? rest : "");
}

}  // namespace

std::string Target::name() const {
  return sources.empty() ? fs::path(words[0]).filename() : fs::path(sources[0]).stem();
}

Stage::Stage() {
  for (const auto& [name, content] : runtime_files()) write_file(folder_ / "lib" / name, content);
  fs::create_symlink("libcuda.so.1", folder_ / "lib" / "libcuda.so");
}

fs::path Stage::library(std::string_view name) const {
  fs::path path = folder_ / "lib" / name;
  if (!fs::exists(path))
    throw Error(name, "this workbench was built without it, for want of CUDA's headers",
                "build it with ./dev build, which fetches them");
  return path;
}

Command Stage::command_of(const Target& target, Arch arch, bool shares_runtime) const {
  Command command{.arguments = target.words};
  if (target.sources.empty()) return command;
  if (shares_runtime)
    fs::create_symlink(library(fmt::format("libcudart.so.{}", toolchain::nvcc_major())),
                       folder_ / "lib" / "libcudart.so");
  const fs::path program = folder_ / "bin" / target.name();
  make_folder(program.parent_path());
  toolchain::build_program({target.sources, target.compiler_flags, arch,
                            library("libcuda.so.1").parent_path(), shares_runtime},
                           program, target.build_timeout_s);
  command.arguments.insert(command.arguments.begin(), program);
  return command;
}

// Preloading wins over a program's own RPATH, and the search path serves dlopen.
Command Stage::on_emulator(const Target& target, Arch arch) const {
  Command command = command_of(target, arch, true);
  std::vector<std::string> preloaded = {library("libcuda.so.1")};
  for (const char* name : {"libcudart.so.13", "libcudart.so.12"})
    if (fs::exists(folder_ / "lib" / name)) preloaded.push_back(library(name));
  command.environment = {prepended("LD_PRELOAD", join(preloaded, ":")),
                         prepended("LD_LIBRARY_PATH", folder_ / "lib"),
                         prepended("ASAN_OPTIONS", "verify_asan_link_order=0")};
  return command;
}

Command Stage::on_gpu(const Target& target, Arch arch) const {
  return command_of(target, arch, false);
}

}  // namespace workbench::exec

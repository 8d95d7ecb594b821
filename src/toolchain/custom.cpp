#include <fmt/core.h>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/dependencies.hpp"
#include "toolchain/scratch.hpp"

namespace workbench::toolchain {
namespace {

fs::path require_program(const CustomToolchain& definition) {
  const std::string& name = definition.command.front();
  if (const auto program = find_program_from(definition.folder, name)) return *program;
  throw Error(
      fmt::format("toolchain '{}'", definition.name),
      fmt::format("'{}' is not a program, on PATH or from {}", name, definition.folder.string()),
      "mend its command in workbench.toml");
}

std::string identity_of(const CustomToolchain& definition, const fs::path& program) {
  if (definition.files.empty()) return "";
  Hasher hash;
  hash.add(pack_words(definition.command)).add(hash_tree(program));
  std::error_code ignored;
  for (const auto& word : definition.command)
    if (fs::is_regular_file(definition.folder / word, ignored))
      hash.add(hash_tree(definition.folder / word));
  for (const auto& file : definition.files) {
    // A misspelt name would leave the real file out of the key, and old builds in use.
    if (!fs::exists(file, ignored))
      throw Error(file,
                  fmt::format("toolchain '{}' lists it, but it does not exist", definition.name),
                  "mend `files` in workbench.toml");
    hash.add(hash_tree(file));
  }
  return hash.hex();
}

Words fill_in(const Words& command, const Words& flags, const Scratch& scratch, Arch arch) {
  Words includes = scratch.include_flags();
  if (!scratch.source_folder().empty())
    includes.insert(includes.begin(), "-I" + scratch.source_folder());
  Words words;
  bool placed_flags = false;
  for (std::string word : command) {
    if (word == "{flags}") {
      words.insert(words.end(), flags.begin(), flags.end());
      placed_flags = true;
    } else if (word == "{includes}") {
      words.insert(words.end(), includes.begin(), includes.end());
    } else {
      replace_all(word, "{arch}", arch.name());
      replace_all(word, "{sm}", std::to_string(arch.sm));
      replace_all(word, "{input}", scratch.input());
      replace_all(word, "{output}", scratch.output());
      words.push_back(std::move(word));
    }
  }
  if (!placed_flags) words.insert(words.end(), flags.begin(), flags.end());
  return words;
}

}  // namespace

Step custom_step(const CustomToolchain& definition, Options options) {
  options.environment = options.variables(definition.environment);
  const fs::path program = require_program(definition);
  const std::string identity = identity_of(definition, program);
  // Any variable could shape its work, but for those that a shell changes as it goes.
  const std::string environment = hash_variables(variables_where([](std::string_view name) {
    return name != "_" && name != "PWD" && name != "OLDPWD" && name != "SHLVL";
  }));
  return {.name = definition.name,
          .version = identity.empty() ? "unknown" : "files " + identity.substr(0, 8),
          .location = program,
          .takes_cuda = definition.input == ".cu",
          .takes_ptx = definition.input == ".ptx",
          .takes_ending = definition.takes_other_kind() ? definition.input : "",
          .makes_cubin = definition.makes_cubin,
          .only_target = definition.arch,
          .identity = identity.empty() ? "" : identity + environment,
          .flags = options.flags,
          .variables = options.variables(),
          .compile = [=](const Source& source, Arch arch, double timeout_s) {
            const Scratch scratch(source);
            Words words = fill_in(definition.command, options.flags, scratch, arch);
            words.front() = program;
            return scratch.run(definition.name, definition.makes_cubin,
                               {.arguments = words,
                                .environment = options.assignments(),
                                .folder = definition.folder,
                                .timeout_s = timeout_s});
          }};
}

}  // namespace workbench::toolchain

#include "toolchain/forge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <map>
#include <set>

#include "base/cache.hpp"
#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "ptx/lexer.hpp"
#include "ptx/text.hpp"
#include "toolchain/config.hpp"
#include "toolchain/scratch.hpp"
#include "toolchain/stack.hpp"

namespace workbench::toolchain {
namespace {

constexpr std::string_view cache_kind = "forge";

// Each file's text, by its path from the main file's folder.
using Modules = std::map<fs::path, std::string>;

// `use std::gpu;` stands for std/gpu.fg, beside the file that says so.
std::vector<fs::path> modules_used_by(std::string_view text) {
  const auto is_path_letter = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '/';
  };
  std::vector<fs::path> modules;
  for (const auto line : split_lines(text))
    for (const auto statement : split(line.substr(0, line.find("//")), ';')) {
      if (!trim(statement).starts_with("use ")) continue;
      std::string name(trim(trim(statement).substr(4)));
      replace_all(name, "::", "/");
      if (!name.starts_with('/') && std::ranges::all_of(name, is_path_letter))
        modules.emplace_back(name + ".fg");
    }
  return modules;
}

// A module that is in none of the folders is left for Forge to report.
void gather_modules(Modules& modules, const fs::path& user, const std::vector<fs::path>& folders) {
  std::error_code ignored;
  for (const auto& used : modules_used_by(modules.at(user))) {
    const fs::path name = user.parent_path() / used;
    for (const auto& folder : folders)
      if (!modules.contains(name) && fs::is_regular_file(folder / name, ignored)) {
        modules[name] = read_text(folder / name);
        gather_modules(modules, name, folders);
      }
  }
}

Modules read_modules(const fs::path& file) {
  Modules modules = {{file.filename(), read_text(file)}};
  if (trim(modules.begin()->second).empty())
    throw Error(file.string(), "the file is empty", "give it a function marked #[kernel]");
  std::vector<fs::path> folders = {file.parent_path()};
  // Forge has no search path, so a file outside the checkout could not otherwise use std.
  if (const auto checkout = find_checkout(forge_part)) folders.push_back(*checkout / "demos");
  gather_modules(modules, file.filename(), folders);
  return modules;
}

// Behind a prefix, the path is one that only the container or WSL knows.
fs::path program_in(const Config& config) {
  const std::string& name = config.forge_program;
  if (name.empty()) {
    fs::path built = require_checkout(forge_part) / "_build/default/bin/main.exe";
    if (find_program(built.string())) return built;
    throw Error("forge", fmt::format("it is not built: there is no {}", built.string()),
                "build it as its README says, or set `program` under [forge] in workbench.toml");
  }
  if (!config.forge_prefix.empty()) return name;
  if (const auto program = find_program_from(config.folder, name)) return *program;
  throw Error(config.file.string(), fmt::format("Forge's program '{}' was not found", name),
              "mend `program` under [forge]");
}

void require_z3() {
  const char* chosen = std::getenv("FORGE_Z3");
  if (!find_program(chosen != nullptr ? chosen : "z3"))
    throw Error("z3",
                chosen != nullptr ? fmt::format("FORGE_Z3 is '{}', which is not a program", chosen)
                                  : "not on PATH, and Forge needs it for its proofs",
                "install Z3 as Forge's README says, and point FORGE_Z3 at it");
}

// Nothing where we cannot see the compiler, and so could not tell that it has changed.
std::optional<std::string> cache_key(const Modules& modules, const Config& config,
                                     const fs::path& program) {
  if (!find_program(program.string())) return std::nullopt;
  if (!config.forge_prefix.empty() && !config.forge_program.empty()) return std::nullopt;
  Hasher key;
  key.add(file_fingerprint(program)).add(pack_words(config.forge_prefix));
  for (const auto& [name, text] : modules) key.add(name.string()).add(text);
  return key.hex();
}

ForgeBuild run_forge(const fs::path& main, const Modules& modules, const Config& config,
                     const fs::path& program, double timeout_s) {
  const TempFolder folder;
  for (const auto& [name, text] : modules) write_file(folder.path() / name, text);
  Words words = config.forge_prefix;
  for (auto& word : words) replace_all(word, "{folder}", folder.path().string());
  if (!words.empty())
    words.front() = find_program_from(config.folder, words.front()).value_or(words.front());
  words.insert(words.end(), {program, "build", main});
  const ProcessResult process =
      run_process({.arguments = words, .folder = folder.path(), .timeout_s = timeout_s});
  // Without its solver, Forge ends with an exception that is no fault of the file's.
  if (config.forge_prefix.empty() && contains(process.err, "create_process")) require_z3();

  ForgeBuild build{.exit_code = process.exit_code,
                   .out = process.out,
                   .err = process.err,
                   .duration_ms = process.elapsed_s * 1000};
  const std::string ptx = read_output((folder.path() / main).replace_extension(".ptx"));
  if (!process.ok())
    build.error = failure_of("forge", process).error;
  else if (ptx::entries_of(ptx).empty())
    build.error = "forge wrote no kernel: is a function marked #[kernel]?";
  else
    build.ptx = ptx;
  return build;
}

}  // namespace

std::vector<std::string> stubbed_calls(std::string_view ptx) {
  constexpr std::string_view lead = "UNRESOLVED device fn ";
  std::set<std::string> notes;
  ptx::Lexer lexer(ptx);
  for (ptx::Token token; (token = lexer.next_or_comment()).kind != ptx::Token::Kind::end;)
    if (const auto at = token.text.find(lead); at != std::string_view::npos)
      notes.insert(fmt::format("Forge left out a call to {} in this file",
                               split(token.text.substr(at + lead.size()), ' ').front()));
  return {notes.begin(), notes.end()};
}

fs::path require_forge() { return program_in(load_config()); }

ForgeBuild compile_forge(const fs::path& file, double timeout_s) {
  const Config config = load_config();
  const fs::path program = program_in(config);
  const Modules modules = read_modules(file);
  const auto key = cache_key(modules, config, program);
  if (const auto stored = key ? cache_get(cache_kind, *key) : std::nullopt) {
    const Words fields = unpack_words(*stored);
    return {.ptx = fields.at(0),
            .out = fields.at(1),
            .err = fields.at(2),
            .duration_ms = parse_double(fields.at(3)).value_or(0),
            .cached = true};
  }
  ForgeBuild build = run_forge(file.filename(), modules, config, program, timeout_s);
  if (key && build.error.empty())
    cache_put(cache_kind, *key,
              pack_words({build.ptx, build.out, build.err, fmt::format("{}", build.duration_ms)}));
  return build;
}

}  // namespace workbench::toolchain

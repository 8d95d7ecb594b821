#include "toolchain/config.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/toml.hpp"

namespace workbench::toolchain {
namespace {

std::optional<fs::path> find_config() {
  if (const char* chosen = std::getenv("WORKBENCH_CONFIG")) return chosen;
  std::error_code ignored;
  for (fs::path folder = fs::current_path(ignored);; folder = folder.parent_path()) {
    if (fs::exists(folder / "workbench.toml", ignored)) return folder / "workbench.toml";
    if (folder == folder.parent_path()) return std::nullopt;
  }
}

// Braces around anything but a plain word are left to the program: it may be a shell or a script.
void check_placeholders(const Toml& value, std::string_view word, const Words& known) {
  for (auto open = word.find('{'); open != word.npos; open = word.find('{', open + 1)) {
    const auto close = word.find_first_not_of("abcdefghijklmnopqrstuvwxyz", open + 1);
    if (close == word.npos || word[close] != '}' || close == open + 1) continue;
    const std::string name(word.substr(open, close + 1 - open));
    if (std::ranges::find(known, name) == known.end())
      value.fail(fmt::format("unknown placeholder {}", name),
                 fmt::format("the placeholders are {}", join(known, ", ")));
    if ((name == "{flags}" || name == "{includes}") && word != name)
      value.fail(fmt::format("{} must be a word of its own", name), "it stands for several words");
  }
}

Words read_command(const Toml& value, const Words& placeholders) {
  Words words = value.kind == Toml::Kind::string ? split_words(value.string, value.place())
                                                 : value.as_strings();
  if (words.empty()) value.fail(fmt::format("'{}' is empty", value.key), "start it with a program");
  for (const auto& word : words) check_placeholders(value, word, placeholders);
  return words;
}

// Whether the key, which allows two values, has the unusual one.
bool chooses(const Toml& table, std::string_view key, std::string_view usual,
             std::string_view other) {
  const Toml* value = table.find(key);
  if (value == nullptr || value->as_string() == usual) return false;
  if (value->string != other)
    value->fail(fmt::format("'{}' cannot be '{}'", key, value->string),
                fmt::format(R"(write "{}" or "{}")", usual, other));
  return true;
}

std::string read_input(const Toml* value) {
  if (value == nullptr || value->as_string() == "ptx") return ".ptx";
  if (value->string == "cuda") return ".cu";
  const std::string ending = ending_of("name" + value->string);
  if (ending.size() < 2 || ending.size() != value->string.size() || ending == ".cubin" ||
      ending == ".toml")
    value->fail(fmt::format("'input' cannot be '{}'", value->string),
                R"(write "ptx", "cuda", or the ending of its source files, such as ".ll")");
  return ending == ".cuh" ? ".cu" : ending;
}

Variables read_environment(const Toml* table) {
  Variables environment;
  if (table == nullptr) return environment;
  for (const Toml& value : table->as_table()) {
    if (!is_variable_name(value.key))
      value.fail(fmt::format("'{}' cannot name a variable", value.key),
                 "use letters, digits and _");
    environment[value.key] = value.as_string();
  }
  return environment;
}

CustomToolchain read_toolchain(const Toml& table, const fs::path& folder) {
  table.allow_only({"command", "input", "output", "arch", "files", "env"});
  if (table.key.find_first_of(" +/") != std::string::npos)
    table.fail(fmt::format("'{}' cannot name a toolchain", table.key),
               "leave out spaces, '+' and '/'");
  constexpr std::string_view example =
      R"(write it like command = "my-assembler {input} -o {output}")";
  const Toml* command = table.find("command");
  if (command == nullptr) table.fail(fmt::format("'{}' has no command", table.key), example);

  CustomToolchain toolchain{.name = table.key,
                            .folder = folder,
                            .command = read_command(*command, {"{input}", "{output}", "{arch}",
                                                               "{sm}", "{flags}", "{includes}"}),
                            .input = read_input(table.find("input")),
                            .makes_cubin = !chooses(table, "output", "cubin", "ptx"),
                            .environment = read_environment(table.find("env"))};
  for (const char* needed : {"{input}", "{output}"})
    if (!contains(join(toolchain.command, " "), needed))
      command->fail(fmt::format("the command has no {}", needed), example);
  if (toolchain.input == ".ptx" && !toolchain.makes_cubin)
    table.fail("a toolchain cannot go from PTX to PTX",
               R"(set input = "cuda" or an ending such as ".ll", or output = "cubin")");
  if (const Toml* arch = table.find("arch"))
    toolchain.arch = parse_arch(arch->as_string(), arch->place());
  if (const Toml* files = table.find("files"))
    for (const auto& file : files->as_strings())
      toolchain.files.push_back(folder / expand_home(file));
  return toolchain;
}

}  // namespace

Config load_config() {
  const auto file = find_config();
  if (!file) return {};
  const Toml top = parse_toml(read_text(*file), file->string());
  top.allow_only({"stack_root", "toolchains", "forge"});

  const fs::path folder = fs::absolute(*file).parent_path();
  Config config{.file = *file, .folder = folder};
  if (const Toml* root = top.find("stack_root"))
    config.stack_root = folder / expand_home(root->as_string());
  if (const Toml* toolchains = top.find("toolchains"))
    for (const auto& table : toolchains->as_table())
      config.toolchains.push_back(read_toolchain(table, folder));
  if (const Toml* forge = top.find("forge")) {
    forge->allow_only({"prefix", "program"});
    if (const Toml* prefix = forge->find("prefix"))
      config.forge_prefix = read_command(*prefix, {"{folder}"});
    if (const Toml* program = forge->find("program")) config.forge_program = program->as_string();
  }
  return config;
}

std::optional<fs::path> find_program_from(const fs::path& folder, std::string_view name) {
  return contains(name, "/") ? find_program((folder / expand_home(name)).string())
                             : find_program(name);
}

std::string ending_of(const fs::path& file) {
  std::string ending = file.extension().string();
  std::ranges::transform(ending, ending.begin(),
                         [](unsigned char letter) { return std::tolower(letter); });
  return ending;
}

bool is_variable_name(std::string_view text) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  return !text.empty() && std::ranges::all_of(text, is_allowed);
}

std::optional<std::string> take_word(std::string_view& text, std::string_view place) {
  constexpr std::string_view spaces = " \t\n";
  std::size_t at = text.find_first_not_of(spaces);
  if (at == std::string_view::npos) return std::nullopt;
  std::string word;
  char quote = 0;
  for (; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote == 0 && contains(spaces, {&letter, 1})) break;
    if (quote != 0 && letter == quote)
      quote = 0;
    else if (quote == 0 && (letter == '"' || letter == '\''))
      quote = letter;
    else if (quote == 0 && letter == '\\' && at + 1 < text.size())
      word += text[++at];
    else
      word += letter;
  }
  if (quote != 0)
    throw Error(place, fmt::format("a quote is not closed in: {}", trim(text)),
                "close it, or write \\ before it");
  text.remove_prefix(at);
  return word;
}

Words split_words(std::string_view text, std::string_view place) {
  Words words;
  while (auto word = take_word(text, place)) words.push_back(std::move(*word));
  return words;
}

}  // namespace workbench::toolchain

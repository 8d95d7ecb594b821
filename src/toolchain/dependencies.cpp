#include "toolchain/dependencies.hpp"

#include <unistd.h>

#include <algorithm>
#include <iomanip>
#include <set>
#include <sstream>

#include "base/cuda_tools.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

namespace workbench::toolchain {
namespace {

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), R_OK) == 0;
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

void add_named_files(const Words& words, std::set<fs::path>& seen, Hasher& hash) {
  constexpr std::uintmax_t largest_options_file = 1 << 20;
  std::error_code ignored;
  for (const auto& path : possible_paths(words)) {
    if (!is_file(path) || !seen.insert(path).second) continue;
    hash.add(path.string()).add(file_fingerprint(path));
    if (fs::file_size(path, ignored) > largest_options_file) continue;
    const std::string text = read_text(path);
    if (text.find('\0') != std::string::npos) continue;
    Words inside;
    std::istringstream stream(text);
    for (std::string word; stream >> std::quoted(word);) inside.push_back(word);
    add_named_files(inside, seen, hash);
  }
}

}  // namespace

std::vector<fs::path> possible_paths(const Words& words) {
  std::vector<fs::path> paths;
  const auto add = [&](std::string_view part) {
    for (const std::string_view prefix :
         {"-I", "-isystem", "-iquote", "-idirafter", "-include", "@"})
      if (part.starts_with(prefix)) part.remove_prefix(prefix.size());
    if (!part.empty() && !part.starts_with('-')) paths.emplace_back(part);
  };
  for (const auto& word : words) {
    if (word.find_first_of(",=") != std::string::npos) add(word);
    for (const auto item : split(word, ','))
      for (const auto part : split(item, '=')) add(part);
  }
  return paths;
}

std::string hash_tree(const fs::path& path) {
  if (!is_folder(path)) return is_file(path) ? file_fingerprint(path) : "missing";
  std::set<fs::path> children;
  std::error_code ignored;
  for (const auto& child : fs::directory_iterator(path, ignored)) {
    const std::string name = child.path().filename();
    const bool may_loop = child.is_symlink(ignored) && child.is_directory(ignored);
    if (!name.starts_with('.') && name != "__pycache__" && !may_loop) children.insert(child.path());
  }
  Hasher hash;
  for (const auto& child : children) hash.add(child.filename().string()).add(hash_tree(child));
  return hash.hex();
}

std::string hash_named_files(const Words& words) {
  Hasher hash;
  std::set<fs::path> seen;
  add_named_files(words, seen, hash);
  return hash.hex();
}

Variables variables_where(const std::function<bool(std::string_view)>& wanted) {
  Variables found;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view setting = *entry, name = setting.substr(0, setting.find('='));
    if (name != setting && wanted(name)) found.emplace(name, setting.substr(name.size() + 1));
  }
  return found;
}

Variables variables_named(std::span<const std::string_view> names) {
  return variables_where(
      [&](std::string_view name) { return std::ranges::count(names, name) > 0; });
}

std::string hash_variables(const Variables& variables) {
  Hasher hash;
  for (const auto& [name, value] : variables) hash.add(name).add(value);
  return hash.hex();
}

}  // namespace workbench::toolchain

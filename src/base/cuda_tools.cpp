#include "base/cuda_tools.hpp"

#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>

#include <cctype>
#include <cstdlib>
#include <ctime>

#include "base/cache.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/process.hpp"

namespace workbench {
namespace {

using Roots = std::vector<fs::path>;

// Debian lets pip install into a folder of our own, but not into its Python.
constexpr std::string_view own_tools_folder = "~/.local/share/workbench";

void add_if_folder(Roots& roots, const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) roots.push_back(path);
}

void add_matching(Roots& roots, const std::string& pattern) {
  glob_t found = {};
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0)
    for (std::size_t i = 0; i < found.gl_pathc; ++i) add_if_folder(roots, found.gl_pathv[i]);
  globfree(&found);
}

std::string as_pattern(const fs::path& folder) {
  std::string pattern;
  for (const char letter : folder.string()) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

void add_wheels(Roots& roots, const std::string& prefix) {
  add_matching(roots, prefix + "/lib/python3*/*-packages/nvidia/cu*");
}

fs::path own_prefix() { return own_program().parent_path().parent_path(); }

// Where pip put the package that this binary came with, if it did. The second is for `--target`.
const Roots& own_site_folders() {
  static const Roots folders = [] {
    Roots found;
    for (const char* site : {"/lib*/python3*/*-packages", ""})
      add_matching(found, as_pattern(own_prefix()) + site + "/kernel_workbench-*.dist-info");
    for (fs::path& each : found) each = each.parent_path();
    return found;
  }();
  return folders;
}

Roots chosen_roots() {
  Roots roots;
  add_if_folder(roots, own_prefix() / ".tools/nvidia/cu13");
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"})
    if (const char* root = std::getenv(variable)) add_if_folder(roots, root);
  // PyTorch brings NVRTC without ptxas. That was not chosen, and may not fit a toolkit's ptxas.
  for (const fs::path& site : own_site_folders())
    if (find_program((site / "nvidia/cu13/bin/ptxas").string()))
      roots.push_back(site / "nvidia/cu13");
  return roots;
}

Roots usual_roots() {
  Roots roots;
  add_if_folder(roots, "/usr/local/cuda");
  for (const fs::path& site : own_site_folders())
    add_matching(roots, as_pattern(site) + "/nvidia/cu*");
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    if (const char* prefix = std::getenv(variable)) {
      add_if_folder(roots, prefix);
      add_wheels(roots, as_pattern(prefix));
    }
  add_matching(roots, expand_home(own_tools_folder) / "*/nvidia/cu*");
  for (const char* prefix : {"~/.local", "~/.pyenv/versions/*"})
    add_wheels(roots, expand_home(prefix));
  add_wheels(roots, "/usr/local");
  return roots;
}

std::optional<fs::path> find_in(const Roots& roots, std::string_view name) {
  for (const auto& root : roots)
    if (auto path = find_program((root / "bin" / name).string())) return path;
  return std::nullopt;
}

std::string variable_for(std::string_view name) {
  std::string variable = "WORKBENCH_";
  for (const char letter : name) variable += static_cast<char>(std::toupper(letter));
  return variable;
}

}  // namespace

std::optional<fs::path> find_cuda_tool(std::string_view name) {
  if (const char* chosen = std::getenv(variable_for(name).c_str())) return find_program(chosen);
  if (auto path = find_in(chosen_roots(), name)) return path;
  if (auto path = find_program(name)) return path;
  return find_in(usual_roots(), name);
}

fs::path require_cuda_tool(std::string_view name) {
  if (auto path = find_cuda_tool(name)) return *path;
  const std::string variable = variable_for(name);
  if (const char* chosen = std::getenv(variable.c_str()))
    throw Error(variable, fmt::format("'{}' is not a program", chosen),
                fmt::format("point it at {}, or unset it", name));
  throw Error(name, "not found in CUDA_HOME, CUDA_PATH, PATH, /usr/local/cuda or NVIDIA's wheels",
              how_to_get_cuda_tool(name));
}

std::vector<fs::path> cuda_roots() {
  Roots roots = chosen_roots();
  if (const auto ptxas = find_program("ptxas"))
    add_if_folder(roots, fs::canonical(*ptxas).parent_path().parent_path());
  for (auto& root : usual_roots()) roots.push_back(std::move(root));
  return roots;
}

std::string how_to_get_cuda_tool(std::string_view name) {
  return fmt::format(
      "if pip installed workbench, run `pip install 'kernel-workbench[cuda]'`. Otherwise install "
      "the CUDA toolkit, or run `pip install --target {0}/{1} nvidia-cuda-{1}`",
      own_tools_folder, name == "ptxas" ? "nvcc" : name);
}

std::optional<fs::path> own_python() {
  if (own_site_folders().empty()) return std::nullopt;
  // As in python3.12, which a user's own packages are for.
  const std::string name = own_site_folders().front().parent_path().filename();
  if (!name.starts_with("python3")) return std::nullopt;
  if (auto beside = find_program((own_prefix() / "bin" / name).string())) return beside;
  return find_program(name);
}

std::string file_fingerprint(const fs::path& path) {
  struct stat status = {};
  if (stat(path.c_str(), &status) != 0) return "missing";
  const std::string key = hash_hex(bytes_of(fmt::format(
      "{} {} {} {}.{} {}.{}", status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
      status.st_mtim.tv_nsec, status.st_ctim.tv_sec, status.st_ctim.tv_nsec)));
  constexpr off_t worth_remembering_bytes = 1 << 20;
  const bool is_large = status.st_size >= worth_remembering_bytes;
  if (is_large)
    if (const auto known = cache_get("fingerprints", key)) return std::string(text_of(*known));
  std::string hash = hash_hex(MappedFile(path).bytes());
  // A file that changed a moment ago could change again within one tick of its clock.
  if (is_large && std::time(nullptr) - status.st_ctim.tv_sec > 2)
    cache_put("fingerprints", key, bytes_of(hash));
  return hash;
}

}  // namespace workbench

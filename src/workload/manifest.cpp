#include "workload/manifest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/toml.hpp"

namespace workbench::workload {
namespace {

device::Dim3 read_shape(const Toml& value) {
  if (value.kind == Toml::Kind::string) return parse_dim3(value.string, value.place());
  if (value.kind != Toml::Kind::array)
    return parse_dim3(std::to_string(value.as_integer()), value.place());
  std::vector<std::string> sizes;
  for (const auto& size : value.children) sizes.push_back(std::to_string(size.as_integer()));
  return parse_dim3(join(sizes, ","), value.place());
}

u32 read_count(const Toml& value) {
  if (value.as_integer() < 0 || value.integer > INT32_MAX)
    value.fail(fmt::format("'{}' cannot be {}", value.key, value.integer), "give 0 or more");
  return static_cast<u32>(value.integer);
}

double read_tolerance(const Toml& value) {
  const double tolerance = value.as_number();
  if (!std::isfinite(tolerance) || tolerance < 0)
    value.fail(fmt::format("'{}' cannot be {}", value.key, tolerance), "give 0 or more");
  return tolerance;
}

bool names_file(const std::string& text, std::string_view extension) {
  return text.ends_with(extension) && !contains(text, "\n");
}

class ManifestReader {
 public:
  ManifestReader(std::string_view text, const fs::path& path, const EmbeddedText& embedded)
      : root_(parse_toml(text, path.string())), path_(path), embedded_(embedded) {}

  Manifest read() {
    root_.allow_only({"description", "source", "entry", "include", "defines", "grid", "block",
                      "shared", "args", "rtol", "atol", "unordered", "reference", "suites",
                      "aliases", "min_arch", "affects"});
    manifest_.name = path_.stem().string();
    manifest_.place = path_.string();
    read_labels();
    read_source();
    read_launch();
    read_rules();
    if (const Toml* reference = root_.find("reference")) read_reference(*reference);
    return std::move(manifest_);
  }

 private:
  fs::path beside(std::string_view name) const { return path_.parent_path() / expand_home(name); }

  bool exists(const fs::path& file) const {
    std::error_code ignored;
    return embedded_ ? embedded_(file).has_value() : fs::exists(file, ignored);
  }

  fs::path named_file(const Toml& value) const {
    fs::path file = beside(value.as_string());
    if (!exists(file))
      value.fail(fmt::format("there is no file '{}'", file.string()),
                 "paths start from the manifest's folder");
    return file;
  }

  void read_labels() {
    if (const Toml* value = root_.find("description")) manifest_.description = value->as_string();
    if (const Toml* value = root_.find("suites")) manifest_.suites = value->as_strings();
    if (const Toml* value = root_.find("aliases")) manifest_.aliases = value->as_strings();
    if (const Toml* value = root_.find("affects")) manifest_.affects = value->as_string();
    if (const Toml* value = root_.find("min_arch"))
      manifest_.min_sm = parse_arch(value->as_string(), value->place()).sm;
  }

  fs::path source_file() const {
    if (const Toml* value = root_.find("source")) return named_file(*value);
    for (const char* extension : {".ptx", ".cu", ".cubin"})
      if (auto file = fs::path(path_).replace_extension(extension); exists(file)) return file;
    throw Error(path_.string(), "it names no source, and none of its own name is beside it",
                "add a line such as source = \"kernel.ptx\"");
  }

  void read_source() {
    using toolchain::Source;
    const fs::path file = source_file();
    Source& source = manifest_.source;
    source = embedded_ ? Source{file.extension() == ".cu" ? Source::Kind::cuda : Source::Kind::ptx,
                                file.string(), std::string(*embedded_(file))}
                       : toolchain::read_source(file);
    if (const Toml* value = root_.find("entry")) manifest_.entry = value->as_string();
    if (const Toml* value = root_.find("defines")) source.defines = value->as_strings();
    if (const Toml* value = root_.find("include"))
      for (const auto& folder : value->as_array())
        source.include_folders.push_back(named_file(folder).string());
  }

  void read_launch() {
    if (const Toml* value = root_.find("grid")) manifest_.geometry.grid = read_shape(*value);
    if (const Toml* value = root_.find("block")) manifest_.geometry.block = read_shape(*value);
    if (const Toml* value = root_.find("shared"))
      manifest_.geometry.shared_bytes = read_count(*value);
    if (manifest_.geometry.block && !manifest_.geometry.grid) manifest_.geometry.grid.emplace();
    const Toml* specs = root_.find("args");
    if (specs == nullptr) return;
    manifest_.place = specs->place();
    auto& arguments = manifest_.arguments.emplace();
    for (const auto& spec : specs->as_array())
      arguments.push_back(parse_argument(spec.as_string(), spec.place(), path_.parent_path()));
  }

  const std::vector<Argument>& arguments_for(const Toml& user) const {
    if (!manifest_.arguments)
      user.fail(fmt::format("'{}' needs the kernel's arguments", user.key),
                "add a line such as args = [\"out:f32[256]\", \"in:f32[256]\"]");
    return *manifest_.arguments;
  }

  void read_rules() {
    if (const Toml* value = root_.find("rtol")) manifest_.rules.rtol = read_tolerance(*value);
    if (const Toml* value = root_.find("atol")) manifest_.rules.atol = read_tolerance(*value);
    const Toml* unordered = root_.find("unordered");
    if (unordered == nullptr) return;
    const auto& arguments = arguments_for(*unordered);
    for (const auto& item : unordered->as_array()) {
      const u32 index = read_count(item);
      if (index >= arguments.size() || !arguments[index].is_written())
        item.fail(fmt::format("argument {} is not an output", index), "arguments count from 0");
      manifest_.rules.unordered.push_back(index);
    }
  }

  void read_reference(const Toml& value) {
    std::vector<const Argument*> written;
    for (const auto& argument : arguments_for(value))
      if (argument.is_written()) written.push_back(&argument);
    if (written.empty())
      value.fail("there is a reference, but no output to check",
                 "mark one argument out: or inout:");

    if (value.kind == Toml::Kind::array) {
      read_arrays(value, value.children, written);
    } else if (names_file(value.as_string(), ".npy")) {
      read_arrays(value, {&value, 1}, written);
    } else if (names_file(value.string, ".lua")) {
      const fs::path file = named_file(value);
      manifest_.script = {embedded_ ? std::string(*embedded_(file)) : read_text(file),
                          file.string()};
    } else {
      // TOML drops a newline right after the opening quotes, so count back from the closing ones.
      const auto newlines = static_cast<int>(std::ranges::count(value.string, '\n'));
      manifest_.script = {value.string, value.file,
                          std::max(value.line, value.last_line - newlines)};
    }
  }

  void read_arrays(const Toml& value, std::span<const Toml> names,
                   const std::vector<const Argument*>& written) {
    if (names.size() != written.size())
      value.fail(fmt::format("{} for {}", count_of(names.size(), ".npy file"),
                             count_of(written.size(), "output")),
                 "list one file for each out: and inout: argument, in order");
    for (std::size_t i = 0; i < names.size(); ++i) {
      const Array& array = manifest_.expected.emplace_back(read_npy(named_file(names[i])));
      if (array.type != written[i]->type || array.count() != written[i]->count)
        names[i].fail(fmt::format("'{}' holds {}[{}], but the output is '{}'", names[i].string,
                                  name_of(array.type), array.count(), written[i]->spec),
                      "save it with the output's type and length");
    }
  }

  Toml root_;
  const fs::path& path_;
  const EmbeddedText& embedded_;
  Manifest manifest_;
};

std::string extension_of(const fs::path& file) {
  std::string extension = file.extension().string();
  for (char& letter : extension)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

bool is_manifest(const fs::path& file) { return extension_of(file) == ".toml"; }

// A manifest has no [tables]. Cargo.toml and pyproject.toml have nothing else.
bool holds_settings(const fs::path& file) {
  if (file.filename() == "workbench.toml") return true;
  // Beside a source of its name it is meant as a manifest, and its mistakes must be reported.
  for (const char* extension : {".ptx", ".cu", ".cubin"})
    if (fs::exists(fs::path(file).replace_extension(extension))) return false;
  const Toml root = parse_toml(read_text(file), file.string());
  return !root.children.empty() && std::ranges::all_of(root.children, [](const Toml& value) {
    const Toml& first =
        value.kind == Toml::Kind::array && !value.children.empty() ? value.children.front() : value;
    return first.kind == Toml::Kind::table;
  });
}

// Hidden files and folders belong to other programs.
std::vector<fs::path> kernel_files(const fs::path& folder) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string extension = extension_of(entry->path());
    if (entry->path().filename().string().starts_with('.'))
      entry.disable_recursion_pending();
    else if (extension == ".ptx" || extension == ".cu" || extension == ".cubin" ||
             (extension == ".toml" && !holds_settings(entry->path())))
      files.push_back(entry->path());
  }
  if (error)
    throw Error(folder.string(), "cannot list it: " + error.message(), "check its permissions");
  std::ranges::sort(files);
  return files;
}

}  // namespace

Manifest parse_manifest(std::string_view text, const fs::path& path, const EmbeddedText& embedded) {
  if (trim(text).empty())
    throw Error(path.string(), "the file is empty",
                "docs/manifests.md shows what a manifest holds");
  return ManifestReader(text, path, embedded).read();
}

Manifest read_kernel(const fs::path& path) {
  if (is_manifest(path)) return parse_manifest(read_text(path), path);
  return {.name = path.stem().string(), .place = "--arg", .source = toolchain::read_source(path)};
}

std::vector<Manifest> read_folder(const fs::path& folder) {
  const auto files = kernel_files(folder);
  std::vector<Manifest> manifests;
  std::vector<fs::path> named;
  for (const auto& file : files)
    if (is_manifest(file))
      named.push_back(fs::weakly_canonical(manifests.emplace_back(read_kernel(file)).source.path));
  for (const auto& file : files)
    if (!is_manifest(file) && std::ranges::count(named, fs::weakly_canonical(file)) == 0)
      manifests.push_back(read_kernel(file));
  if (manifests.empty())
    throw Error(folder.string(), "no kernel in this folder",
                "a suite is a folder of .toml, .ptx, .cu or .cubin files");
  return manifests;
}

}  // namespace workbench::workload

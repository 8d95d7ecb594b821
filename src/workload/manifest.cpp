#include "workload/manifest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"
#include "toolchain/config.hpp"
#include "workload/buffer_spec.hpp"
#include "workload/recording_toml.hpp"
#include "workload/workload_toml.hpp"

namespace workbench::workload {
namespace {

double read_tolerance(const Toml& value) {
  const double tolerance = value.as_number();
  if (!std::isfinite(tolerance) || tolerance < 0)
    value.fail(fmt::format("'{}' cannot be {}", value.key, tolerance), "give 0 or more");
  return tolerance;
}

bool names_file(const std::string& text, std::string_view extension) {
  return toolchain::ending_of(text) == extension && !contains(text, "\n");
}

class ManifestReader {
 public:
  ManifestReader(std::string_view text, const fs::path& path, const EmbeddedText& embedded)
      : root_(parse_toml(text, path.string())), path_(path), embedded_(embedded) {}

  Manifest read() {
    if (root_.find(capture_key) != nullptr) {
      manifest_ = read_captured_manifest(root_, path_);
      read_rules();
      return std::move(manifest_);
    }
    root_.allow_only(manifest_keys());
    manifest_.name = path_.stem().string();
    manifest_.place = path_.string();
    read_labels();
    // Before the source, which may seem to be missing because it stands below a table's header.
    read_call();
    manifest_.source = read_source(source_file());
    if (const Toml* baseline = root_.find("baseline"))
      if (const Toml* source = baseline->find("source"))
        manifest_.baseline_source = read_source(named_file(*source));
    read_rules();
    const Toml* reference = root_.find("reference");
    if (reference != nullptr) read_reference(*reference);
    resolve_workload(manifest_);
    if (manifest_.has_arguments() && (reference != nullptr || !manifest_.workload.buffers.empty()))
      check_buffers(given_cases(manifest_, 0).front(), reference);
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
    if (const Toml* value = root_.find("causes")) manifest_.causes = value->as_strings();
    if (const Toml* value = root_.find("affects")) manifest_.affects = value->as_string();
    if (const Toml* value = root_.find("min_arch")) {
      const Arch least = parse_arch(value->as_string(), value->place());
      manifest_.min_sm = least.sm;
      if (least.suffix == 'a') manifest_.only_arch = least;
    }
  }

  fs::path source_file() const {
    if (const Toml* value = root_.find("source")) return named_file(*value);
    const auto sibling = [&](const fs::path& ending) {
      return fs::path(path_).replace_extension(ending);
    };
    for (const char* ending : source_extensions)
      if (exists(sibling(ending))) return sibling(ending);
    for (const std::string& ending : toolchain::other_endings())
      if (exists(sibling(ending))) return sibling(ending);
    throw Error(path_.string(), "it names no source, and none of its own name is beside it",
                "add a line such as source = \"kernel.ptx\"");
  }

  toolchain::Source read_source(const fs::path& file) const {
    using toolchain::Source;
    Source source = embedded_
                        ? Source{file.extension() == ".cu" ? Source::Kind::cuda : Source::Kind::ptx,
                                 file.string(), std::string(*embedded_(file))}
                        : toolchain::read_source(file);
    if (const Toml* value = root_.find("defines")) source.defines = value->as_strings();
    if (const Toml* value = root_.find("include"))
      for (const auto& folder : value->as_array())
        source.include_folders.push_back(named_file(folder).string());
    return source;
  }

  void read_call() {
    auto& launches = (manifest_.workload = read_workload(root_, path_.parent_path())).launches;
    manifest_.entry = launches[0].entry;
    if (launches.size() == 1) launches[0].entry.clear();
    for (const char* key : {"args", "launch"})
      if (const Toml* value = root_.find(key)) manifest_.place = value->place();
    for (const char* key : {"unordered", "reference", "baseline"})
      if (const Toml* value = root_.find(key); value != nullptr && !manifest_.has_arguments())
        value->fail(fmt::format("'{}' needs the kernel's arguments", key),
                    "add a line such as args = [\"out:f32[256]\", \"in:f32[256]\"]");
  }

  void read_rules() {
    if (const Toml* value = root_.find("rtol")) manifest_.tolerance.rtol = read_tolerance(*value);
    if (const Toml* value = root_.find("atol")) manifest_.tolerance.atol = read_tolerance(*value);
    if (const Toml* value = root_.find("multiple_of")) {
      if (value->as_integer() < 1 || static_cast<u64>(value->integer) > largest_multiple)
        value->fail(fmt::format("'multiple_of' cannot be {}", value->integer),
                    fmt::format("give 1 to {}", largest_multiple));
      manifest_.multiple_of = static_cast<u64>(value->integer);
    }
  }

  void read_reference(const Toml& value) {
    if (value.kind == Toml::Kind::array || value.kind == Toml::Kind::table) {
      if (value.children.empty())
        value.fail("the reference lists no file", "give a .npy file for each output");
      for (const Toml& name : value.children)
        read_array(name, value.kind == Toml::Kind::table ? name.key : "");
    } else if (names_file(value.as_string(), ".npy")) {
      read_array(value, "");
    } else if (names_file(value.string, ".lua") || names_file(value.string, ".py")) {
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

  void read_array(const Toml& name, const std::string& buffer) {
    manifest_.expected.push_back(
        {buffer, {name.as_string(), name.place()}, read_elements(named_file(name))});
  }

  void check_buffers(const Case& first, const Toml* reference) const {
    for (const auto& [name, spec] : manifest_.workload.buffers)
      if (std::ranges::count(first.buffers, name, &Buffer::name) == 0)
        throw Error(spec.place, fmt::format("no launch uses the buffer {}", name),
                    "name it in args, or take it out");
    if (reference != nullptr && std::ranges::none_of(first.buffers, &Buffer::is_compared))
      reference->fail("there is a reference, but no output to check",
                      "mark one argument out: or inout:");
  }

  Toml root_;
  const fs::path& path_;
  const EmbeddedText& embedded_;
  Manifest manifest_;
};

}  // namespace

Manifest parse_manifest(std::string_view text, const fs::path& path, const EmbeddedText& embedded) {
  if (trim(text).empty())
    throw Error(path.string(), "the file is empty",
                "docs/manifests.md shows what a manifest holds");
  return ManifestReader(text, path, embedded).read();
}

}  // namespace workbench::workload

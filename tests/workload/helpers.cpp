#include "workload/helpers.hpp"

#include <map>

namespace workbench::workload {

Overrides overrides_of(const std::vector<std::string>& flags) {
  std::map<std::string, std::vector<std::string>> values;
  for (std::size_t at = 0; at < flags.size(); at += 2)
    values[flags[at]].push_back(flags.at(at + 1));
  const auto only = [&](const char* flag) { return join(values[flag], ""); };
  return {only("--entry"),          only("--grid"),
          only("--block"),          only("--shared"),
          only("--cluster"),        values["--arg"],
          values["--size"],         values["--buffer"],
          values["--baseline-arg"], parse_unsigned(only("--multiple-of"))};
}

Manifest manifest_of(const std::string& text, const std::string& name) {
  write_file(name + ".cu", "// never built");
  write_file(name + ".toml", text);
  return read_kernel(name + ".toml");
}

Case first_case(const std::vector<std::string>& flags, u64 seed) {
  Manifest manifest;
  apply_overrides(overrides_of(flags), {&manifest, 1});
  if (!manifest.has_arguments()) throw Error("--arg", "the arguments are not all given", "");
  return given_cases(manifest, seed).front();
}

}  // namespace workbench::workload

#include "toolchain/survey.hpp"

#include "base/error.hpp"
#include "toolchain/compilers.hpp"
#include "toolchain/config.hpp"
#include "toolchain/forge.hpp"
#include "toolchain/spec.hpp"
#include "toolchain/stack.hpp"

namespace workbench::toolchain {
namespace {

struct Installation {
  fs::path location;
  std::string version;
};

Finding look_for(std::string_view name, const std::function<Installation()>& find) {
  try {
    const Installation found = find();
    return {std::string(name), true, found.location, found.version};
  } catch (const Error& error) {
    const std::string problem =
        error.place == name ? error.cause : error.place + ": " + error.cause;
    return {.name = std::string(name), .problem = problem, .advice = error.hint};
  }
}

}  // namespace

std::vector<Finding> survey() {
  std::vector<Finding> findings;
  for (const auto& name : toolchain_names(load_config()))
    findings.push_back(look_for(name, [&] {
      const Step step = steps_of(name).front();
      if (name == "nvcc" && lacks_host_compiler(step))
        throw Error(name, "it finds no C++ compiler for the host",
                    "install g++; until then, .cu files go through NVRTC");
      return Installation{step.location, step.version};
    }));
  findings.push_back(look_for(forge_part.name, [] {
    const auto checkout = find_checkout(forge_part);
    return Installation{require_forge(), checkout ? commit_of(*checkout) : "unknown"};
  }));
  findings.push_back(look_for(vortex_part.name, [] {
    const fs::path checkout = require_checkout(vortex_part);
    return Installation{checkout, commit_of(checkout)};
  }));
  return findings;
}

}  // namespace workbench::toolchain

#include "base/version.hpp"

#include <fmt/core.h>

#include "base/terminal.hpp"
#include "cli/command.hpp"

namespace workbench::cli {

int version_command(CommandLine& line) {
  if (line.parse() == Format::json)
    print_json(Json::object({{"version", version()}}));
  else
    say("workbench {}\n", version());
  return exit_ok;
}

}  // namespace workbench::cli

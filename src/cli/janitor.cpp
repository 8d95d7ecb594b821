#include "base/janitor.hpp"

#include "cli/command.hpp"

namespace workbench::cli {

int janitor_command(CommandLine& /*line*/) {
  janitor::serve();
  return exit_ok;
}

}  // namespace workbench::cli

#include <fcntl.h>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/janitor.hpp"
#include "base/terminal.hpp"
#include "cli/command.hpp"
#include "cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace workbench;
  // A closed stream's number must not go to a file of ours. Writing to it still fails.
  for (int stream = 0; stream <= 2; ++stream)
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  try {
    janitor::enable();
    const int code = cli::dispatch({argv + 1, argv + argc});
    finish_output();
    return interrupted() ? cli::exit_interrupted : code;
  } catch (const cli::HelpShown&) {
    return cli::exit_ok;
  } catch (const Interrupted&) {
    std::fputs("interrupted\n", stderr);
    return cli::exit_interrupted;
  } catch (const std::bad_alloc&) {
    std::fputs("error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fflush(stdout);
    say(stderr, "error: {}\n", error.what());
  }
  return cli::exit_unchecked;
}

#include "cli/problems.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/terminal.hpp"
#include "base/unicode.hpp"
#include "cli/command.hpp"
#include "report/table.hpp"

namespace workbench::cli {

int report_problems(std::span<const Error> problems) {
  if (problems.empty()) return exit_ok;
  std::fflush(stdout);
  constexpr std::size_t most_listed = 20;
  for (const Error& problem : problems.first(std::min(problems.size(), most_listed)))
    say(stderr, "error: {}: {}\n", printable(problem.place), problem.cause);
  if (problems.size() > most_listed)
    say(stderr, "error: and {} more\n", problems.size() - most_listed);
  say(stderr, "  hint: the rest was read; {}\n", problems.back().hint);
  return exit_unchecked;
}

}  // namespace workbench::cli

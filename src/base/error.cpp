#include "base/error.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <system_error>

#include "base/terminal.hpp"

namespace workbench {

Error::Error(std::string_view where, std::string_view why, std::string_view next_step)
    : std::runtime_error(fmt::format("{}: {}\n  hint: {}", where, why, next_step)),
      place(where),
      cause(why),
      hint(next_step) {}

std::string errno_text() { return std::generic_category().message(errno); }

void warn(std::string_view message) { say(stderr, "warning: {}\n", message); }

}  // namespace workbench

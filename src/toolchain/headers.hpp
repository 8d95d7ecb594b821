#pragma once

#include <ctime>

#include "toolchain/step.hpp"

// Whether the headers that a compiler says it read are still the ones that it would read.
namespace workbench::toolchain {

// The prerequisites of the one rule that `-MD` writes. Nothing where the text is not such a rule.
std::optional<Words> parse_dependency_rule(std::string_view text);

// A hash of the headers, and of which files of the same names exist in the folders that the words
// of the command could name, since a new one may hide another. Nothing where a header is gone, or
// where the user's code asks what no list of files can answer, as `__has_include` does.
std::optional<std::string> stamp_of_headers(const Words& headers, const Source& source,
                                            const Words& command);

// By the clock that files are stamped with.
timespec file_time_now();
bool any_changed_since(const Words& files, timespec time);

// While one of these lives, the cache reads each set of headers once, however many builds it is
// asked for. A build that is stored still reads them anew.
class SteadyHeaders {
 public:
  SteadyHeaders();
  SteadyHeaders(const SteadyHeaders&) = delete;
  SteadyHeaders& operator=(const SteadyHeaders&) = delete;
  ~SteadyHeaders();

  // As stamp_of_headers, which is what it gives where none lives.
  static std::optional<std::string> stamp(const Words& headers, const Source& source,
                                          const Words& command);
};

}  // namespace workbench::toolchain

#pragma once

#include <algorithm>

#include "support/support.hpp"

namespace workbench::test {

using Words = std::vector<std::string>;

// `workbench run` on the emulator, with JSON on standard output.
inline Outcome run_emulated(Words words, int seed = 1) {
  words.insert(words.begin(), {"run", "--device", "emu", "--timeout", "300", "--format", "json",
                               "--seed", std::to_string(seed)});
  return run_workbench(words);
}

inline Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

// The flags that repeat a record's case.
inline Words launch_of(const Json& record) {
  Words words;
  for (const Json& word : record["launch"].items()) words.push_back(word.string());
  return words;
}

// The number after a flag such as --grid, or the product of X,Y,Z.
inline u64 count_after(std::string_view flag, const Json& record) {
  const Words words = launch_of(record);
  const auto found = std::ranges::find(words, flag);
  if (found == words.end()) return 0;
  u64 product = 1;
  for (const auto part : split(found[1], ',')) product *= parse_unsigned(part).value();
  return product;
}

inline testing::AssertionResult has_verdict(const Json& record, std::string_view verdict) {
  if (record["verdict"].string() == verdict) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << record["verdict"].string() << ", not " << verdict << ": " << record["reason"].string()
         << "\n  " << record["command"].dump_line() << "\n  " << join(launch_of(record), " ");
}

}  // namespace workbench::test

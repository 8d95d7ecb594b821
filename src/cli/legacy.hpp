#pragma once

#include <string>
#include <vector>

// forge-workbench's other ways of naming a command.
namespace workbench::cli {

// Turns --explore, --leaderboard, --history [K] and --kernel K --diff ptxas into commands.
void expand_legacy_alias(std::vector<std::string>& words);

// If the word is a command that only forge-workbench has, throws an Error that says what to use.
void reject_legacy_command(const std::string& word);

// The same, where `bisect` is given the flags that it had there.
void reject_legacy_bisect(const std::vector<std::string>& words);

}  // namespace workbench::cli

#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/json.hpp"

namespace workbench::cli {

inline constexpr int exit_ok = 0;
inline constexpr int exit_failed = 1;     // a kernel or a guard failed
inline constexpr int exit_unchecked = 2;  // wrong usage, bad input, or nothing could be checked
inline constexpr int exit_interrupted = 130;

enum class Format { table, json, csv };

// Thrown by `parse` once it has printed the help.
struct HelpShown {};

// These throw an Error that names the flag where the text is not of the target's kind.
void parse_value(const std::string& flag, const std::string& text, std::string& target);
void parse_value(const std::string& flag, const std::string& text, u32& target);
void parse_value(const std::string& flag, const std::string& text, u64& target);
void parse_value(const std::string& flag, const std::string& text, s64& target);
void parse_value(const std::string& flag, const std::string& text, double& target);
void parse_value(const std::string& flag, const std::string& text,
                 std::vector<std::string>& target);
template <typename T>
void parse_value(const std::string& flag, const std::string& text, std::optional<T>& target) {
  parse_value(flag, text, target.emplace());
}

// A subcommand's flags. The command declares them over its own variables, then calls `parse`.
class CommandLine {
 public:
  struct Option {
    std::string names, value_name, help;
    std::function<void(const std::string&)> store;
    bool repeats = false, is_required = false;
    std::vector<std::string> allowed;

    Option& required();
    Option& choices(std::vector<std::string> values);
  };

  CommandLine(std::string_view name, std::string_view summary, std::vector<std::string> words);

  void flag(std::string_view names, bool& target, std::string_view help);

  // `names` is "--kernel", "-o,--out", or a word without dashes for a positional argument.
  // A vector of strings takes the option any number of times.
  template <typename T>
  Option& option(std::string_view names, std::string_view value_name, T& target,
                 std::string_view help) {
    return add(names, value_name, help, std::is_same_v<T, std::vector<std::string>>,
               [flag_name = std::string(names), &target](const std::string& text) {
                 parse_value(flag_name, text, target);
               });
  }

  // Takes the words after the first --, which are then not parsed.
  void rest(std::vector<std::string>& target) { rest_ = &target; }

  // Shown at the end of --help.
  void examples(std::string_view text) { examples_ = text; }
  void allow_csv() { allows_csv_ = true; }

  // Fills the variables and returns the value of --format, which every command takes.
  Format parse();

  [[noreturn]] void fail(std::string_view cause) const;
  // The whole invocation, starting with "workbench".
  std::vector<std::string> invocation() const;

 private:
  Option& add(std::string_view names, std::string_view value_name, std::string_view help,
              bool repeats, std::function<void(const std::string&)> store);

  std::string name_, summary_, examples_;
  std::vector<std::string> words_;
  std::list<Option> options_;
  std::vector<std::string>* rest_ = nullptr;
  bool allows_csv_ = false;
};

void print_json(const Json& document);

}  // namespace workbench::cli

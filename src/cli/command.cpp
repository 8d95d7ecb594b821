#include "cli/command.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"

namespace workbench::cli {
namespace {

[[noreturn]] void reject(const std::string& flag, const std::string& text, std::string_view kind) {
  throw Error(flag, fmt::format("'{}' is not {}", text, kind), fmt::format("give {}", kind));
}

void declare(CLI::App& app, const CommandLine::Option& option) {
  if (option.value_name.empty()) {
    app.add_flag_callback(
        option.names, [&option] { option.store(""); }, option.help);
    return;
  }
  const auto store_all = [&option](const CLI::results_t& texts) {
    for (const auto& text : texts) {
      if (!option.allowed.empty() && std::ranges::count(option.allowed, text) == 0)
        reject(option.names, text, "one of " + join(option.allowed, ", "));
      option.store(text);
    }
    return true;
  };
  CLI::Option* declared = app.add_option(option.names, store_all, option.help);
  declared->type_name(option.allowed.empty() ? option.value_name : join(option.allowed, "|"));
  declared->required(option.is_required);
  declared->multi_option_policy(option.repeats ? CLI::MultiOptionPolicy::TakeAll
                                               : CLI::MultiOptionPolicy::TakeLast);
  if (option.repeats && !option.names.starts_with('-'))
    declared->expected(1, -1)->allow_extra_args();
}

}  // namespace

void parse_value(const std::string& /*flag*/, const std::string& text, std::string& target) {
  target = text;
}

void parse_value(const std::string& flag, const std::string& text, u32& target) {
  const auto value = parse_unsigned(text);
  if (!value || *value > UINT32_MAX) reject(flag, text, "a whole number from 0 to 4294967295");
  target = static_cast<u32>(*value);
}

void parse_value(const std::string& flag, const std::string& text, u64& target) {
  const auto value = parse_unsigned(text);
  if (!value) reject(flag, text, "a whole number, 0 or more");
  target = *value;
}

void parse_value(const std::string& flag, const std::string& text, s64& target) {
  const auto value = parse_signed(text);
  if (!value) reject(flag, text, "a whole number");
  target = *value;
}

void parse_value(const std::string& flag, const std::string& text, double& target) {
  const auto value = parse_double(text);
  if (!value || !std::isfinite(*value)) reject(flag, text, "a number");
  target = *value;
}

void parse_value(const std::string& /*flag*/, const std::string& text,
                 std::vector<std::string>& target) {
  target.push_back(text);
}

CommandLine::Option& CommandLine::Option::required() {
  is_required = true;
  return *this;
}

CommandLine::Option& CommandLine::Option::choices(std::vector<std::string> values) {
  allowed = std::move(values);
  return *this;
}

CommandLine::CommandLine(std::string_view name, std::string_view summary,
                         std::vector<std::string> words)
    : name_(fmt::format("workbench {}", name)), summary_(summary), words_(std::move(words)) {}

void CommandLine::flag(std::string_view names, bool& target, std::string_view help) {
  add(names, "", help, false, [&target](const std::string&) { target = true; });
}

CommandLine::Option& CommandLine::add(std::string_view names, std::string_view value_name,
                                      std::string_view help, bool repeats,
                                      std::function<void(const std::string&)> store) {
  return options_.emplace_back(Option{std::string(names), std::string(value_name),
                                      std::string(help), std::move(store), repeats});
}

Format CommandLine::parse() {
  std::string format = "table";
  auto& formats = option("--format", "FORMAT", format, "Default: table").choices({"table", "json"});
  if (allows_csv_) formats.allowed.emplace_back("csv");

  CLI::App app(summary_, name_);
  app.footer(examples_);
  app.allow_extras();
  app.get_formatter()->column_width(34);
  for (const auto& option : options_) declare(app, option);
  const auto end = rest_ != nullptr ? std::ranges::find(words_, "--") : words_.end();
  if (end != words_.end()) rest_->assign(end + 1, words_.end());
  try {
    app.parse(std::vector<std::string>(std::reverse_iterator(end), words_.rend()));
  } catch (const CLI::CallForHelp&) {
    say("{}", app.help());
    finish_output();
    throw HelpShown{};
  } catch (const CLI::ParseError& error) {
    fail(error.what());
  }
  auto extras = app.remaining();
  std::erase(extras, "--");
  if (!extras.empty()) {
    std::vector<std::string> names;
    for (const auto& option : options_)
      for (const auto name : split(option.names, ',')) names.emplace_back(name);
    throw Error(name_, fmt::format("unexpected argument '{}'", extras[0]),
                fmt::format("{}see `{} --help`", did_you_mean(extras[0], names), name_));
  }
  return format == "json" ? Format::json : format == "csv" ? Format::csv : Format::table;
}

void CommandLine::fail(std::string_view cause) const {
  throw Error(name_, cause, fmt::format("see `{} --help`", name_));
}

std::vector<std::string> CommandLine::invocation() const {
  std::vector<std::string> words;
  for (const auto word : split(name_, ' ')) words.emplace_back(word);
  words.insert(words.end(), words_.begin(), words_.end());
  return words;
}

void print_json(const Json& document) { say("{}\n", document.dump()); }

}  // namespace workbench::cli

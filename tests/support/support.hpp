#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "base/json.hpp"
#include "base/process.hpp"
#include "base/text.hpp"

namespace workbench::test {

fs::path source_path(std::string_view relative);  // in the checkout
fs::path build_path(std::string_view relative);
fs::path shared_path(std::string_view relative);  // in ../shared, which may be missing

// Each test runs in an empty folder of its own, with the stack hidden and the cache in build/.
// So relative paths are scratch files, and `results` is the test's own.

struct Outcome : ProcessResult {
  Json json() const;  // standard output, parsed
  std::string all() const { return out + err; }
};

// Runs the real binary. `environment` holds NAME=value.
Outcome run_workbench(std::vector<std::string> arguments,
                      std::vector<std::string> environment = {});

// Runs one of NVIDIA's programs, such as {"ptxas", "-arch=sm_90", ...}. Throws if it fails.
std::string run_cuda_tool(std::vector<std::string> arguments);

// Writes a file that can be executed.
void write_program(const fs::path& path, std::string_view text);

// Sets a variable for the rest of the scope.
class Variable {
 public:
  Variable(const char* name, const std::string& value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value.c_str(), 1);
  }
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

// The message of the Error that `body` throws, or "no error".
std::string error_of(const std::function<void()>& body);

testing::AssertionResult has_text(std::string_view text, std::string_view part);

}  // namespace workbench::test

#define EXPECT_CONTAINS(text, part) EXPECT_TRUE(workbench::test::has_text(text, part))

#define SKIP_WITHOUT_SHARED(relative)                                   \
  if (!std::filesystem::exists(workbench::test::shared_path(relative))) \
  GTEST_SKIP() << "needs ../shared/" << (relative)

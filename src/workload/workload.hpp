#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "workload/case.hpp"

// What to run, as the user wrote it. Its texts are parsed anew for each choice of the sizes.
namespace workbench::workload {

inline constexpr std::size_t most_given_cases = 256;

struct Text {
  std::string text;
  std::string place;  // file:line, or a flag
  fs::path folder;    // where the files that it names are
};

struct SizeValues {
  std::string name;
  std::vector<Text> values;  // numbers, or expressions in other sizes
};

struct NamedBuffer {
  std::string name;
  Text spec;
};

struct LaunchText {
  std::string entry;
  std::optional<Text> grid, block, shared_bytes;
  std::optional<std::vector<Text>> arguments;  // absent where they are inferred, or the candidate's
  std::string place;                           // of the arguments
  std::optional<Text> cluster;
};

// The content of a .npy file.
struct Elements {
  Type type = Type::u8;
  std::shared_ptr<const Bytes> bytes;
};
using LoadedFiles = std::map<std::string, Elements>;

struct Workload {
  std::vector<SizeValues> sizes;
  std::vector<NamedBuffer> buffers;
  std::vector<LaunchText> launches = {{}};    // never empty
  std::vector<LaunchText> baseline_launches;  // empty where they are the candidate's
  std::vector<Text> unordered;                // parameters' indices, or buffers' names
  std::vector<Text> single_arguments;         // NAME=SPEC or INDEX=SPEC

  // From a baseline's own manifest. In its launches, they hide the candidate's of the same name.
  std::vector<SizeValues> baseline_sizes;
  std::vector<NamedBuffer> baseline_buffers;

  LoadedFiles files;  // so that each is read once, whatever the number of cases
};

}  // namespace workbench::workload

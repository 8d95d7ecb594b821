#include <fmt/core.h>

#include "base/terminal.hpp"
#include "base/unicode.hpp"
#include "cli/replay_options.hpp"
#include "report/table.hpp"

namespace workbench::cli {
namespace {

void print_list(const artifact::RunFiles& stored, Format format) {
  const fs::path folder = stored.selection.folder;
  if (format == Format::json) {
    print_json(Json::object({{"folder", folder.string()}, {"files", stored.files}}));
    return;
  }
  say("{}/\n", (folder.has_filename() ? folder : folder.parent_path()).filename().string());
  for (const auto& file : stored.files) say("  {}\n", printable(file));
}

}  // namespace

int dump_command(CommandLine& line) {
  artifact::Selection selection;
  std::string file;
  bool latest = false, list = false;
  line.flag("--latest", latest, "The latest run. The default");
  line.option("--from", "FILE", file, "This file");
  line.flag("--list", list, "List the runs instead");
  add_selection(line, selection);
  const Format format = line.parse();
  if ((latest && list) || (!file.empty() && (latest || list)))
    line.fail("give only one of --latest, --from and --list");

  if (file.empty()) {
    const artifact::RunFiles stored = find_runs(selection);
    if (list) {
      print_list(stored, format);
      return exit_ok;
    }
    file = stored.path_of(stored.files.back());
  }
  if (format == Format::json) {
    print_json(parse_json(read_text(file), file));
  } else {
    const Bytes bytes = read_file(file);
    if (is_terminal())
      say("{}", text_of(bytes));
    else
      std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  }
  return exit_ok;
}

}  // namespace workbench::cli

#pragma once

#include <deque>
#include <map>
#include <mutex>

#include "verify/decide.hpp"
#include "verify/program.hpp"

namespace workbench::exec {

// The verdicts of one command: a record for each kernel of each program, and one for each call of
// the host's that failed. Any thread may use it.
class Ledger {
 public:
  enum class Line : std::size_t {};

  Line line_of_kernel(const std::string& process, const verify::Program& program);
  // For what is no kernel: a call, or the program itself.
  Line line_of(const std::string& process, const std::string& name);

  void count_launch(Line line);
  // A record keeps its first failure, or else the first decision that is no pass, and all notes.
  void add(Line line, const verify::Decision& decision);
  // For a launch whose error the program took. Unless another one runs, the kernel is skipped.
  void add_refusal(Line line, const std::string& reason);
  bool has_failed(Line line);

  std::vector<artifact::Record> records();

 private:
  struct Entry {
    std::string process;
    artifact::Record record;
    u64 launches = 0;
    bool is_decided = false;
    std::string refusal;
  };

  Entry& at(Line line) { return entries_[static_cast<std::size_t>(line)]; }
  Line find_or_add(const std::string& process, const std::string& key, artifact::Record record);

  std::mutex mutex_;
  std::deque<Entry> entries_;
  std::map<std::pair<std::string, std::string>, Line> lines_;
};

}  // namespace workbench::exec

#pragma once

#include <deque>
#include <map>

#include "artifact/read.hpp"

namespace workbench::report {

// The runs as the page's script reads them (see page/data.js). Each figure of a kernel is a column
// over all the runs with its repeats folded, which keeps a thousand runs to a few megabytes.
class PageData {
 public:
  void add(artifact::Artifact run);

  std::size_t size() const { return runs_.size(); }
  std::string json_text() const;

 private:
  class Column {
   public:
    // `value` is JSON. Runs that were passed over hold null.
    void put(std::size_t run, std::string_view value);
    std::string json_text() const;

   private:
    void append(std::string_view value, std::size_t count);
    std::string last_item() const;

    std::string items_, last_;
    std::size_t repeats_ = 0, size_ = 0;
  };

  struct Kernel {
    std::string display;
    Json extra;
    std::map<std::string_view, Column> columns;
    std::deque<std::pair<std::size_t, std::string>> reasons;          // each from that run on
    std::optional<std::pair<std::size_t, artifact::Record>> counted;  // its latest run with costs
  };

  void add_record(const artifact::Record& record, std::optional<double> time_change_percent);

  std::vector<Json> runs_;
  std::vector<std::string> setups_;
  std::map<std::string, Kernel> kernels_;
  std::map<std::string, artifact::Artifact> previous_;  // of each suite, or kernel that ran alone
};

}  // namespace workbench::report

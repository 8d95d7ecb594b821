#pragma once

#include "artifact/run_files.hpp"
#include "artifact/stress_log.hpp"

namespace workbench::report {

struct Page {
  std::string html;
  std::size_t runs = 0;
};

// One HTML file that needs nothing else: the files in page/, with the runs' figures as data.
Page make_page(const std::optional<artifact::RunFiles>& stored,
               const std::optional<artifact::StressLog>& stress);

}  // namespace workbench::report

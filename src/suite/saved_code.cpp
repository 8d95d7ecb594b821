#include "suite/saved_code.hpp"

#include <fmt/core.h>

#include "artifact/write.hpp"
#include "base/error.hpp"
#include "workload/catalog.hpp"

namespace workbench::suite {
namespace {

// A failed build may still have its PTX.
const verify::Module* module_of(const Job& job, std::size_t side) {
  const auto& program = side == 0 ? job.candidate : job.baseline;
  return program ? program->module.get() : job.compilations.at(side).module.get();
}

// The run's own sources stay.
void replace_file(const Job& job, const fs::path& path, ByteSpan content) {
  std::error_code ignored;
  for (const Compilation& side : job.compilations)
    if (side.source != nullptr && fs::equivalent(side.source->path, path, ignored)) return;
  if (!content.empty())
    write_file(path, content);
  else if (fs::exists(path, ignored))
    warn(path.string() + " is not from this run");
}

void save_build(const Job& job, const fs::path& folder) {
  for (const EmbeddedFile& file : workload::catalog_files_of(*job.manifest))
    if (const fs::path path = folder / fs::path(file.name).filename(); !fs::exists(path))
      write_file(path, file.text);
    else if (read_text(path) != file.text)
      warn(path.string() + " differs from the catalog's, and was left as it is");
  for (const std::size_t side : {0, 1}) {
    const std::string stem = side == 0 ? "candidate" : "baseline";
    const verify::Module* module = module_of(job, side);
    const bool has_cubin = (side == 0 ? job.candidate : job.baseline).has_value();
    replace_file(job, folder / (stem + ".ptx"),
                 module != nullptr ? bytes_of(module->build.ptx) : ByteSpan());
    replace_file(job, folder / (stem + ".cubin"),
                 has_cubin ? ByteSpan(module->build.cubin) : ByteSpan());
  }
}

}  // namespace

void save_code(const std::vector<Job>& jobs, const fs::path& folder, bool is_of_one_file) {
  const auto build_of = [](const Job& job) {
    return std::tuple(job.manifest, module_of(job, 0), module_of(job, 1), job.candidate.has_value(),
                      job.baseline.has_value());
  };
  std::vector<std::pair<const Job*, std::string>> builds;
  for (const Job& job : jobs)
    if (!builds.empty() && build_of(*builds.back().first) == build_of(job))
      builds.back().second = job.manifest->name;
    else
      builds.emplace_back(&job, job.record.kernel);
  if (is_of_one_file && builds.size() == 1) return save_build(jobs[0], folder);

  std::map<std::string, int> uses;
  for (const auto& [job, name] : builds) {
    const std::string label = artifact::file_label(name);
    const int use = ++uses[label];
    save_build(*job, folder / (use == 1 ? label : fmt::format("{}~{}", label, use)));
  }
}

}  // namespace workbench::suite

#include "artifact/run_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "artifact/shard_file.hpp"
#include "artifact/write.hpp"
#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"

namespace workbench::artifact {
namespace {

[[noreturn]] void fail_no_suite(const Selection& selection, const std::vector<std::string>& files) {
  constexpr std::size_t most_named = 12;
  std::set<std::string> labels;
  for (const auto& file : files) {
    const std::string_view label = label_of(file);
    labels.emplace(label.starts_with("suite_") ? label.substr(label.find('_') + 1) : label);
  }
  std::vector<std::string> names(labels.begin(), labels.end());
  const std::string nearest = did_you_mean(selection.suite, names);
  if (names.size() > most_named) {
    names.resize(most_named);
    names.emplace_back("...");
  }
  throw Error(selection.folder, fmt::format("no run of '{}'", selection.suite),
              fmt::format("{}it has runs of: {}", nearest, join(names, ", ")));
}

// Unknown for a damaged file. Whoever reads it next reports that.
std::optional<bool> holds_kernel(const RunFiles& stored, const std::string& file) {
  try {
    return !read_kernel(stored.path_of(file), stored.selection.kernel).entries.empty();
  } catch (const Error&) {
    return std::nullopt;
  }
}

// A kernel that vanished from the suite must not be answered for by an earlier run of another.
bool kernel_lives_in_others(const RunFiles& stored, const std::vector<std::string>& others) {
  if (stored.selection.kernel.empty() || others.empty()) return false;
  const std::string latest = std::ranges::max(stored.files);
  const auto may_hold = [&](const auto& file) { return holds_kernel(stored, file).value_or(true); };
  const auto holds = [&](const auto& file) { return holds_kernel(stored, file).value_or(false); };
  const auto is_later_holder = [&](const auto& file) { return file > latest && may_hold(file); };
  if (may_hold(latest)) return false;
  return std::ranges::any_of(others, is_later_holder) ||
         (std::ranges::any_of(others, may_hold) && std::ranges::none_of(stored.files, holds));
}

bool mentions(const std::string& text, const std::string& part) {
  return strcasestr(text.c_str(), part.c_str()) != nullptr;
}

bool accepts(const RunFiles& stored, const Artifact& run) {
  const Filter& filter = stored.selection.filter;
  if (!stored.is_one_suite && !stored.selection.kernel.empty() && run.entries.empty()) return false;
  const auto any_record = [&](const std::string& wanted, const auto& matches) {
    return wanted.empty() ||
           std::ranges::any_of(run.entries, [&](const Entry& e) { return matches(e.record); });
  };
  return run.setup.producer.starts_with(filter.producer) &&
         fmt::format("{} ", run.setup.toolchain).starts_with(filter.toolchain) &&
         any_record(filter.arch, [&](const Record& r) { return r.arch == filter.arch; }) &&
         any_record(filter.device,
                    [&](const Record& r) {
                      return r.device == filter.device || mentions(run.setup.device, filter.device);
                    }) &&
         any_record(filter.source, [&](const Record& r) {
           return r.candidate && r.candidate->source_hash.starts_with(filter.source);
         });
}

// A run, or why its file could not be read.
struct Reading {
  std::optional<Artifact> run;
  std::string complaint;
};

// `pick` replaces the selection's kernel.
Artifact read_run(const RunFiles& stored, const std::string& file, const Pick& pick = {}) {
  return pick ? read_artifact(stored.path_of(file), pick)
              : read_kernel(stored.path_of(file), stored.selection.kernel);
}

Reading try_reading(const RunFiles& stored, const std::string& file, const Pick& pick = {}) {
  try {
    return {.run = read_run(stored, file, pick)};
  } catch (const Error& error) {
    return {.complaint = fmt::format("skipped {}: {}", error.place, error.cause)};
  }
}

void visit_before(const RunFiles& stored, std::size_t end, const Pick& pick,
                  const std::function<bool(Artifact&)>& visit) {
  for (std::size_t index = end; index-- > 0;) {
    const std::string& file = stored.files[index];
    Reading reading = index + 1 == stored.files.size() ? Reading{read_run(stored, file, pick)}
                                                       : try_reading(stored, file, pick);
    if (!reading.run)
      warn(reading.complaint);
    else if (accepts(stored, *reading.run) && !visit(*reading.run))
      return;
  }
}

// The runs of the same suite or kernel, oldest first. `run` is the last of the files.
std::vector<std::string> runs_like(const RunFiles& stored, const Artifact& run) {
  std::vector<std::string> files = stored.files;
  const std::string name = run.path.filename();
  std::erase_if(files, [&](const std::string& file) { return label_of(file) != label_of(name); });
  return files;
}

}  // namespace

Artifact read_kernel(const fs::path& path, const std::string& name) {
  if (name.empty()) return read_artifact(path);
  // A suite is skimmed, which shows only the stored names.
  const Pick pick = [&](std::string_view stored, std::optional<Bucket> /*bucket*/) {
    const std::string_view wanted = name;
    const auto colon = wanted.find(':');
    return stored == wanted || (colon != wanted.npos && (stored == wanted.substr(0, colon) ||
                                                         stored == wanted.substr(colon + 1)));
  };
  Artifact run = read_artifact(path, contains(path.filename().string(), "suite_") ? pick : Pick{});
  std::erase_if(run.entries, [&](const Entry& entry) { return !answers_to(entry.record, name); });
  return run;
}

RunFiles find_runs(const Selection& selection) {
  RunFiles stored = {.selection = selection};
  std::vector<std::string> others;
  for_each_json_file(selection.folder, [&](std::string_view file) {
    (label_of(file).empty() ? stored.strays : others).emplace_back(file);
  });
  if (others.empty()) others.swap(stored.strays);  // perhaps they were renamed
  if (others.empty() && !find_shards(selection.folder).empty())
    throw Error(selection.folder, "it holds only shards of a run",
                "`workbench merge` puts them together");
  if (others.empty()) throw Error(selection.folder, "it holds no runs", first_run_hint);

  if (!selection.suite.empty()) {
    stored.files = take_runs_of(others, selection.suite);
    if (stored.files.empty()) fail_no_suite(selection, others);
  } else if (!selection.all_runs) {
    stored.files = take_runs_of(others, "all");
    if (!stored.files.empty() && kernel_lives_in_others(stored, others))
      std::ranges::move(std::exchange(stored.files, {}), std::back_inserter(others));
  }
  stored.is_one_suite = !stored.files.empty();
  if (!stored.is_one_suite) stored.files.swap(others);
  stored.left_out = others.size();
  std::ranges::sort(stored.files);
  return stored;
}

void visit_newest_first(const RunFiles& stored, const std::function<bool(Artifact&)>& visit,
                        const Pick& pick) {
  visit_before(stored, stored.files.size(), pick, visit);
}

void visit_oldest_first(const RunFiles& stored, const std::function<void(Artifact&)>& visit) {
  Artifact newest = read_run(stored, stored.files.back());

  // Reading a whole file uses the cores by itself. Picking from one is too quick for that.
  const std::size_t batch_size = stored.selection.kernel.empty() ? 1 : 128;
  const std::size_t older = stored.files.size() - 1;
  for (std::size_t start = 0; start < older; start += batch_size) {
    std::vector<Reading> batch(std::min(batch_size, older - start));
    parallel_for(batch.size(),
                 [&](std::size_t i) { batch[i] = try_reading(stored, stored.files[start + i]); });
    for (Reading& reading : batch) {
      if (!reading.run)
        warn(reading.complaint);
      else if (accepts(stored, *reading.run))
        visit(*reading.run);
    }
  }
  if (accepts(stored, newest)) visit(newest);
}

Artifact latest_run(const RunFiles& stored) {
  std::optional<Artifact> latest;
  visit_newest_first(stored, [&](Artifact& run) {
    latest = std::move(run);
    return false;
  });
  if (!latest) fail_no_match(stored);
  return std::move(*latest);
}

Artifact latest_run(const Selection& selection) {
  // It is nearly always the suite's newest file, and finding that needs no list and no sort.
  const std::string ending = fmt::format(
      "_suite_{}{}", selection.suite.empty() ? "all" : suite_label(selection.suite), run_extension);
  std::string newest;
  RunFiles glance = {.selection = selection};
  for_each_json_file(selection.folder, [&](std::string_view file) {
    if (file.ends_with(ending)) {
      if (file > newest) newest = file;
    } else if (label_of(file).empty()) {
      glance.strays.emplace_back(file);
    }
  });
  if (!newest.empty() && !selection.all_runs) {
    Artifact run = read_kernel(glance.path_of(newest), selection.kernel);
    if (accepts(glance, run)) {
      warn_of_strays(glance);
      return run;
    }
  }
  const RunFiles stored = find_runs(selection);
  warn_of_strays(stored);
  return latest_run(stored);
}

std::optional<Artifact> previous_run(RunFiles stored, const Artifact& latest) {
  const std::string name = latest.path.filename();
  std::erase_if(stored.files, [&](const std::string& file) { return file > name; });
  if (stored.selection.kernel.empty())
    if (auto alike = runs_like(stored, latest); alike.size() > 1) stored.files = std::move(alike);

  std::optional<Artifact> previous;
  visit_before(stored, stored.files.size() - 1, {}, [&](Artifact& run) {
    previous = std::move(run);
    return false;
  });
  return previous;
}

void keep_latest(RunFiles& stored, std::size_t count) {
  std::vector<std::string> kept;
  visit_newest_first(stored, [&](const Artifact& run) {
    kept.push_back(run.path.filename());
    return kept.size() < count;
  });
  if (kept.empty()) fail_no_match(stored);
  stored.files.assign(kept.rbegin(), kept.rend());
}

void warn_of_strays(const RunFiles& stored) {
  const RunFiles whole = {.selection = {.folder = stored.selection.folder}};
  for (const auto& file : stored.strays)
    if (const Reading reading = try_reading(whole, file); !reading.run) warn(reading.complaint);
}

void fail_no_match(const RunFiles& stored) {
  const auto& [producer, toolchain, arch, device, source] = stored.selection.filter;
  if (!stored.selection.kernel.empty() && (producer + toolchain + arch + device + source).empty())
    throw Error(stored.selection.folder,
                fmt::format("kernel '{}' not found in any artifact", stored.selection.kernel),
                "`workbench explore` lists the kernels that have runs");
  throw Error(stored.selection.folder, "no run passes the filters",
              "`workbench history` shows what each run was made with");
}

}  // namespace workbench::artifact

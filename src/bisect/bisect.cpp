#include "bisect/bisect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "toolchain/commits.hpp"
#include "toolchain/ptxas_releases.hpp"
#include "toolchain/spec.hpp"
#include "toolchain/stack.hpp"

namespace workbench::bisect {
namespace {

using artifact::Record;

Bisection with_versions(const std::string& compiler, const std::string& from,
                        const std::string& to) {
  using namespace toolchain;
  Bisection bisection{.compiler = compiler, .is_of_commits = compiler != "ptxas"};
  if (!bisection.is_of_commits) {
    const ReleaseList list = ptxas_releases(from, to);
    for (const std::string& name : list.versions) bisection.versions.push_back({name});
    bisection.span = list.is_complete ? Span::neighbours : Span::nothing;
    return bisection;
  }
  const fs::path checkout =
      require_checkout(compiler == openptxas_part.name ? openptxas_part : opencuda_part);
  for (const Commit& commit : commits_between(checkout, from, to.empty() ? "HEAD" : to))
    bisection.versions.push_back({short_hash(commit.hash), commit.date, commit.subject});
  bisection.span = Span::untried;
  return bisection;
}

// The source or the call is at fault, so other releases would only be fetched in vain.
bool is_hopeless(const Record& record) {
  if (outcome_of(record) == Outcome::cannot_build) return record.finding->source.line != 0;
  return outcome_of(record) == Outcome::undecided &&
         record.finding->kind != artifact::Finding::Kind::unsupported;
}

class Bisector {
 public:
  Bisector(const std::vector<workload::Manifest>& manifests, const suite::Settings& settings,
           const std::string& from, const std::string& to)
      : manifests_(manifests),
        settings_(settings),
        outline_(toolchain::outline_of(settings.toolchain)),
        has_start_(!from.empty()) {
    show_ = std::exchange(settings_.on_progress, nullptr);
    settings_.rebuilds_captures = true;
    for (const workload::Manifest& manifest : manifests)
      if (manifest.source.kind == toolchain::Source::Kind::cubin && !manifest.recording)
        throw Error(manifest.source.name, "a cubin is the same whichever compiler is named",
                    "give the PTX or the source that it was built from");
    result_ = with_versions(outline_.name, from, to);
    result_.toolchain = settings.toolchain;
    if (result_.is_of_commits && manifests.size() > 1) refuse_several(manifests.size());
  }

  Bisection run() {
    const DeferInterrupts deferral;
    const std::vector<Record> newest = start();
    try {
      result_.is_of_commits ? search_commits() : scan_releases(newest);
    } catch (const Interrupted&) {
      result_.partial = true;
    }
    return std::move(result_);
  }

 private:
  [[noreturn]] void refuse_several(std::size_t count) const {
    throw Error(outline_.name, fmt::format("commits are searched for one kernel, not {}", count),
                "give one file or --kernel, and --entry if it holds several");
  }

  std::vector<Record> check(std::size_t place) {
    suite::Settings settings = settings_;
    settings.toolchain = outline_.at(result_.versions[place].name);
    suite::Result checked = suite::run_kernels(manifests_, settings);
    throw_if_interrupted();
    const std::lock_guard lock(mutex_);
    result_.had_trouble |= checked.had_bad_input;
    return std::move(checked.run.records);
  }

  // The newest version names the kernels, and settles the architecture for the others.
  std::vector<Record> start() {
    const std::size_t newest = result_.versions.size() - 1;
    std::vector<Record> records = check(newest);
    if (result_.is_of_commits && records.size() > 1) refuse_several(records.size());
    for (const Record& record : records)
      result_.histories.push_back({title_of(record), {{newest, record}}});
    const std::string arch = records.at(0).arch;
    if (std::ranges::all_of(records, [&](const Record& record) { return record.arch == arch; }))
      settings_.arch = parse_arch(arch);
    return records;
  }

  // Where the front end failed, one record stands for all the kernels of a file.
  void store(std::size_t place, const std::vector<Record>& records, const std::string& why_none) {
    const std::lock_guard lock(mutex_);
    for (History& history : result_.histories) {
      const Record& newest = history.records.rbegin()->second;
      auto own = std::ranges::find(records, history.kernel, artifact::title_of);
      if (own == records.end())
        own = std::ranges::find_if(records, [&](const Record& record) {
          return record.source == newest.source && (record.entry.empty() || records.size() == 1);
        });
      Record record = own != records.end() ? *own : Record{.arch = newest.arch};
      if (own == records.end()) {
        record_decision(verify::decide({verify::Kind::not_run, why_none}), record);
        result_.had_trouble = true;
      }
      history.records[place] = std::move(record);
    }
    if (show_)
      show_(fmt::format("tried {}  {}", count_of(result_.histories[0].records.size(), "version"),
                        outline_.at(result_.versions[place].name)));
  }

  void try_version(std::size_t place) {
    try {
      store(place, check(place), "this version made no such kernel");
    } catch (const Error& error) {
      store(place, {}, error.what());
    }
  }

  void search_commits() {
    while (const auto place =
               next_to_try(result_.histories[0].outcomes(), result_.versions.size(), has_start_))
      try_version(*place);
  }

  void scan_releases(const std::vector<Record>& newest) {
    const std::size_t count = result_.versions.size() - 1;
    if (!has_start_ && count > 0 && std::ranges::all_of(newest, is_hopeless))
      throw Error(newest[0].source,
                  fmt::format("ptxas {} gives {}: {}", result_.versions.back().name,
                              name_of(newest[0].verdict), newest[0].reason),
                  "mend that, or give --from 11 to try the older releases anyway");
    if (std::ranges::count(newest, "gpu", &Record::device) == 0)
      return parallel_for(count, [&](std::size_t place) { try_version(place); });
    for (std::size_t place = 0; place < count; ++place) try_version(place);
  }

  const std::vector<workload::Manifest>& manifests_;
  suite::Settings settings_;
  toolchain::Outline outline_;
  bool has_start_;
  std::function<void(std::string_view)> show_;
  std::mutex mutex_;
  Bisection result_;
};

}  // namespace

Bisection bisect_kernels(const std::vector<workload::Manifest>& manifests,
                         const suite::Settings& settings, const std::string& from,
                         const std::string& to) {
  return Bisector(manifests, settings, from, to).run();
}

suite::Conclusion conclude(const Bisection& bisection) {
  using suite::Standing;
  const auto& histories = bisection.histories;
  if (std::ranges::any_of(histories, &History::shows_a_bug)) return {Standing::failed};
  if (std::ranges::none_of(histories, [](const History& one) { return one.has(Outcome::good); }))
    return {Standing::unchecked, "nothing was checked"};
  if (bisection.had_trouble)
    return {Standing::unchecked, "a version could not be checked; its reason says why"};
  if (bisection.span == Span::nothing)
    return {Standing::unchecked, "the releases that are not here were not checked"};
  return {};
}

}  // namespace workbench::bisect

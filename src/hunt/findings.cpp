#include "hunt/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "hunt/search.hpp"
#include "ptx/parse.hpp"
#include "reduce/files.hpp"

namespace workbench::hunt {
namespace {

constexpr std::string_view kernel_file = "reduced.ptx";

std::string folder_for(const reduce::Cause& cause) {
  constexpr std::size_t longest = 80;
  std::string name = cause.kind;
  for (const std::string& operation : cause.operations) name += "-" + operation;
  std::ranges::replace(name, ' ', '_');
  return name.size() <= longest
             ? name
             : name.substr(0, longest) + "-" + hash_hex(bytes_of(name)).substr(0, 6);
}

// A finding that a smaller one has taken in. What the user put there stays.
void remove_stale(std::span<const Finding> before, std::span<const Finding> now,
                  const fs::path& folder) {
  std::error_code ignored;
  for (const Finding& old : before) {
    if (std::ranges::count(now, old.folder, &Finding::folder) > 0) continue;
    for (const char* ending : {".ptx", ".toml", ".md", ".1.npy"})
      fs::remove((folder / old.folder / kernel_file).replace_extension(ending), ignored);
    fs::remove(folder / old.folder, ignored);
  }
}

const Finding* find_same(std::span<const Finding> findings, const Finding& wanted) {
  const auto found = std::ranges::find(findings, wanted.program, &Finding::program);
  return found == findings.end() ? nullptr : &*found;
}

void take_over(Finding& finding, const Finding& filed) {
  const u64 hits = finding.hits;
  finding = filed;
  finding.hits = hits;
}

}  // namespace

std::vector<Finding> group_hits(std::span<const Hit> hits) {
  std::vector<const Hit*> ordered;
  for (const Hit& hit : hits) ordered.push_back(&hit);
  std::ranges::sort(ordered, {}, [](const Hit* hit) {
    return std::tuple(hit->cause.kind != "mismatch", hit->cause.operations.size(),
                      hit->instructions, hit->program);
  });
  std::vector<Finding> findings;
  std::vector<std::pair<const reduce::Cause*, std::size_t>> seen;  // each with its finding
  for (const Hit* hit : ordered) {
    const auto earlier =
        std::ranges::find_if(seen, [&](auto& one) { return one.first->explains(hit->cause); });
    const std::size_t own = earlier == seen.end() ? findings.size() : earlier->second;
    if (own == findings.size())
      findings.push_back({folder_for(hit->cause), hit->cause.text(),
                          reduce::find_known_bug(hit->cause).value_or(""), hit->program});
    ++findings[own].hits;
    if (earlier == seen.end() || earlier->first->operations != hit->cause.operations)
      seen.emplace_back(&hit->cause, own);
  }
  std::ranges::stable_sort(findings, std::greater(), &Finding::hits);
  return findings;
}

void file_findings(Journal& journal, const fs::path& folder, const variants::Rig& rig,
                   const suite::Settings& settings) {
  std::vector<Finding> findings = group_hits(journal.hits);
  std::vector<std::pair<Finding*, const Hit*>> fresh;
  std::vector<variants::Attempt> attempts;
  for (Finding& finding : findings) {
    const Hit& hit = *std::ranges::find(journal.hits, finding.program, &Hit::program);
    fresh.emplace_back(&finding, &hit);
    variants::Variant variant = journal.generator.program(hit.program);
    variant.ptx = std::make_shared<ptx::Module>(ptx::parse(hit.ptx, kernel_file));
    if (hit.cause.kind.starts_with("compiler")) variant = {variant.ptx, variant.entry};
    attempts.push_back({std::move(variant)});
  }

  const std::vector<variants::Trial> trials = rig.run(attempts);
  std::vector<reduce::Reducer> reducers;
  for (std::size_t at = 0; at < fresh.size(); ++at)
    reducers.emplace_back(attempts[at].variant, trials[at],
                          reduce::Reducer::Options{.timeout_s = rig.timeout_s});
  finish(reducers, rig);

  suite::Settings quiet = settings;
  quiet.on_progress = {};
  parallel_for(fresh.size(), [&](std::size_t at) {
    auto& [finding, hit] = fresh[at];
    if (settings.on_progress) settings.on_progress("writing " + finding->folder);
    const reduce::Filed filed = file_finding(reducers[at].best(), hit->cause,
                                             folder / finding->folder / kernel_file, quiet);
    finding->instructions = filed.instructions;
    finding->verdict = name_of(filed.record.verdict);
    finding->reason = filed.record.reason;
    finding->is_reproduced = filed.is_reproduced;
    finding->device = filed.record.device;
  });
  remove_stale(journal.findings, findings, folder);
  journal.findings = std::move(findings);
}

std::vector<fs::path> find_hunts(std::span<const std::string> paths) {
  std::vector<fs::path> found;
  std::error_code ignored;
  for (const std::string& path : paths)
    if (fs::exists(journal_in(path), ignored))
      found.emplace_back(path);
    else
      for (const auto& inner : fs::directory_iterator(path, ignored))
        if (fs::exists(journal_in(inner), ignored)) found.push_back(inner);
  return found;
}

Journal merge_hunts(std::span<const fs::path> shards, const fs::path& folder) {
  std::vector<Journal> parts;
  std::vector<ShardAt> places;
  for (const fs::path& shard : shards) {
    const Journal& part = parts.emplace_back(read_journal(shard));
    places.push_back({part.shard, shard.string()});
    std::string difference = part.difference_from(parts[0]);
    if (part.wanted_programs != parts[0].wanted_programs ||
        part.generator.left_out != parts[0].generator.left_out)
      difference += difference.empty() ? "it has other programs than " + places[0].place : "";
    if (!difference.empty())
      throw Error(shard.string(), difference, "merge only the shards of one hunt");
    if (!part.is_finished)
      throw Error(shard.string(), "this shard was cut off",
                  "run its command again, and it goes on");
  }
  require_each_shard_once(places);

  Journal whole = parts[0];
  whole.shard = {};
  for (const Journal& part : std::span(parts).subspan(1)) {
    whole.tally.add(part.tally);
    whole.seconds = std::max(whole.seconds, part.seconds);
    whole.hits.insert(whole.hits.end(), part.hits.begin(), part.hits.end());
  }
  std::ranges::sort(whole.hits, {}, &Hit::program);
  whole.started = whole.tally.programs;
  whole.findings = group_hits(whole.hits);
  if (fs::exists(journal_in(folder))) {
    const Journal before = read_journal(folder);
    if (!before.difference_from(whole).empty() || before.shard != whole.shard ||
        before.tally.programs > whole.tally.programs)
      throw Error(folder.string(), "it holds another hunt", "give -o another folder");
    remove_stale(before.findings, whole.findings, folder);
  }
  for (Finding& finding : whole.findings) {
    const auto owner = std::ranges::find_if(
        parts, [&](const Journal& part) { return part.shard.owns(finding.program); });
    const fs::path& shard = shards[owner - parts.begin()];
    const Finding* filed = find_same(owner->findings, finding);
    if (filed == nullptr || !fs::exists(shard / filed->folder / kernel_file))
      throw Error(shard.string(), "it lacks the finding " + finding.folder,
                  "run its command again, which writes that anew");
    take_over(finding, *filed);
    for (const auto& file : fs::directory_iterator(shard / filed->folder))
      if (file.is_regular_file())
        write_file(folder / filed->folder / file.path().filename(), read_file(file.path()));
  }
  save_journal(whole, folder);
  return whole;
}

}  // namespace workbench::hunt

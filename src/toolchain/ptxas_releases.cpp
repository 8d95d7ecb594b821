#include "toolchain/ptxas_releases.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "base/cache.hpp"
#include "base/error.hpp"
#include "base/terminal.hpp"
#include "base/text.hpp"
#include "toolchain/compilers.hpp"

namespace workbench::toolchain {
namespace {

using Release = std::vector<u64>;
using Releases = std::set<Release>;

constexpr std::size_t full_length = 3;
// CUDA 11 and 12 have a package each, and all later ones share one.
constexpr u64 oldest_major = 11, shared_major = 13;

u64 package_major(u64 major) { return std::min(major, shared_major); }

std::string package_of(u64 major) {
  return major < shared_major ? fmt::format("nvidia-cuda-nvcc-cu{}", major) : "nvidia-cuda-nvcc";
}

std::string name_of(const Release& release) {
  Words parts;
  for (const u64 number : release) parts.push_back(std::to_string(number));
  return join(parts, ".");
}

// A wheel that was packed again, as 13.5.79.post1, holds the same ptxas.
std::optional<Release> read_release(std::string_view text) {
  Release release;
  for (const auto part : split(text.substr(0, text.find(".post")), '.')) {
    const auto number = parse_unsigned(part);
    if (!number) return std::nullopt;
    release.push_back(*number);
  }
  if (release.empty() || release.size() > full_length) return std::nullopt;
  return release;
}

void add_release(Releases& releases, std::string_view text, u64 major) {
  if (const auto release = read_release(trim(text));
      release && release->size() == full_length && package_major(release->front()) == major)
    releases.insert(*release);
}

// The release, cut to the length of a version that it is to be compared with.
Release head_of(Release release, const Release& like) {
  release.resize(like.size());
  return release;
}

fs::path releases_folder() { return fs::absolute(cache_folder()) / "ptxas"; }
fs::path wheels_folder() { return releases_folder() / "wheels"; }
fs::path program_of(const Release& release) {
  return releases_folder() / name_of(release) / "ptxas";
}

// By the version in their names.
std::map<std::string, fs::path> wheels_in(const fs::path& folder) {
  std::map<std::string, fs::path> wheels;
  std::error_code ignored;
  for (const auto& file : fs::directory_iterator(folder, ignored)) {
    const std::string name = file.path().filename();
    const auto parts = split(name, '-');
    if (!name.starts_with("nvidia_cuda_nvcc") || !name.ends_with(".whl") || parts.size() < 2)
      continue;
    if (const auto release = read_release(parts[1])) wheels[name_of(*release)] = file.path();
  }
  return wheels;
}

Releases releases_on_disk(u64 major) {
  Releases found;
  std::error_code ignored;
  for (const auto& folder : fs::directory_iterator(releases_folder(), ignored))
    if (fs::exists(folder.path() / "ptxas", ignored))
      add_release(found, folder.path().filename().string(), major);
  for (const auto& [version, wheel] : wheels_in(wheels_folder()))
    add_release(found, version, major);
  return found;
}

ProcessResult run_python(Words words) {
  constexpr double slow_download_s = 1800;
  words.insert(words.begin(), require_python("a release of ptxas is fetched with its pip"));
  // Python would otherwise import from the current folder first.
  return run_process(
      {.arguments = words, .environment = {"PYTHONSAFEPATH=1"}, .timeout_s = slow_download_s});
}

// pip's own five tries take long to find that there is no network.
ProcessResult run_pip(Words words) {
  words.insert(words.begin(), {"-m", "pip", "--disable-pip-version-check", "--no-input"});
  if (std::getenv("PIP_RETRIES") == nullptr) words.emplace_back("--retries=1");
  return run_python(std::move(words));
}

std::string complaint_of(const ProcessResult& process) {
  const auto lines = split_lines(trim(process.err));
  if (lines.empty()) return process.ending();
  if (contains(process.err, "Retrying")) return "the package index cannot be reached";
  return std::string(lines.back());
}

std::string requirement_for(const Release& wanted) {
  return fmt::format("{}=={}.*", package_of(wanted.front()), name_of(wanted));
}

std::string offline_advice(const Release& wanted) {
  return fmt::format(
      "with no network here, run `pip download --no-deps '{}'` on another Linux machine, and put "
      "the wheel in {}",
      requirement_for(wanted), wheels_folder().string());
}

// What the index offers of one package.
struct Listing {
  Releases releases;
  bool is_fresh = false;
  std::string trouble;  // why it could not be asked
};

constexpr std::string_view cache_kind = "ptxas-releases";

// An entry is the time of asking, then the versions, with commas between.
Listing parse_listing(std::string_view entry, u64 major) {
  constexpr s64 day_s = 86'400;
  const auto parts = split(entry, ',');
  Listing listing{.is_fresh = std::time(nullptr) - parse_signed(parts.at(0)).value_or(0) < day_s};
  for (const auto part : parts) add_release(listing.releases, part, major);
  return listing;
}

Listing stored_listing(u64 major) {
  const auto entry = cache_get(cache_kind, package_of(major));
  return entry ? parse_listing(text_of(*entry), major) : Listing{};
}

Listing ask_index(u64 major) {
  constexpr std::string_view lead = "Available versions:";
  const ProcessResult answer = run_pip({"index", "versions", package_of(major)});
  for (const auto line : split_lines(answer.out)) {
    // With its index out of reach, pip still lists what its other sources have.
    if (!line.starts_with(lead) || contains(answer.err, "Retrying (Retry(total=0")) continue;
    const std::string entry = fmt::format("{},{}", std::time(nullptr), line.substr(lead.size()));
    cache_put(cache_kind, package_of(major), bytes_of(entry));
    return parse_listing(entry, major);
  }
  return {.trouble = "pip: " + complaint_of(answer)};
}

Listing fresh_listing(u64 major) {
  const Listing stored = stored_listing(major);
  return stored.is_fresh ? stored : ask_index(major);
}

std::optional<Release> newest_of(const Releases& releases, const Release& wanted) {
  std::optional<Release> newest;
  for (const Release& release : releases)
    if (head_of(release, wanted) == wanted) newest = release;
  return newest;
}

std::string names_of(const Releases& releases) {
  Words names;
  for (const Release& release : releases) names.push_back(name_of(release));
  return join(names, ", ");
}

// `wanted` is empty for the latest. Any other goes on meaning the same release while that is here.
Release resolve(const Release& wanted, const std::string& place) {
  const u64 major = wanted.empty() ? shared_major : package_major(wanted.front());
  Releases here = releases_on_disk(major);
  if (here.contains(wanted)) return wanted;
  if (const auto known = newest_of(stored_listing(major).releases, wanted);
      known && here.contains(*known) && !wanted.empty())
    return *known;

  Listing listing = fresh_listing(major);
  if (listing.trouble.empty() && !newest_of(listing.releases, wanted)) listing = ask_index(major);
  if (listing.trouble.empty()) {
    here.merge(listing.releases);
  } else if (wanted.size() == full_length) {
    return wanted;  // a pip that is too old to list can still download
  }
  const auto newest = newest_of(here, wanted);
  if (!newest && listing.trouble.empty())
    throw Error(place, "NVIDIA's wheels have no such release", "choose from " + names_of(here));
  if (!newest)
    throw Error(place, fmt::format("it cannot be fetched ({})", listing.trouble),
                offline_advice(wanted.empty() ? Release{shared_major} : wanted));
  if (!listing.trouble.empty())
    warn(fmt::format("{} is taken to be {}, the newest here ({})", place, name_of(*newest),
                     listing.trouble));
  return *newest;
}

// The program appears whole or not at all, so two processes may do this at once.
void unpack(const fs::path& wheel, const fs::path& program) {
  constexpr const char* script = R"(
import os, sys, tempfile, zipfile
wheel, program = zipfile.ZipFile(sys.argv[1]), sys.argv[2]
names = [name for name in wheel.namelist() if name.endswith("/bin/ptxas")]
content = wheel.read(names[0]) if names else sys.exit("it has no bin/ptxas")
with tempfile.TemporaryDirectory(dir=os.path.dirname(program)) as folder:
    with open(folder + "/ptxas", "wb") as draft:
        draft.write(content)
        draft.flush()
        os.fsync(draft.fileno())
    os.chmod(draft.name, 0o755)
    os.replace(draft.name, program)
)";
  make_folder(program.parent_path());
  const ProcessResult result = run_python({"-c", script, wheel, program});
  if (!result.ok())
    throw Error(wheel.string(), "cannot unpack it: " + complaint_of(result),
                "download the wheel for Linux again, and check that there is room in " +
                    releases_folder().string());
}

void fetch(const Release& release, const std::string& place) {
  const std::string version = name_of(release);
  if (const auto given = wheels_in(wheels_folder()); given.contains(version))
    return unpack(given.at(version), program_of(release));
  make_folder(releases_folder());
  say(stderr, "fetching ptxas {} from NVIDIA's wheel {}, into {}\n", version,
      package_of(release.front()), releases_folder().string());
  const TempFolder folder;
  const ProcessResult result = run_pip({"download", "--no-deps", "--only-binary=:all:", "--dest",
                                        folder.path(), requirement_for(release)});
  const auto wheels = wheels_in(folder.path());
  if (!result.ok() || !wheels.contains(version))
    throw Error(place, fmt::format("it cannot be fetched (pip: {})", complaint_of(result)),
                offline_advice(release));
  unpack(wheels.at(version), program_of(release));
}

// Empty for the latest.
Release parse_release(std::string_view text, std::string_view place) {
  if (text == "latest") return {};
  const auto release = read_release(text);
  if (!release)
    throw Error(place, fmt::format("'{}' is not a version of ptxas", text),
                "write it like 12.4, 12.4.131 or latest");
  if (release->front() < oldest_major)
    throw Error(place, fmt::format("NVIDIA's wheels begin with CUDA {}", oldest_major),
                "give the path of an older ptxas as the toolchain");
  return *release;
}

}  // namespace

fs::path require_ptxas_release(std::string_view wanted) {
  const std::string place = fmt::format("ptxas@{}", wanted);
  const Release release = resolve(parse_release(wanted, place), place);
  if (std::error_code ignored; !fs::exists(program_of(release), ignored)) fetch(release, place);
  if (!nvidia_release(program_of(release)))
    throw Error(program_of(release).string(), "this is not NVIDIA's ptxas",
                "delete it, and it is fetched again");
  return program_of(release);
}

ReleaseList ptxas_releases(std::string_view first, std::string_view last) {
  const Release low = first.empty() ? Release{} : parse_release(first, "--from"),
                high = last.empty() ? Release{} : parse_release(last, "--to");
  Releases all;
  std::string trouble;
  for (u64 major = low.empty() ? oldest_major : package_major(low[0]);
       major <= (high.empty() ? shared_major : package_major(high[0])); ++major) {
    Listing listing = fresh_listing(major);
    if (!listing.trouble.empty()) trouble = listing.trouble;
    all.merge(listing.releases);
    all.merge(releases_on_disk(major));
  }
  Words names;
  for (const Release& release : all)
    if (head_of(release, low) >= low && head_of(release, high) <= high)
      names.push_back(name_of(release));
  if (first == "latest" && !names.empty()) names = {names.back()};

  if (names.empty() && trouble.empty())
    throw Error("ptxas", "NVIDIA's wheels have no release in that range",
                "give the older version as --from, and the newer as --to");
  if (names.empty())
    throw Error("ptxas", fmt::format("its releases cannot be listed ({})", trouble),
                offline_advice(!low.empty()    ? low
                               : !high.empty() ? high
                                               : Release{shared_major}) +
                    "; likewise for each other release");
  if (!trouble.empty())
    warn(fmt::format("only the releases of ptxas that are already here are tried ({})", trouble));
  return {names, trouble.empty()};
}

}  // namespace workbench::toolchain

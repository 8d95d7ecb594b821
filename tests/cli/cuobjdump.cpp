#include "cuobjdump.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <atomic>
#include <map>

#include "base/cache.hpp"
#include "base/cuda_tools.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "support/support.hpp"

namespace workbench::test {
namespace {

constexpr auto npos = std::string_view::npos;

struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Bytes compress(std::string_view text) {
  Bytes packed(ZSTD_compressBound(text.size()));
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 3));
  return packed;
}

std::string decompress(ByteSpan packed) {
  std::string text(ZSTD_getFrameContentSize(packed.data(), packed.size()), '\0');
  ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size());
  return text;
}

// Each with the two blank lines that come before whatever follows it.
std::string nv_info_sections(const std::string& output) {
  std::string sections;
  for (std::size_t at = 0; (at = output.find("\n.nv.info", at)) != npos;) {
    const std::size_t end = output.find_first_not_of('\n', output.find("\n\n\n", ++at));
    sections += end == npos ? output.substr(at) + "\n\n" : output.substr(at, end - at);
    at = std::min(end, output.size()) - 1;
  }
  return sections;
}

std::string cached_cuobjdump(const std::string& flag, const fs::path& file) {
  const std::string version = file_fingerprint(require_cuda_tool("cuobjdump"));
  const std::string key = Hasher().add(version).add(flag).add(MappedFile(file).bytes()).hex();
  if (const auto packed = cache_get("cuobjdump", key)) return decompress(*packed);
  const ProcessResult result =
      run_process({.arguments = {require_cuda_tool("cuobjdump"), flag, file}, .timeout_s = 3600});
  if (!result.ok()) throw Refusal(result.err);
  std::string output = flag == "-elf" ? nv_info_sections(result.out) : result.out;
  cache_put("cuobjdump", key, compress(output));
  return output;
}

std::string inspect(const fs::path& file, std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"inspect", file});
  Outcome outcome = run_workbench(flags);
  if (!outcome.ok()) throw Error(file.string(), "inspect " + outcome.ending(), outcome.err);
  return std::move(outcome.out);
}

// Leaves out the headings of the fatbin entries, which we word differently.
std::string resource_lines(std::string_view output) {
  std::string lines;
  for (const std::string_view line : split_lines(output))
    if (line.starts_with(' ') || line == "Resource usage:") lines.append(line) += '\n';
  return lines;
}

// The text under each `== NAME ==`.
std::map<std::string_view, std::string_view> split_by_cubin(std::string_view output) {
  std::map<std::string_view, std::string_view> parts;
  while (output.starts_with("== ")) {
    const std::size_t name_end = output.find(" ==\n");
    const std::size_t end = output.find("\n== ", name_end + 4);
    parts[output.substr(3, name_end - 3)] = output.substr(0, end).substr(name_end + 4);
    output = end == npos ? "" : output.substr(end + 1);
  }
  return parts;
}

std::vector<fs::path> cubins_in(const fs::path& folder) {
  std::vector<fs::path> cubins;
  for (const auto& entry : fs::recursive_directory_iterator(folder))
    if (entry.path().extension() == ".cubin") cubins.push_back(entry.path());
  return cubins;
}

Parity compare_each(const std::vector<fs::path>& cubins,
                    const std::function<std::string(const fs::path&)>& difference) {
  std::vector<std::string> differences(cubins.size());
  std::atomic<std::size_t> refused = 0;
  parallel_for(cubins.size(), [&](std::size_t i) {
    try {
      differences[i] = difference(cubins[i]);
    } catch (const Refusal&) {
      ++refused;
    }
  });
  return {cubins.size() - refused, refused, std::move(differences)};
}

std::string resource_difference(const fs::path& file) {
  return first_difference(file.string(), resource_lines(inspect(file, {"--res-usage"})),
                          resource_lines(cached_cuobjdump("-res-usage", file)));
}

std::string cubin_difference(const fs::path& cubin) {
  return first_difference(cubin.string(), inspect(cubin, {"--nv-info"}), reference_nv_info(cubin)) +
         resource_difference(cubin);
}

// cuobjdump does the extracting, so that a cubin which we overlook counts as a difference.
Parity compare_container(const fs::path& file) {
  const TempFolder theirs, ours;
  run_process({.arguments = {require_cuda_tool("cuobjdump"), "-xelf", "all", fs::absolute(file)},
               .folder = theirs.path(),
               .timeout_s = 3600});
  inspect(file, {"--extract", ours.path()});
  const std::string output = inspect(file, {"--nv-info"});
  const auto parts = split_by_cubin(output);

  Parity parity = compare_each(cubins_in(theirs.path()), [&](const fs::path& cubin) {
    const std::string name = cubin.filename();
    if (!parts.contains(name) || read_file(cubin) != read_file(ours / name))
      return name + " is not extracted as cuobjdump extracts it";
    return first_difference(name, parts.at(name), reference_nv_info(cubin));
  });
  parity.differences.push_back(resource_difference(file));
  return parity;
}

}  // namespace

std::string first_difference(std::string_view place, std::string_view ours,
                             std::string_view theirs) {
  if (ours == theirs) return {};
  const std::size_t at = std::ranges::mismatch(ours, theirs).in1 - ours.begin();
  const std::size_t from = at - std::min<std::size_t>(at, 200);
  return fmt::format("{}\n--- ours\n{}\n--- cuobjdump\n{}", place, ours.substr(from, 400),
                     theirs.substr(from, 400));
}

std::string reference_nv_info(const fs::path& cubin) {
  const std::string sections = cached_cuobjdump("-elf", cubin);
  return sections.substr(0, sections.size() - 2);
}

Parity compare_with_cuobjdump(const fs::path& path) {
  Parity parity;
  if (fs::is_directory(path))
    parity = compare_each(cubins_in(path), cubin_difference);
  else if (path.extension() == ".cubin")
    parity = compare_each({path}, cubin_difference);
  else
    parity = compare_container(path);
  std::erase(parity.differences, "");
  return parity;
}

}  // namespace workbench::test

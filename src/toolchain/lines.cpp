#include "toolchain/lines.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cubin/debug_line.hpp"
#include "cubin/names.hpp"
#include "ptx/parse.hpp"
#include "toolchain/line_files.hpp"

namespace workbench::toolchain {
namespace {

constexpr u32 instruction_bytes = 16;
constexpr auto npos = std::string_view::npos;

// Each entry holds from its offset up to the next one's.
using Ranges = std::map<u32, std::optional<Line>>;

std::optional<Line> line_at(const Ranges& ranges, u32 offset) {
  const auto next = ranges.upper_bound(offset);
  return next == ranges.begin() ? std::nullopt : std::prev(next)->second;
}

// Takes the lines of `more` where `ranges` has none.
void fill_gaps(Ranges& ranges, const Ranges& more) {
  for (const auto& [offset, line] : more) ranges.emplace(offset, line_at(ranges, offset));
  for (auto& [offset, line] : ranges)
    if (!line) line = line_at(more, offset);
}

// The mangled name of an anonymous namespace holds a hash of the scratch folder's path.
const cubin::Kernel* same_kernel(const cubin::Cubin& cubin, std::string_view name) {
  if (const cubin::Kernel* kernel = kernel_with_symbol(cubin, name)) return kernel;
  for (const auto& kernel : cubin.kernels)
    if (cubin::demangle(kernel.name) == cubin::demangle(name)) return &kernel;
  return nullptr;
}

class LineFinder {
 public:
  LineFinder(const Source& source, const cubin::Kernel& checked)
      : source_(source), checked_(checked), files_(source) {}

  bool found_any() const { return !ranges_.empty(); }

  // Adds the lines that this build of the kernel has for instructions that have none yet.
  void add(const cubin::Cubin& cubin) {
    const cubin::Kernel* kernel = same_kernel(cubin, checked_.name);
    if (kernel == nullptr) return;
    add(source_ranges(read_debug_lines(cubin, *kernel, cubin::LinesOf::source)), *kernel);
    if (source_.kind == Source::Kind::ptx)
      add(ptx_ranges(read_debug_lines(cubin, *kernel, cubin::LinesOf::ptx)), *kernel);
  }

  LineTable table() const {
    LineTable table{.start = start_};
    for (const auto& [offset, line] : ranges_)
      table.rows.push_back({offset, line.value_or(Line{})});
    return table;
  }

 private:
  // Two builds surely do the same only up to the first instruction in which they differ.
  void add(Ranges more, const cubin::Kernel& built) {
    if (more.empty()) return;
    if (!std::ranges::equal(built.code, checked_.code)) {
      const auto same = std::ranges::mismatch(built.code, checked_.code).in1 - built.code.begin();
      const u32 end = static_cast<u32>(same) / instruction_bytes * instruction_bytes;
      more.erase(more.lower_bound(end), more.end());
      more[end] = std::nullopt;
    }
    fill_gaps(ranges_, more);
  }

  Ranges source_ranges(const cubin::DebugLines& debug) {
    Ranges ranges;
    std::vector<std::optional<Line>> lines;
    for (const auto& row : debug.rows) {
      std::optional<Line> line;
      if (row.file) {
        const auto& file = debug.files[*row.file];
        line = files_.line_in(fs::path(file.folder) / file.name, row.line, file.size);
      }
      if (!line && row.caller) line = lines[*row.caller];
      if (lines.empty() && !start_) start_ = line;
      ranges[row.offset] = lines.emplace_back(std::move(line));
    }
    return ranges;
  }

  Ranges ptx_ranges(const cubin::DebugLines& debug) {
    Ranges ranges;
    for (const auto& row : debug.rows)
      ranges[row.offset] = row.line == 0 ? std::nullopt : std::optional(files_.own_line(row.line));
    return ranges;
  }

  const Source& source_;
  const cubin::Kernel& checked_;
  LineFiles files_;
  Ranges ranges_;
  std::optional<Line> start_;
};

LineTable read_lines(const Toolchain& toolchain, const Source& source, Arch arch,
                     const Build& build, std::string_view entry, double timeout_s,
                     LinedCubins& cubins) {
  const cubin::Cubin& checked = *cubins.get(LineInfo::none, [&] { return build.cubin; });
  const cubin::Kernel* kernel = kernel_with_symbol(checked, entry);
  if (kernel == nullptr) return {};
  LineFinder finder(source, *kernel);
  finder.add(checked);
  if (finder.found_any() || source.kind == Source::Kind::cubin) return finder.table();

  const auto add_build = [&](LineInfo wanted) {
    const cubin::Cubin* again = cubins.get(wanted, [&] {
      Source lined = source;
      lined.line_info = wanted;
      return toolchain.build(lined, arch, timeout_s).cubin;
    });
    if (again != nullptr) finder.add(*again);
  };
  add_build(LineInfo::inlined);
  // clang does not say where code was inlined, so lines in its own headers lead nowhere.
  if (!build.stages.empty() && build.stages.front().name == "clang") add_build(LineInfo::calls);
  return finder.table();
}

bool is_in_name(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_' || letter == '$';
}

// A file's kernels fail one after another, so the latest file's answers are kept.
std::optional<Line> find_ptx_definition(const Source& source, std::string_view entry) {
  thread_local std::string parsed;
  thread_local std::map<std::string, u32, std::less<>> definitions;
  if (parsed != source.content) {
    const ptx::Module module = ptx::parse(source.content, source.name);
    parsed = source.content;
    definitions.clear();
    for (const ptx::Item& item : module.items)
      if (const auto* function = std::get_if<ptx::Function>(&item.content);
          function != nullptr && function->is_defined)
        definitions.emplace(function->name, item.line);
  }
  const auto found = definitions.find(entry);
  if (found == definitions.end()) return std::nullopt;
  return LineFiles(source).own_line(found->second);
}

// For compilers without line information: the line of the only `__global__ ... NAME(...) {`.
std::optional<Line> find_cuda_definition(const Source& source, std::string_view entry) {
  constexpr std::string_view keyword = "__global__";
  std::string name = cubin::short_name(entry);
  name.erase(std::min(name.find('<'), name.size()));
  name.erase(0, name.rfind(':') + 1);
  if (name.empty()) return std::nullopt;
  const std::string_view text = source.content;
  std::vector<std::size_t> found;
  for (auto at = text.find(keyword); at != npos; at = text.find(keyword, at + 1)) {
    const auto line_start = text.rfind('\n', at) + 1, end = text.find_first_of("{;", at);
    if (end == npos || text[end] != '{' || contains(text.substr(line_start, at - line_start), "//"))
      continue;
    const auto head = text.substr(0, end);
    for (auto word = head.find(name, at + 1); word != npos; word = head.find(name, word + 1)) {
      const auto rest = trim(head.substr(word + name.size()));
      if (!is_in_name(head[word - 1]) && rest.starts_with('(')) found.push_back(word);
    }
  }
  if (found.size() != 1) return std::nullopt;
  return LineFiles(source).own_line(
      static_cast<u32>(1 + std::ranges::count(text.substr(0, found.front()), '\n')));
}

struct Place {
  std::string_view before;  // ends with the file's name
  u32 line = 0;
};

// nvcc and NVRTC write "FILE(3): error", clang "FILE:3:14: error", ptxas "FILE, line 3; error".
std::optional<Place> place_of_error(std::string_view message) {
  constexpr std::pair<std::string_view, std::string_view> forms[] = {
      {"(", "): "}, {", line ", "; "}, {":", ":"}};
  for (const auto& [open, close] : forms)
    for (auto at = message.find(open); at != npos; at = message.find(open, at + 1)) {
      const auto rest = message.substr(at + open.size());
      const auto digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
      const auto number = parse_unsigned(rest.substr(0, digits));
      if (!number || !rest.substr(digits).starts_with(close)) continue;
      auto severity = rest.substr(digits + close.size());
      severity.remove_prefix(std::min(severity.find_first_not_of("0123456789: "), severity.size()));
      severity = severity.substr(0, severity.find(':'));
      if (contains(severity, "error") || contains(severity, "fatal"))
        return Place{message.substr(0, at), static_cast<u32>(*number)};
    }
  return std::nullopt;
}

}  // namespace

std::optional<Line> LineTable::at(u32 offset) const {
  const auto next = std::ranges::upper_bound(rows, offset, {}, &Row::offset);
  if (next == rows.begin() || std::prev(next)->line.number == 0) return std::nullopt;
  return std::prev(next)->line;
}

const cubin::Cubin* LinedCubins::get(LineInfo kind, const std::function<Bytes()>& make) {
  const std::lock_guard lock(mutex_);
  if (!made_.contains(kind)) {
    Parsed parsed{make()};
    if (!parsed.bytes.empty()) parsed.cubin = cubin::parse_cubin({"the cubin", parsed.bytes});
    made_.emplace(kind, std::move(parsed));
  }
  return made_[kind].bytes.empty() ? nullptr : &made_[kind].cubin;
}

LineTable find_lines(const Toolchain& toolchain, const Source& source, Arch arch,
                     const Build& build, std::string_view entry, double timeout_s,
                     LinedCubins& cubins) {
  LineTable table;
  try {
    if (build.ok()) table = read_lines(toolchain, source, arch, build, entry, timeout_s, cubins);
  } catch (const Error&) {
    table = {};  // a damaged line table must not cost the finding that it was to explain
  }
  if (table.start) return table;
  if (source.kind == Source::Kind::ptx) table.start = find_ptx_definition(source, entry);
  if (source.kind == Source::Kind::cuda) table.start = find_cuda_definition(source, entry);
  return table;
}

std::optional<Line> line_of_error(const Source& source, const Build& build) {
  if (source.kind == Source::Kind::cubin) return std::nullopt;
  LineFiles files(source);
  for (const auto message : split_lines(build.error)) {
    const auto place = place_of_error(message);
    if (!place) continue;
    if (source.kind == Source::Kind::other && place->before.ends_with(source.name) &&
        !contains(place->before, "the PTX of "))
      return files.own_line(place->line);
    if (source.kind == Source::Kind::ptx)
      return place->before.ends_with(source.name) ? std::optional(files.own_line(place->line))
                                                  : std::nullopt;
    // The assembler's lines are those of PTX that the user never sees.
    if (contains(place->before, "the PTX of ") || place->before.ends_with(".ptx")) continue;
    const auto lead = place->before.find(": ");  // as in "nvcc exited with 1: "
    const auto file = lead == npos ? place->before : place->before.substr(lead + 2);
    if (auto line = files.line_in(file, place->line)) return line;
  }
  return std::nullopt;
}

}  // namespace workbench::toolchain

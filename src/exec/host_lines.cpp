#include "exec/host_lines.hpp"

#include <elf.h>
#include <fmt/core.h>

#include <cinttypes>
#include <map>

#include "base/error.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "toolchain/line_files.hpp"

namespace workbench::exec {
namespace {

struct Frame {
  std::string file;
  u64 address = 0;  // as that file's debug information has it
};

std::optional<Frame> frame_at(std::string_view maps, u64 address) {
  std::map<std::string_view, u64> bases;
  for (const std::string_view line : split_lines(maps)) {
    const std::size_t slash = line.find('/');
    u64 start = 0, end = 0;
    if (slash == line.npos || std::sscanf(line.data(), "%" SCNx64 "-%" SCNx64, &start, &end) != 2)
      continue;
    const u64 base = bases.try_emplace(line.substr(slash), start).first->second;
    if (address < start || address >= end) continue;
    const std::string file(line.substr(slash));
    const bool is_fixed = MappedFile(file).reader().read<Elf64_Ehdr>(0).e_type == ET_EXEC;
    return Frame{file, is_fixed ? address : address - base};
  }
  return std::nullopt;
}

std::optional<toolchain::Line> line_of(const Frame& frame) {
  const toolchain::Source none{.kind = toolchain::Source::Kind::cubin};
  toolchain::LineFiles files(none);
  const ProcessResult result =
      run_process({.arguments = {"addr2line", "--inlines", "-e", frame.file,
                                 fmt::format("{:#x}", frame.address)}});
  for (std::string_view place : split_lines(result.out)) {
    place = place.substr(0, place.rfind(" (discriminator"));
    const std::size_t colon = place.rfind(':');
    const u64 number = parse_unsigned(place.substr(colon + 1)).value_or(0);
    if (number == 0 || !fs::exists(place.substr(0, colon))) continue;
    if (auto line = files.line_in(place.substr(0, colon), number)) return line;
  }
  return std::nullopt;
}

}  // namespace

artifact::SourceLine find_host_line(int pid, std::span<const u64> stack) {
  try {
    const std::string maps = read_text(fmt::format("/proc/{}/maps", pid));
    for (const u64 address : stack)
      if (const auto frame = address == 0 ? std::nullopt : frame_at(maps, address - 1))
        if (const auto line = line_of(*frame)) return {line->file, line->number, line->text};
  } catch (const Error&) {
    return {};  // The finding stands without it.
  }
  return {};
}

}  // namespace workbench::exec

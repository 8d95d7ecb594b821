// The line-number programs of DWARF 2, as ptxas writes them, with NVIDIA's opcode for inlined code.
#include "cubin/debug_line.hpp"

#include <algorithm>
#include <map>

namespace workbench::cubin {
namespace {

enum Opcode : u8 {
  extended = 0,
  copy = 1,
  advance_pc = 2,
  advance_line = 3,
  set_file = 4,
  const_add_pc = 8,
  fixed_advance_pc = 9,
};

enum ExtendedOpcode : u8 {
  end_sequence = 1,
  set_address = 2,
  inlined_call = 0x90,  // the row of the call, counted from 1 in its sequence; 0 ends the inlining
};

struct Cursor {
  ByteReader reader;
  u64 at = 0;

  bool done() const { return at >= reader.bytes.size(); }

  template <typename T>
  T take() {
    at += sizeof(T);
    return reader.read<T>(at - sizeof(T));
  }

  Cursor take_part(u64 size) {
    const Cursor part{reader.part(at, size)};
    at += size;
    return part;
  }

  std::string_view take_string() {
    const std::string_view text = reader.c_string(at);
    at += text.size() + 1;
    return text;
  }

  // LEB128. A signed number comes back in two's complement, so that adding it wraps.
  u64 take_number(bool is_signed = false) {
    u64 value = 0;
    for (u32 shift = 0; shift < 64; shift += 7) {
      const u8 byte = take<u8>();
      value |= u64{byte & 0x7fU} << shift;
      if ((byte & 0x80U) != 0) continue;
      if (is_signed && (byte & 0x40U) != 0 && shift + 7 < 64) value |= ~u64{0} << (shift + 7);
      return value;
    }
    reader.fail(at, "a number in the line table has more than 64 bits");
  }
};

struct Header {
  u8 instruction_bytes = 0;
  s8 line_base = 0;
  u8 line_range = 0, opcode_base = 0;
  ByteSpan operand_counts;
  std::size_t first_file = 0;  // in DebugLines::files
};

Header read_header(Cursor in, std::vector<DebugLines::File>& files) {
  Header header{.instruction_bytes = in.take<u8>(), .first_file = files.size()};
  in.take<u8>();  // whether rows begin statements
  header.line_base = in.take<s8>();
  header.line_range = in.take<u8>();
  header.opcode_base = in.take<u8>();
  if (header.line_range == 0 || header.opcode_base == 0)
    in.reader.fail(in.at, "the line table's line range or opcode base is 0");
  header.operand_counts = in.take_part(header.opcode_base - 1).reader.bytes;

  std::vector<std::string_view> folders = {""};
  for (auto name = in.take_string(); !name.empty(); name = in.take_string())
    folders.push_back(name);
  for (auto name = in.take_string(); !name.empty(); name = in.take_string()) {
    const u64 folder = in.take_number();
    if (folder >= folders.size()) in.reader.fail(in.at, "a source file's folder is not listed");
    in.take_number();  // when it was last changed
    files.push_back({folders[folder], name, in.take_number()});
  }
  return header;
}

// Runs the programs of one section, and keeps the rows that lie in one kernel's code.
class LineMachine {
 public:
  LineMachine(const Cubin& cubin, const Kernel& kernel, u32 section)
      : cubin_(cubin), kernel_(kernel), section_(cubin.elf.sections[section]) {
    for (const Relocation& relocation : read_relocations(cubin.elf, section))
      relocations_[section_.file_offset + relocation.offset] = relocation;
  }

  DebugLines run() && {
    Cursor units{{cubin_.elf.source.file, section_.bytes, section_.file_offset}};
    while (!units.done()) {
      Cursor unit = units.take_part(units.take<u32>());
      if (const u16 version = unit.take<u16>(); version != 2 && version != 3)
        unit.reader.fail(0, "the line table is not of DWARF version 2 or 3");
      header_ = read_header(unit.take_part(unit.take<u32>()), lines_.files);
      start_sequence();
      while (!unit.done()) step(unit);
    }
    return std::move(lines_);
  }

 private:
  struct State {
    bool in_kernel = false;
    u64 address = 0, file = 1, line = 1, caller = 0;
    std::size_t first_row = 0;  // of the sequence
  };

  void start_sequence() { state_ = {.first_row = lines_.rows.size()}; }
  void advance(u64 instructions) { state_.address += instructions * header_.instruction_bytes; }

  void add_row() {
    if (!state_.in_kernel) return;
    DebugLines::Row row{static_cast<u32>(std::min<u64>(state_.address, kernel_.code.size())),
                        static_cast<u32>(state_.line)};
    if (state_.file - 1 < lines_.files.size() - header_.first_file)
      row.file = header_.first_file + state_.file - 1;
    if (state_.caller - 1 < lines_.rows.size() - state_.first_row)
      row.caller = state_.first_row + state_.caller - 1;
    lines_.rows.push_back(row);
  }

  void step(Cursor& in) {
    const u8 opcode = in.take<u8>();
    if (opcode >= header_.opcode_base) {
      const int both = opcode - header_.opcode_base;
      advance(both / header_.line_range);
      state_.line += static_cast<u64>(header_.line_base + both % header_.line_range);
      return add_row();
    }
    switch (opcode) {
      case extended: return step_extended(in.take_part(in.take_number()));
      case copy: return add_row();
      case advance_pc: return advance(in.take_number());
      case advance_line: state_.line += in.take_number(true); return;
      case set_file: state_.file = in.take_number(); return;
      case const_add_pc: return advance((255 - header_.opcode_base) / header_.line_range);
      case fixed_advance_pc: state_.address += in.take<u16>(); return;
      default:
        for (u8 left = header_.operand_counts[opcode - 1]; left > 0; --left) in.take_number();
    }
  }

  void step_extended(Cursor in) {
    switch (in.take<u8>()) {
      case end_sequence:
        state_.line = state_.caller = 0;
        add_row();
        return start_sequence();
      case set_address: return relocate(in);
      case inlined_call: state_.caller = in.take_number(); return;
      default: return;
    }
  }

  // Every function's code starts at 0, so only the relocation tells whose address this is.
  void relocate(Cursor& in) {
    const auto found = relocations_.find(in.reader.origin + in.at);
    state_.in_kernel = false;
    if (found == relocations_.end()) return;
    const Symbol& symbol = cubin_.symbols[found->second.symbol];
    state_.in_kernel = symbol.section == kernel_.section;
    state_.address = symbol.value + static_cast<u64>(found->second.addend.value_or(in.take<s64>()));
  }

  const Cubin& cubin_;
  const Kernel& kernel_;
  const Section& section_;
  std::map<u64, Relocation> relocations_;  // by offset in the file
  Header header_;
  State state_;
  DebugLines lines_;
};

// ptxas appends routines of its own, such as the slow path of a division. It writes no rows for
// them, so the row before would seem to cover them.
void end_lines_at_internal_routines(const Cubin& cubin, const Kernel& kernel, DebugLines& lines) {
  for (const Symbol& symbol : cubin.symbols)
    if (symbol.section == kernel.section && symbol.name.starts_with("$__internal") &&
        symbol.value < kernel.code.size())
      lines.rows.push_back({.offset = static_cast<u32>(symbol.value)});
}

}  // namespace

DebugLines read_debug_lines(const Cubin& cubin, const Kernel& kernel, LinesOf what) {
  const Section* section =
      find_section(cubin.elf, what == LinesOf::source ? ".debug_line" : ".nv_debug_line_sass");
  if (section == nullptr) return {};
  const auto index = static_cast<u32>(section - cubin.elf.sections.data());
  DebugLines lines = LineMachine(cubin, kernel, index).run();
  if (!lines.rows.empty()) end_lines_at_internal_routines(cubin, kernel, lines);
  return lines;
}

}  // namespace workbench::cubin

// The odd spacing and wording here are cuobjdump's. tests/cli/parity_test.cpp holds us to them.
#include "cubin/nv_info.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "base/error.hpp"
#include "cubin/attributes.hpp"
#include "cubin/notes.hpp"

namespace workbench::cubin {
namespace {

using Names = std::span<const std::string_view>;

constexpr auto shader_types = std::to_array<std::string_view>(
    {"NONE", "VERTEX", "PIXEL", "GEOMETRY", "COMPUTE", "TESSELLATION_INIT", "TESSELLATION",
     "VERTEX_A", "VERTEX_B", "VERTEX_AB", "MESH", "TASK", "CUDA"});

constexpr auto stub_kinds = std::to_array<std::string_view>(
    {"", "FUNC_UFT_STUB\n", "FUNC_ATENTRY_STUB\n", "FUNC_ATEXIT_STUB\n"});

constexpr auto sparse_variants =
    std::to_array<std::string_view>({"QGMMA.SP", "HGMMA.SP", "IGMMA.SP", "QMMA.SP", "HMMA.SP",
                                     "IMMA.SP", "UTC*MMASparse", "OMMA.SP"});

constexpr auto entry_fragments = std::to_array<std::string_view>(
    {"unknown Attribute", "AT_ENTRY_FRAGMENT_TEST1", "AT_ENTRY_FRAGMENT_TEST2",
     "AT_ENTRY_FRAGMENT_TEST3", "AT_ENTRY_FRAGMENT_TMEM_CTA1", "AT_ENTRY_FRAGMENT_TMEM_CTA2",
     "AT_ENTRY_FRAGMENT_TMEM_CTA1_V2", "AT_ENTRY_FRAGMENT_TMEM_CTA2_V2",
     "AT_ENTRY_FRAGMENT_RESIZE_SMEM", "AT_ENTRY_FRAGMENT_DEVICE_MEMCPY"});
constexpr std::size_t entry_fragments_in_13_2 = 8;

constexpr auto instruction_kinds = std::to_array<std::string_view>(
    {"UNKNOWN", "PREFETCH_L1_VALID_ADDR", "FENCE_PROXY_ASYNC_GENERIC_SR_SMEM_READS_RELEASE_CLUSTER",
     "FENCE_ALIAS_SR_READ_RELEASE_SYS"});

// The release of cuobjdump whose words are used.
enum class Wording { v13_2, v13_5 };

// 13.5 has forgotten some of the attributes that 13.2 names.
bool is_known(AttributeCode code, Wording wording) {
  constexpr std::array<u8, 6> forgotten = {0x2a, 0x30, 0x35, 0x47, 0x5a, 0x5f};
  return wording == Wording::v13_2 ? code <= AttributeCode::language
                                   : std::ranges::count(forgotten, static_cast<u8>(code)) == 0;
}

constexpr auto languages =
    std::to_array<std::string_view>({"UNKNOWN", "SASS", "NVSAL", "PTX", "NVVM", "CUDA_C++",
                                     "CUDA_C++_Tile", "TILEIR", "CUTILE", "FORTRAN", "OPTIX"});

constexpr auto mbarrier_kinds = std::to_array<std::string_view>(
    {"MBARRIER_INIT", "MBARRIER_ARRIVE", "MBARRIER_ARRIVE_NOCOMPLETE", "MBARRIER_ARRIVE_DROP",
     "MBARRIER_ARRIVE_DROP_NOCOMPLETE", "MBARRIER_TEST_WAIT", "MBARRIER_TEST_WAIT_PARITY",
     "MBARRIER_CP_ASYNC_ARRIVE", "MBARRIER_INVAL", "MBARRIER_TRY_WAIT",
     "MBARRIER_TRY_WAIT_PARITY"});

// Four bytes can name a symbol of any length, so the text could otherwise dwarf the cubin.
constexpr std::size_t longest_value = std::size_t{16} << 20;
constexpr std::size_t most_text = std::size_t{128} << 20;

std::string_view name_or(Names names, u32 index, std::string_view otherwise) {
  return index < names.size() ? names[index] : otherwise;
}

std::string sparse_mask_text(u32 mask) {
  std::string text = "Used Sparse Variants :";
  for (u32 bit = 0; bit < sparse_variants.size(); ++bit)
    if ((mask >> bit & 1) != 0) text += fmt::format(" {}", sparse_variants[bit]);
  return (mask & 0x8000) != 0 ? text + " UNKNOWN" : text;
}

std::string half_text(AttributeCode code, u32 value) {
  switch (code) {
    case AttributeCode::shader_type:
      if (value >= shader_types.size()) return "UNKNOWN\n";
      return fmt::format("EIVALUE_SHADER_TYPE_{}\n", shader_types[value]);
    case AttributeCode::stub_function_kind: return std::string(name_or(stub_kinds, value, ""));
    case AttributeCode::sparse_mma_mask: return value == 0 ? "0x0" : sparse_mask_text(value);
    case AttributeCode::mercury_isa_version:
      return value >> 8 == 0xff ? "UNRELEASED" : fmt::format("{}.{}", value >> 8, value & 0xff);
    case AttributeCode::nvsal_sw_war: return fmt::format(" {:#x}", value);
    default: return fmt::format("{:#x}", value);
  }
}

// Writes the value of one sized attribute. Throws an Error where the payload is malformed.
class SizedValue {
 public:
  SizedValue(const Elf& elf, const std::vector<Symbol>& symbols, const Attribute& attribute,
             Wording wording)
      : elf_(elf),
        symbols_(symbols),
        attribute_(attribute),
        wording_(wording),
        payload_(elf, attribute) {}

  std::string interpreted() && {
    interpret();
    return std::move(text_);
  }

  std::string raw() && {
    repeat(1, &SizedValue::hex_word);
    return std::move(text_);
  }

 private:
  void interpret() {
    using enum AttributeCode;
    switch (attribute_.code) {
      case frame_size: return function_size("frame size");
      case min_stack_size: return function_size("min stack size");
      case sam_region_stack_size: return function_size("Sam region stack size");
      case regcount: return register_count();
      case load_cache_request: return cache_request();
      case kparam_info:
      case kparam_info_v2: return parameter();
      case externs: return extern_list();
      case query_numattrib: return descriptor_queries();
      case shared_scratch: return scratch_extent();
      case statistics: return instruction_statistics();
      case indirect_branch_targets: return branch_targets();
      case annotations: return annotation_list();
      case at_entry_fragments: return fragment_list();
      case instr_offsets: return instruction_offsets();
      case language: return name_list("Language:\t", languages);
      case atom16_emul_instr_reg_map: return repeat(2, &SizedValue::offset_and_register);
      case coroutine_resume_id_offsets: return repeat(2, &SizedValue::resume_point);
      case syscalls_fallback: return repeat(2, &SizedValue::fallback);
      case per_reg_target_perf_stats: return repeat(4, &SizedValue::register_target);
      case mbarrier_instr_offsets: return repeat(4, &SizedValue::mbarrier);
      default: return repeat(1, &SizedValue::hex_word);
    }
  }

  template <typename... Values>
  void print(fmt::format_string<Values...> format, Values&&... values) {
    fmt::format_to(std::back_inserter(text_), format, std::forward<Values>(values)...);
  }

  void repeat(std::size_t words, void (SizedValue::*entry)()) {
    while (payload_.has_words(words)) (this->*entry)();
  }

  template <std::size_t count>
  std::array<u32, count> take() {
    std::array<u32, count> words{};
    for (u32& word : words) word = payload_.word();
    return words;
  }

  void hex_word() { print("{:#x} ", payload_.word()); }

  void symbol() {
    const u32 index = payload_.word();
    if (index >= symbols_.size() || text_.size() > longest_value)
      elf_.source.fail(attribute_.file_offset, "an attribute's symbols cannot be named");
    print("{}({:#x})", symbols_[index].name, index);
  }

  // Prints the function, and returns the word that follows it.
  u32 function_and_word() {
    text_ += "function: ";
    symbol();
    return payload_.word();
  }

  void function_size(std::string_view label) { print("\t{}: {:#x}", label, function_and_word()); }
  void register_count() { print("\tregister count: {}", static_cast<s32>(function_and_word())); }
  void cache_request() { print("\tcache request : {}", function_and_word() != 0 ? "ON" : "OFF"); }

  void parameter() {
    const ParameterInfo info = read_parameter_info(elf_, attribute_);
    print("Index : {:#x}\tOrdinal : {:#x}\tOffset  : {:#x}\tSize    : {:#x}\n", info.index,
          info.ordinal, info.offset, info.size);
    print("\t\tPointee's logAlignment : {:#x}\tSpace : {:#x}\t", info.pointee_log_alignment,
          info.space);
    if (attribute_.code == AttributeCode::kparam_info)
      print("cbank : {:#x}\tParameter Space : {}\t", info.bank,
            info.in_shared_memory ? "SMEM" : "CBANK");
  }

  void extern_list() {
    for (text_ += "externs:\t"; payload_.has_words(1); text_ += '\t') symbol();
  }

  void descriptor_queries() {
    const ByteSpan counts = payload_.bytes(4);
    print("NumAttrib for Texture query descriptor in Unified Mode: {:#x}\n", counts[0]);
    print("\t\tNumAttrib for Texture query descriptor in Independent Mode: {:#x}\n", counts[1]);
    print("\t\tNumAttrib for Sampler query descriptor in Independent Mode: {:#x}\n", counts[2]);
    print("\t\tNumAttrib for Surface query descriptor : {:#x}", counts[3]);
  }

  void scratch_extent() {
    const auto [offset, size] = take<2>();
    print("start offset: {:#x}\tsize: {}", offset, static_cast<s32>(size));
  }

  void instruction_statistics() {
    const auto n = std::bit_cast<std::array<s32, 16>>(take<16>());
    print("instructions: {}\tloops: {}\t", n[0], n[1]);
    print("non-div branches: {}\tdivergent branches: {}\t", n[2], n[3]);
    print("lmem spill bytes: {}\ttotal frame spill bytes: {}\t", n[4], n[15]);
    print("local loads: {}\tlocal stores: {}\t", n[5], n[6]);
    print("global loads: {}\tglobal stores: {}\t", n[7], n[8]);
    print("tex reads: {}\tsurf reads: {}\tsurf writes: {}", n[9], n[10], n[11]);
    print("shared loads: {}\tshared stores: {}\t", n[13], n[14]);
  }

  void branch_targets() {
    for (const IndirectBranch& branch : read_indirect_branches(elf_, attribute_)) {
      print("\n\t\tOffset of Indirect Branch: {:#x}{}\t Number of targets: {}\n\t\t", branch.offset,
            branch.is_call ? " (kind_call)" : "", branch.targets.size());
      if (!branch.targets.empty()) text_ += "Targets: ";
      for (const u32 target : branch.targets) print("{:#x} ", target);
      text_ += '\n';
    }
  }

  // A length that counts the final NUL, then the characters, padded to whole words.
  std::string_view counted_string() {
    const std::size_t length = payload_.word();
    const std::string_view padded = text_of(payload_.bytes((length + 3) / 4 * 4));
    return padded.substr(0, padded.find('\0'));
  }

  void annotation_list() {
    constexpr u32 instruction_info = 2;
    constexpr u32 function_info = 3;
    while (payload_.has_words(1)) {
      if (!text_.empty()) text_ += "\n\t\t";
      const u32 kind = payload_.word();
      if (kind == function_info) {
        print("FunctionInfo : \t{}", counted_string());
      } else if (kind == instruction_info) {
        print("InstructionInfo : \tOffset : {:#x}", payload_.word());
        print("\t: {}", counted_string());
      } else {
        print("SpillRefill : \tOffset : {:#x}", payload_.word());
      }
    }
  }

  // The first of `names` also stands for the values beyond them.
  void name_list(std::string_view heading, Names names) {
    text_ += heading;
    while (payload_.has_words(1)) print(" {}", name_or(names, payload_.word(), names[0]));
    text_ += '\n';
  }

  void fragment_list() {
    const Names names = entry_fragments;
    name_list("At Entry Fragments :\t",
              wording_ == Wording::v13_2 ? names.first(entry_fragments_in_13_2) : names);
  }

  void instruction_offsets() {
    print("Instruction Kind : {}", name_or(instruction_kinds, payload_.word(), "UNKNOWN"));
    while (payload_.has_words(1)) print("\n\t\t{:#x}", payload_.word());
  }

  void offset_and_register() {
    const auto [offset, reg] = take<2>();
    print("({:#x}, {})  ", offset, reg & 0xffff);
  }

  void resume_point() {
    const auto [id, offset] = take<2>();
    print("({}, {:#x})  ", id, offset);
  }

  void fallback() {
    symbol();
    text_ += " -> ";
    symbol();
    text_ += '\n';
  }

  void register_target() {
    const auto [regs, padding, low, high] = take<4>();
    print("({}, {:f})  ", regs, std::bit_cast<double>(u64{high} << 32 | low));
  }

  void mbarrier() {
    constexpr std::array strides{4, 8, 16, 1};
    const auto [offset, reg, immediate, packed] = take<4>();
    const bool immediate_is_signed = (packed & 0x100) != 0;
    print("\n\t{:#x}\t:\tInstruction Kind : {}\t(R{} + UR{}", offset,
          name_or(mbarrier_kinds, packed & 0xf, "Unknown Instruction"), reg, packed >> 16 & 0xff);
    if (immediate != 0)
      print(" + {}", immediate_is_signed ? s64{static_cast<s32>(immediate)} : s64{immediate});
    print(")\tStride : MBARRIER_STRIDE_X{}", strides[packed >> 4 & 3]);
  }

  const Elf& elf_;
  const std::vector<Symbol>& symbols_;
  const Attribute& attribute_;
  Wording wording_;
  PayloadReader payload_;
  std::string text_;
};

std::optional<std::string> value_text(const Elf& elf, const std::vector<Symbol>& symbols,
                                      const Attribute& attribute, Wording wording) {
  if (attribute.format == AttributeFormat::none) return std::nullopt;
  if (attribute.format == AttributeFormat::byte) return fmt::format("{:#x}", attribute.value);
  if (attribute.format == AttributeFormat::half) return half_text(attribute.code, attribute.value);
  try {
    return SizedValue(elf, symbols, attribute, wording).interpreted();
  } catch (const Error&) {
    return SizedValue(elf, symbols, attribute, wording).raw();
  }
}

}  // namespace

std::vector<InfoSection> describe_nv_info(const Elf& elf) {
  const std::vector<Symbol> symbols = read_symbols(elf);
  const Wording wording = toolkit_version(elf) > 132 ? Wording::v13_5 : Wording::v13_2;
  std::vector<InfoSection> described;
  std::size_t text_size = 0;
  for (const Section& section : elf.sections) {
    if (!is_nv_info(section)) continue;
    InfoSection& info = described.emplace_back();
    info.name = section.name;
    info.function = section.name.substr(std::min(section.name.size(), sizeof ".nv.info"));
    for (Attribute& attribute : read_attributes(elf, section)) {
      if (!is_known(attribute.code, wording)) attribute.code = AttributeCode{0xff};
      const InfoItem& item = info.items.emplace_back(
          InfoItem{attribute_name(attribute.code), format_name(attribute.format),
                   value_text(elf, symbols, attribute, wording)});
      text_size += sizeof item + (item.value ? item.value->size() : 0);
      if (text_size > most_text)
        elf.source.fail(attribute.file_offset, "the attributes come to more than 128 MiB of text");
    }
  }
  return described;
}

}  // namespace workbench::cubin

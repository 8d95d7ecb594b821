#include "cubin/attributes.hpp"

#include <fmt/core.h>

#include <array>

namespace workbench::cubin {
namespace {

// Indexed by code: what cuobjdump prints when it is given each one, in 13.2 or else in 13.5.
constexpr auto attribute_names = std::to_array<std::string_view>({
    "EIATTR_ERROR",
    "EIATTR_PAD",
    "EIATTR_IMAGE_SLOT",
    "EIATTR_JUMPTABLE_RELOCS",
    "EIATTR_CTAIDZ_USED",
    "EIATTR_MAX_THREADS",
    "EIATTR_IMAGE_OFFSET",
    "EIATTR_IMAGE_SIZE",
    "EIATTR_TEXTURE_NORMALIZED",
    "EIATTR_SAMPLER_INIT",
    "EIATTR_PARAM_CBANK",
    "EIATTR_SMEM_PARAM_OFFSETS",
    "EIATTR_CBANK_PARAM_OFFSETS",
    "EIATTR_SYNC_STACK",
    "EIATTR_TEXID_SAMPID_MAP",
    "EIATTR_EXTERNS",
    "EIATTR_REQNTID",
    "EIATTR_FRAME_SIZE",
    "EIATTR_MIN_STACK_SIZE",
    "EIATTR_SAMPLER_FORCE_UNNORMALIZED",
    "EIATTR_BINDLESS_IMAGE_OFFSETS",
    "EIATTR_BINDLESS_TEXTURE_BANK",
    "EIATTR_BINDLESS_SURFACE_BANK",
    "EIATTR_KPARAM_INFO",
    "EIATTR_SMEM_PARAM_SIZE",
    "EIATTR_CBANK_PARAM_SIZE",
    "EIATTR_QUERY_NUMATTRIB",
    "EIATTR_MAXREG_COUNT",
    "EIATTR_EXIT_INSTR_OFFSETS",
    "EIATTR_S2RCTAID_INSTR_OFFSETS",
    "EIATTR_CRS_STACK_SIZE",
    "EIATTR_NEED_CNP_WRAPPER",
    "EIATTR_NEED_CNP_PATCH",
    "EIATTR_EXPLICIT_CACHING",
    "EIATTR_ISTYPEP_USED",
    "EIATTR_MAX_STACK_SIZE",
    "EIATTR_SUQ_USED",
    "EIATTR_LD_CACHEMOD_INSTR_OFFSETS",
    "EIATTR_LOAD_CACHE_REQUEST",
    "EIATTR_ATOM_SYS_INSTR_OFFSETS",
    "EIATTR_COOP_GROUP_INSTR_OFFSETS",
    "EIATTR_COOP_GROUP_MASK_REGIDS",
    "EIATTR_SW1850030_WAR",
    "EIATTR_WMMA_USED",
    "EIATTR_HAS_PRE_V10_OBJECT",
    "EIATTR_ATOMF16_EMUL_INSTR_OFFSETS",
    "EIATTR_ATOM16_EMUL_INSTR_REG_MAP",
    "EIATTR_REGCOUNT",
    "EIATTR_SW2393858_WAR",
    "EIATTR_INT_WARP_WIDE_INSTR_OFFSETS",
    "EIATTR_SHARED_SCRATCH",
    "EIATTR_STATISTICS",
    "EIATTR_INDIRECT_BRANCH_TARGETS",
    "EIATTR_SW2861232_WAR",
    "EIATTR_SW_WAR",
    "EIATTR_CUDA_API_VERSION",
    "EIATTR_NUM_MBARRIERS",
    "EIATTR_MBARRIER_INSTR_OFFSETS",
    "EIATTR_COROUTINE_RESUME_ID_OFFSETS",
    "EIATTR_SAM_REGION_STACK_SIZE",
    "EIATTR_PER_REG_TARGET_PERF_STATS",
    "EIATTR_CTA_PER_CLUSTER",
    "EIATTR_EXPLICIT_CLUSTER",
    "EIATTR_MAX_CLUSTER_RANK",
    "EIATTR_INSTR_REG_MAP",
    "EIATTR_RESERVED_SMEM_USED",
    "EIATTR_RESERVED_SMEM_0_SIZE",
    "EIATTR_UCODE_SECTION_DATA",
    "EIATTR_UNUSED_LOAD_BYTE_OFFSET",
    "EIATTR_KPARAM_INFO_V2",
    "EIATTR_SYSCALL_OFFSETS",
    "EIATTR_SW_WAR_MEMBAR_SYS_INSTR_OFFSETS",
    "EIATTR_GRAPHICS_GLOBAL_CBANK",
    "EIATTR_SHADER_TYPE",
    "EIATTR_VRC_CTA_INIT_COUNT",
    "EIATTR_TOOLS_PATCH_FUNC",
    "EIATTR_NUM_BARRIERS",
    "EIATTR_TEXMODE_INDEPENDENT",
    "EIATTR_PERF_STATISTICS",
    "EIATTR_AT_ENTRY_FRAGMENTS",
    "EIATTR_SPARSE_MMA_MASK",
    "EIATTR_TCGEN05_1CTA_USED",
    "EIATTR_TCGEN05_2CTA_USED",
    "EIATTR_GEN_ERRBAR_AT_EXIT",
    "EIATTR_REG_RECONFIG",
    "EIATTR_ANNOTATIONS",
    "",
    "EIATTR_STACK_CANARY_TRAP_OFFSETS",
    "EIATTR_STUB_FUNCTION_KIND",
    "EIATTR_LOCAL_CTA_ASYNC_STORE_OFFSETS",
    "EIATTR_MERCURY_FINALIZER_OPTIONS",
    "EIATTR_BLOCKS_ARE_CLUSTERS",
    "EIATTR_SANITIZE",
    "EIATTR_SYSCALLS_FALLBACK",
    "EIATTR_CUDA_REQ",
    "EIATTR_MERCURY_ISA_VERSION",
    "",
    "EIATTR_RTCORE_ENTRY",
    "EIATTR_CLUSTER_LAUNCH_CONTROL_USED",
    "",
    "EIATTR_MIN_PER_CTA_MEMORY_SIZE",
    "EIATTR_IGNOREOOB_CP_ASYNC_BULK_INSTR_OFFSETS",
    "EIATTR_LANGUAGE",
    "",
    "EIATTR_GRID_ATTRIBUTES",
    "EIATTR_STACK_OFFSET",
    "EIATTR_RT_LIVESTATE_SASS_MAP",
    "EIATTR_NVSAL_SW_WAR",
    "EIATTR_INSTR_OFFSETS",
    "EIATTR_PREEXIT_USED",
});

constexpr std::size_t record_header_size = 4;

constexpr u32 bit_field(u32 word, unsigned first, unsigned count) {
  return (word >> first) & ((1U << count) - 1);
}

}  // namespace

bool is_nv_info(const Section& section) {
  return section.name == ".nv.info" || section.name.starts_with(".nv.info.");
}

std::vector<Attribute> read_attributes(const Elf& elf, const Section& section) {
  std::vector<Attribute> attributes;
  const ByteReader records{elf.source.file, section.bytes};
  for (std::size_t at = 0; at + record_header_size <= section.bytes.size();) {
    Attribute& attribute = attributes.emplace_back();
    attribute.file_offset = section.file_offset + at;
    attribute.format = static_cast<AttributeFormat>(records.read<u8>(at));
    attribute.code = static_cast<AttributeCode>(records.read<u8>(at + 1));
    const auto value = records.read<u16>(at + 2);
    at += record_header_size;
    switch (attribute.format) {
      case AttributeFormat::none: break;
      case AttributeFormat::byte: attribute.value = value & 0xffU; break;
      case AttributeFormat::half: attribute.value = value; break;
      case AttributeFormat::sized:
        if (value > section.bytes.size() - at)
          elf.source.fail(attribute.file_offset,
                          fmt::format("an attribute of {} bytes overruns its section", value));
        attribute.payload = records.slice(at, value);
        at += value;
        break;
      default: elf.source.fail(attribute.file_offset, "an attribute has no known format");
    }
  }
  return attributes;
}

std::string_view attribute_name(AttributeCode code) {
  const auto index = static_cast<std::size_t>(code);
  const bool known = index < attribute_names.size() && !attribute_names[index].empty();
  return known ? attribute_names[index] : "unknown Attribute";
}

std::string_view format_name(AttributeFormat format) {
  switch (format) {
    case AttributeFormat::none: return "EIFMT_NVAL";
    case AttributeFormat::byte: return "EIFMT_BVAL";
    case AttributeFormat::half: return "EIFMT_HVAL";
    case AttributeFormat::sized: return "EIFMT_SVAL";
  }
  return "unknown Format";
}

u32 PayloadReader::word() { return ByteReader{source_.file, bytes(4)}.read<u32>(0); }

ByteSpan PayloadReader::bytes(std::size_t count) {
  if (count > rest_.size())
    source_.fail(attribute_.file_offset,
                 fmt::format("{} is too short for its value", attribute_name(attribute_.code)));
  const ByteSpan taken = rest_.first(count);
  rest_ = rest_.subspan(count);
  return taken;
}

ParameterInfo read_parameter_info(const Elf& elf, const Attribute& attribute) {
  PayloadReader payload(elf, attribute);
  ParameterInfo info;
  info.index = payload.word();
  const u32 position = payload.word();
  info.ordinal = bit_field(position, 0, 16);
  info.offset = bit_field(position, 16, 16);
  const u32 packed = payload.word();
  if (attribute.code == AttributeCode::kparam_info_v2) {
    info.size = bit_field(packed, 0, 16);
    info.pointee_log_alignment = bit_field(packed, 16, 8);
    info.space = bit_field(packed, 24, 4);
  } else {
    info.pointee_log_alignment = bit_field(packed, 0, 8);
    info.space = bit_field(packed, 8, 4);
    info.bank = bit_field(packed, 12, 5);
    info.in_shared_memory = bit_field(packed, 17, 1) != 0;
    info.size = bit_field(packed, 18, 14);
  }
  return info;
}

std::vector<IndirectBranch> read_indirect_branches(const Elf& elf, const Attribute& attribute) {
  std::vector<IndirectBranch> branches;
  for (PayloadReader payload(elf, attribute); payload.has_words(1);) {
    IndirectBranch& branch = branches.emplace_back();
    branch.offset = payload.word();
    branch.is_call = bit_field(payload.word(), 0, 16) == 1;
    for (u32 left = payload.word(); left > 0; --left) branch.targets.push_back(payload.word());
  }
  return branches;
}

std::vector<u32> read_spill_offsets(const Elf& elf, const Attribute& attribute) {
  constexpr u32 instruction_info = 2, function_info = 3;
  std::vector<u32> offsets;
  for (PayloadReader payload(elf, attribute); payload.has_words(2);) {
    const u32 kind = payload.word();
    if (kind == instruction_info) payload.word();
    if (kind == instruction_info || kind == function_info)
      payload.bytes((std::size_t{payload.word()} + 3) / 4 * 4);
    else
      offsets.push_back(payload.word());
  }
  return offsets;
}

}  // namespace workbench::cubin

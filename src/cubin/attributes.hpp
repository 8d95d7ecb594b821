#pragma once

#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "cubin/elf.hpp"

// The records of `.nv.info`, `.nv.info.KERNEL` and `.nv.compat`.
namespace workbench::cubin {

enum class AttributeFormat : u8 { none = 1, byte = 2, half = 3, sized = 4 };

// The `.nv.info` attributes whose values we interpret. `attribute_name` knows them all.
enum class AttributeCode : u8 {
  max_threads = 0x05,
  param_cbank = 0x0a,
  externs = 0x0f,
  reqntid = 0x10,
  frame_size = 0x11,
  min_stack_size = 0x12,
  kparam_info = 0x17,
  query_numattrib = 0x1a,
  load_cache_request = 0x26,
  atom16_emul_instr_reg_map = 0x2e,
  regcount = 0x2f,
  shared_scratch = 0x32,
  statistics = 0x33,
  indirect_branch_targets = 0x34,
  mbarrier_instr_offsets = 0x39,
  coroutine_resume_id_offsets = 0x3a,
  sam_region_stack_size = 0x3b,
  per_reg_target_perf_stats = 0x3c,
  cta_per_cluster = 0x3d,
  kparam_info_v2 = 0x45,
  shader_type = 0x49,
  num_barriers = 0x4c,
  at_entry_fragments = 0x4f,
  sparse_mma_mask = 0x50,
  annotations = 0x55,
  stub_function_kind = 0x58,
  syscalls_fallback = 0x5d,
  mercury_isa_version = 0x5f,
  language = 0x66,
  nvsal_sw_war = 0x6b,
  instr_offsets = 0x6c,
};

struct Attribute {
  AttributeFormat format = AttributeFormat::none;
  AttributeCode code{};
  u16 value = 0;     // of a byte or half attribute
  ByteSpan payload;  // of a sized attribute
  u64 file_offset = 0;
};

bool is_nv_info(const Section& section);

std::vector<Attribute> read_attributes(const Elf& elf, const Section& section);

// Such as `EIATTR_REGCOUNT`; `unknown Attribute` for a code that is not assigned.
std::string_view attribute_name(AttributeCode code);

// Such as `EIFMT_SVAL`.
std::string_view format_name(AttributeFormat format);

// Takes the fields of a sized attribute in turn, and throws rather than leave it.
class PayloadReader {
 public:
  PayloadReader(const Elf& elf, const Attribute& attribute)
      : source_(elf.source), attribute_(attribute), rest_(attribute.payload) {}

  bool has_words(std::size_t count) const { return rest_.size() / 4 >= count; }
  u32 word();
  ByteSpan bytes(std::size_t count);

 private:
  ByteReader source_;
  Attribute attribute_;
  ByteSpan rest_;
};

struct ParameterInfo {
  u32 index = 0;
  u32 ordinal = 0;
  u32 offset = 0;
  u32 size = 0;
  u32 pointee_log_alignment = 0;
  u32 space = 0;
  u32 bank = 0;  // KPARAM_INFO_V2 lacks this field and the next
  bool in_shared_memory = false;
};

// Decodes KPARAM_INFO or KPARAM_INFO_V2.
ParameterInfo read_parameter_info(const Elf& elf, const Attribute& attribute);

// A BRX or JMX. Offsets are from the start of the kernel's code.
struct IndirectBranch {
  u32 offset = 0;
  bool is_call = false;
  std::vector<u32> targets;
};

std::vector<IndirectBranch> read_indirect_branches(const Elf& elf, const Attribute& attribute);

// The offsets of the loads and stores that an `annotations` attribute marks as spills.
std::vector<u32> read_spill_offsets(const Elf& elf, const Attribute& attribute);

}  // namespace workbench::cubin

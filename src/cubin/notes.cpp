#include "cubin/notes.hpp"

namespace workbench::cubin {

std::string_view tool_notes(const Elf& elf) {
  const Section* note = find_section(elf, ".note.nv.tkinfo");
  return note != nullptr ? text_of(note->bytes) : "";
}

u32 toolkit_version(const Elf& elf) {
  constexpr u64 version_at = 28;  // after the header, "NVIDIA Corp", a format and a virtual SM
  const Section* note = find_section(elf, ".note.nv.cuinfo");
  if (note == nullptr || note->bytes.size() < version_at + sizeof(u16)) return 0;
  return ByteReader{elf.source.file, note->bytes}.read<u16>(version_at);
}

u32 virtual_sm(const Elf& elf) {
  constexpr u64 sm_at = 26;
  constexpr int first_with_note = 8;
  if (elf.abi_version < first_with_note) return elf.flags >> 16 & 0xff;
  const Section* note = find_section(elf, ".note.nv.cuinfo");
  if (note == nullptr || note->bytes.size() < sm_at + sizeof(u16)) return 0;
  return ByteReader{elf.source.file, note->bytes}.read<u16>(sm_at);
}

}  // namespace workbench::cubin

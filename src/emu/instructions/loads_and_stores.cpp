#include <fmt/core.h>
#include <utility>

#include "emu/cluster.hpp"
#include "emu/instructions/access.hpp"
#include "emu/instructions/fast_access.hpp"
#include "emu/instructions/instructions.hpp"

namespace workbench::emu {
namespace {

// The registers that a store takes its data from.
class StoredRows {
 public:
  StoredRows(const Step& step, const Warp& warp, u32 words) : words_(words) {
    for (u32 word = 0; word < words; ++word) {
      values_[word] = &warp.rows[data_slot(step, word)];
      unknown_[word] = warp.unwritten.bits(data_slot(step, word));
    }
  }

  Stored of_lane(unsigned lane) const {
    Stored data;
    for (u32 word = 0; word < words_; ++word) {
      data.value[word] = (*values_[word])[lane];
      data.unknown[word] = unknown_[word][lane];
    }
    return data;
  }

 private:
  u32 words_;
  std::array<const Row*, max_access_words> values_{};
  std::array<Row, max_access_words> unknown_;
};

// Whether the never-written bytes lie as a struct's padding does: whole, after a field, and each
// gap shorter than the alignment of what follows.
bool is_padding(const Stored& data, u32 size) {
  const auto* unknown = reinterpret_cast<const u8*>(data.unknown.data());
  u32 gap = 0, gaps = 0;
  for (u32 at = 0; at <= size; ++at) {
    if (at < size && unknown[at] != 0) {
      if (unknown[at] != 0xff) return false;
      ++gap;
      ++gaps;
    } else if (gap != 0 && std::exchange(gap, 0) >= 1U << std::countr_zero(at)) {
      return false;
    }
  }
  return gaps != 0;
}

// A gap of whole words is left as it is, and any other is cleared, so every build gives the same.
void store_padded(const Accessor& who, const Place& place, u32 size, Stored data) {
  if (Remarker* remarker = who.warp.grid.remarker)
    remarker->add(Remarker::padding, who.warp.block.index, [&] {
      return make_fault(who.step, who.warp, who.lane, FaultKind::hazard,
                        "it stores never-written bytes, which were taken for a struct's padding",
                        Cause::uninitialised, {});
    });
  for (u32 word = 0; word * 4 < size; ++word) {
    data.value[word] &= ~data.unknown[word];
    if (size >= 4 && data.unknown[word] == ~0U)
      std::memcpy(&data.value[word], place.bytes + 4 * word, 4);
  }
  data.unknown = {};
  write_to(who, place, size, data);
}

// A 256-bit load that keeps only some words packs those of each half together.
struct MaskedMode {
  AccessMode access;
  u8 words;
};

void load_some_words(const Step& step, Warp& warp) {
  const auto mode = mode_of<MaskedMode>(step.op);
  std::array<Stored, warp_size> data;
  for (const unsigned lane : SetBits(warp.executing)) {
    const Accessor who{step, warp, lane, mode.access.scope};
    std::memcpy(&data[lane].value,
                read_from(who, Space::global, address_of(who), mode.access.size).bytes,
                mode.access.size);
  }
  std::array next = step.op.results;
  for (const unsigned word : SetBits(mode.words))
    fill(warp.rows[next[word / 4]++], [&](unsigned lane) { return data[lane].value[word]; });
}

void decode_masked_load(StepDecoder& decoder, AccessMode mode) {
  const auto words = static_cast<u8>(decoder.instruction().operands.back().value);
  decoder.result(1, std::max(std::popcount(words / 16U), 1));
  decoder.result(0, std::max(std::popcount(words % 16U), 1));
  decode_address(decoder, mode);
  decoder.operand(OperandKind::integer);
  decoder.step().op.mode = pack_mode(MaskedMode{mode, words});
  decoder.run_with(load_some_words, Flow::plain);
}

struct QueryMode {
  AccessMode access;
  Space wanted;
};

void query_space(const Step& step, Warp& warp) {
  const Space wanted = mode_of<QueryMode>(step.op).wanted;
  predicate_result(step.op, warp.registers(), 0) = make_mask([&](unsigned lane) {
    return resolve_generic(address_of({step, warp, lane})) == wanted;
  });
}

// ldmatrix and stmatrix move 8 x 8 matrices of halves. Eight lanes give the addresses of a matrix's
// rows, and each lane holds two neighbours of a row, or of a column where it is transposed.
constexpr u32 matrix_rows = 8, matrix_row_bytes = 16;

struct MatrixElement {
  u32 row, column;
};

MatrixElement element_held(unsigned lane, u32 half, bool transposed) {
  const u32 major = lane / 4, minor = lane % 4 * 2 + half;
  return transposed ? MatrixElement{minor, major} : MatrixElement{major, minor};
}

void load_matrices_slowly(const Step& step, Warp& warp) {
  const AccessMode mode = access_mode(step);
  Loaded loaded;
  for (u32 matrix = 0; matrix < mode.words(); ++matrix) {
    std::array<std::array<u16, 8>, matrix_rows> values{}, unknown{};
    for (u32 row = 0; row < matrix_rows; ++row) {
      const Accessor who{step, warp, matrix * matrix_rows + row};
      const Place place = read_from(who, Space::shared, address_of(who), matrix_row_bytes);
      std::memcpy(&values[row], place.bytes, matrix_row_bytes);
      std::memcpy(&unknown[row], place.unknown, matrix_row_bytes);
    }
    for (unsigned lane = 0; lane < warp_size; ++lane) {
      const auto [low_row, low_column] = element_held(lane, 0, mode.transposed);
      const auto [high_row, high_column] = element_held(lane, 1, mode.transposed);
      loaded.set_word(lane, matrix,
                      values[low_row][low_column] | u32{values[high_row][high_column]} << 16,
                      unknown[low_row][low_column] | u32{unknown[high_row][high_column]} << 16,
                      Origin::Kind::shared_memory);
    }
  }
  loaded.commit(step, warp, mode);
}

void load_matrices(const Step& step, Warp& warp) {
  const AccessMode mode = access_mode(step);
  sync_lanes(warp, all_lanes);
  Row offsets;
  warp.executing = low_bits(matrix_rows * mode.words());
  const bool is_plain = read_matrix_rows(step, warp, offsets);
  warp.executing = all_lanes;
  if (!is_plain) load_matrices_slowly(step, warp);
  for (u32 matrix = 0; is_plain && matrix < mode.words(); ++matrix) {
    const Slot slot = result_slot(step, matrix);
    auto* const halves = reinterpret_cast<u8*>(warp.rows[slot].data());
    for (u32 row = 0; row < matrix_rows; ++row) {
      const u8* from = warp.block.shared.bytes(offsets[matrix * matrix_rows + row]);
      if (!mode.transposed) std::memcpy(halves + row * matrix_row_bytes, from, matrix_row_bytes);
      for (u32 column = 0; mode.transposed && column < matrix_rows; ++column)
        std::memcpy(halves + column * matrix_row_bytes + 2 * row, from + 2 * column, 2);
    }
    warp.unwritten.mark_written(slot, all_lanes);
  }
  sync_lanes(warp, all_lanes);
}

void store_matrices(const Step& step, Warp& warp) {
  sync_lanes(warp, all_lanes);
  const AccessMode mode = access_mode(step);
  for (u32 matrix = 0; matrix < mode.words(); ++matrix) {
    const Row& values = warp.rows[data_slot(step, matrix)];
    const Row unknown = warp.unwritten.bits(data_slot(step, matrix));
    std::array<Stored, matrix_rows> rows;
    for (u32 element = 0; element < 2 * warp_size; ++element) {
      const u32 lane = element / 2, half = element % 2;
      const auto [row, column] = element_held(lane, half, mode.transposed);
      rows[row].value[column / 2] |= (values[lane] >> 16 * half & 0xffff) << 16 * (column % 2);
      rows[row].unknown[column / 2] |= (unknown[lane] >> 16 * half & 0xffff) << 16 * (column % 2);
    }
    for (u32 row = 0; row < matrix_rows; ++row) {
      const Accessor who{step, warp, matrix * matrix_rows + row};
      write_to(who, locate(who, Space::shared, address_of(who), matrix_row_bytes, "write"),
               matrix_row_bytes, rows[row]);
    }
  }
  sync_lanes(warp, all_lanes);
}

AccessMode decode_matrix_shape(StepDecoder& decoder) {
  decoder.require_one_of({"16"});
  const bool transposed = decoder.require_one_of({"M88", "MT88"}) == 1;
  const u32 matrices = 1U << decoder.take_one_of({"1", "2", "4"}).value_or(0);
  decoder.facts().whole_warp = true;
  return {.size = static_cast<u8>(4 * matrices), .space = Space::shared, .transposed = transposed};
}

}  // namespace

void load_each_lane(const Step& step, Warp& warp) {
  const AccessMode mode = access_mode(step);
  Loaded loaded;
  for (const unsigned lane : SetBits(warp.executing)) {
    const Accessor who{step, warp, lane, mode.scope};
    loaded.set(who, read_from(who, mode.space, address_of(who), mode.size), mode);
  }
  loaded.commit(step, warp, mode);
}

void store_each_lane(const Step& step, Warp& warp) {
  const AccessMode mode = access_mode(step);
  const StoredRows rows(step, warp, mode.words());
  // Padding is the same in every lane, unlike what lies beyond a ragged edge.
  const Stored first = rows.of_lane(first_lane(warp.executing));
  bool is_padded = is_padding(first, mode.size);
  for (const unsigned lane : SetBits(is_padded ? warp.executing : 0))
    is_padded &= rows.of_lane(lane).unknown == first.unknown;
  // The lanes of one store are told by their time from those of the next.
  warp.cluster.tick();
  for (const unsigned lane : SetBits(warp.executing)) {
    const Accessor who{step, warp, lane, mode.scope};
    const Place place = locate(who, mode.space, address_of(who), mode.size, "write");
    if (is_padded && place.space == Space::global)
      store_padded(who, place, mode.size, rows.of_lane(lane));
    else
      write_to(who, place, mode.size, rows.of_lane(lane));
  }
}

void decode_load(StepDecoder& decoder) {
  AccessMode mode = decode_size(decoder);
  mode.space = space_of(decoder.instruction().opcode, "LD");
  decode_memory_hints(decoder, mode);
  decoder.program().blocks_in_order |= mode.scope == Scope::device;
  if (mode.words() > 4 && mode.space == Space::global && decoder.instruction().operands.size() == 4)
    return decode_masked_load(decoder, mode);
  if (decoder.instruction().operands.size() > (mode.words() > 4 ? 3 : 2)) decoder.reject_operands();
  // The text of a 256-bit access names the upper half first.
  if (mode.words() > 4) decoder.result(1, 4);
  decoder.result(0, std::min<u8>(mode.words(), 4));
  decode_address(decoder, mode);
  decoder.step().op.mode = pack_mode(mode);
  const bool is_plain = mode.space == Space::global && !decoder.module().is_of_program;
  decoder.run_with(choose_load(decoder.step(), is_plain), is_plain ? Flow::plain : Flow::carrying);
}

void decode_store(StepDecoder& decoder) {
  AccessMode mode = decode_size(decoder);
  mode.space = space_of(decoder.instruction().opcode, "ST");
  decode_memory_hints(decoder, mode);
  decoder.program().blocks_in_order |= mode.scope == Scope::device;
  if (decoder.instruction().has("SYS") && mode.scope != Scope::none)
    decoder.facts().use = Facts::Use::volatile_store;
  decode_address(decoder, mode);
  decoder.source(operands::data, std::min<u8>(mode.words(), 4));
  if (mode.words() > 4) decoder.source(operands::more_data, 4);
  decoder.step().op.mode = pack_mode(mode);
  decoder.run_with(choose_store(decoder.step()), Flow::plain);
}

void decode_space_query(StepDecoder& decoder) {
  decoder.require_one_of({"E"});
  const auto wanted = static_cast<Space>(decoder.require_one_of({"G", "S", "L"}));
  AccessMode mode{.space = Space::generic};
  decoder.predicate_result(0);
  if (decoder.result(0) != slots::sink) decoder.reject_operands();
  decode_address(decoder, mode);
  decoder.step().op.mode = pack_mode(QueryMode{mode, wanted});
  decoder.run_with(query_space, Flow::plain);
}

void decode_matrix_load(StepDecoder& decoder) {
  AccessMode mode = decode_matrix_shape(decoder);
  decoder.result(0, mode.words());
  decode_address(decoder, mode);
  decoder.step().op.mode = pack_mode(mode);
  decoder.run_with(load_matrices, Flow::carrying);
}

void decode_matrix_store(StepDecoder& decoder) {
  AccessMode mode = decode_matrix_shape(decoder);
  decode_address(decoder, mode);
  decoder.source(operands::data, mode.words());
  decoder.step().op.mode = pack_mode(mode);
  decoder.run_with(store_matrices, Flow::plain);
}

}  // namespace workbench::emu

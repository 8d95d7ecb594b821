#include "base/text.hpp"
#include "device/tensor_map.hpp"
#include "emu/cluster.hpp"
#include "emu/instructions/async_copies.hpp"
#include "emu/instructions/bulk_transfer.hpp"
#include "emu/instructions/instructions.hpp"
#include "emu/ops/fragments.hpp"
#include "emu/paths.hpp"
#include "sass/widths.hpp"

// wgmma: D = A B + D for 64 rows, of which each warp of a warpgroup has 16. Each works out its own
// at once, and then waits for the other three. Their reads of shared memory are one stream's, so
// that one warp's wait covers them all, as on the hardware.
namespace workbench::emu {
namespace {

constexpr u32 a_operand = 0, b_operand = 1, c_operand = 2;
constexpr u32 depth_bytes = 32, chunk_bytes = 16, most_columns = 256;

enum class Factor : u8 { half, bfloat, tensor, four_three, five_two, signed_byte, byte, bit };

struct ProductMode {
  u8 column_tiles;
  Factor a, b;
  bool a_is_in_registers : 1, transposes_a : 1, transposes_b : 1, negates : 1;
  bool sums_in_f16 : 1, saturates : 1, has_addend : 1, closes_group : 1;

  bool is_integer() const { return a >= Factor::signed_byte; }
  u32 element_bytes() const { return a == Factor::tensor ? 4 : a <= Factor::bfloat ? 2 : 1; }
  u32 depth() const { return depth_bytes / element_bytes(); }
  u32 tile_words() const { return sums_in_f16 ? 2 : 4; }
};

FloatFormat format_of_factor(Factor factor) {
  return std::array{f16, bf16, tf32, e4m3, e5m2}[static_cast<u8>(factor)];
}

// A factor in shared memory. A *line* is a row of A or a column of B.
class SharedFactor {
 public:
  SharedFactor(const Accessor& who, u64 descriptor, bool is_transposed, u32 element_bytes)
      : who_(who),
        start_(field(descriptor, 0)),
        leading_(field(descriptor, 16)),
        stride_(field(descriptor, 32)),
        first_row_(descriptor >> 49 & 7),
        span_(descriptor >> 62 == 0 ? 0 : 256 >> (descriptor >> 62)),
        is_transposed_(is_transposed),
        element_bytes_(element_bytes) {}

  // Calls visit(line - first, k, element) for 8 lines. Gives a bit for each that has never-written
  // bits.
  u32 read(u32 first, bool is_noted, const auto& visit) const {
    u32 spoilt = 0;
    for (u32 chunk = 0; chunk < 16; ++chunk) {
      // Transposed, a chunk holds one k of all 8 lines.
      const u32 line = is_transposed_ ? 0 : chunk / 2;
      const Place place = chunk_at(
          is_transposed_ ? across(first, chunk) : along(first + line, chunk % 2), is_noted);
      std::array<u64, 2> unknown{};
      if (who_.warp.grid.watch == nullptr) std::memcpy(&unknown, place.unknown, sizeof unknown);
      if (is_transposed_) {
        for_each_element<u16>(place.bytes, [&](u32 i, u32 bits) { visit(i, chunk, bits); });
        if ((unknown[0] | unknown[1]) != 0)
          for_each_element<u16>(place.unknown,
                                [&](u32 i, u32 bits) { spoilt |= u32{bits != 0} << i; });
        continue;
      }
      const u32 k = chunk % 2 * chunk_bytes / element_bytes_;
      const auto take = [&](u32 i, u32 bits) { visit(line, k + i, bits); };
      if (element_bytes_ == 2) for_each_element<u16>(place.bytes, take);
      if (element_bytes_ == 1) for_each_element<u8>(place.bytes, take);
      if (element_bytes_ == 4) for_each_element<u32>(place.bytes, take);
      spoilt |= u32{(unknown[0] | unknown[1]) != 0} << line;
    }
    return spoilt;
  }

 private:
  static u32 field(u64 descriptor, u32 first_bit) {
    return (descriptor >> first_bit & 0x3fff) * chunk_bytes;
  }

  template <class Element>
  static void for_each_element(const u8* chunk, const auto& visit) {
    std::array<Element, chunk_bytes / sizeof(Element)> elements;
    std::memcpy(&elements, chunk, chunk_bytes);
#pragma GCC unroll 16
    for (u32 i = 0; i < elements.size(); ++i) visit(i, elements[i]);
  }

  u32 along(u32 line, u32 half) const {
    return line / 8 * stride_ + line % 8 * std::max(span_, chunk_bytes) +
           half * (span_ == 0 ? leading_ : chunk_bytes);
  }

  u32 across(u32 line, u32 k) const {
    if (span_ == 0) return line / 8 * stride_ + k / 8 * leading_ + k % 8 * chunk_bytes;
    return 2 * line / span_ * leading_ + 2 * line % span_ + k / 8 * stride_ + k % 8 * span_;
  }

  Place chunk_at(u32 offset, bool is_noted) const {
    const u32 address = device::swizzled(start_ + offset, span_, first_row_);
    Block& block = who_.warp.block;
    if (!is_noted && address + chunk_bytes <= block.grid.shared_end)
      return {Space::shared, address, block.shared.bytes(address), block.shared.unknown(address)};
    const Place place = locate(who_, Space::shared, address, chunk_bytes, "read");
    note(who_, place, {.size = chunk_bytes});
    return place;
  }

  const Accessor& who_;
  u32 start_, leading_, stride_, first_row_, span_;
  bool is_transposed_;
  u32 element_bytes_;
};

class Product {
 public:
  Product(const Step& step, Warp& warp)
      : step_(step),
        warp_(warp),
        mode_(mode_of<ProductMode>(step.op)),
        who_{step,
             warp,
             0,
             Scope::none,
             warp.cluster.stream(warp.block.product_streams[warp.index / warps_in_group]),
             true},
        adds_(mode_.has_addend && predicate_source(step.op, warp.registers(), 0) != 0) {}

  void run() {
    const TileA a = read_own_rows();
    const auto depth = static_cast<u8>(mode_.depth());
    if (mode_.is_integer()) {
      const IntegerRule rule{depth, mode_.a == Factor::signed_byte, mode_.b == Factor::signed_byte,
                             mode_.saturates, mode_.a == Factor::bit};
      return for_each_tile(
          [&](const TileB& b, TileC& sums) { accumulate_integers(rule, a, b, sums); });
    }
    const FloatProduct product({format_of_factor(mode_.a), format_of_factor(mode_.b), depth,
                                mode_.sums_in_f16, mode_.negates, mode_.element_bytes() == 1},
                               a);
    for_each_tile([&](const TileB& b, TileC& sums) { product.accumulate(b, sums); });
  }

 private:
  TileA read_own_rows() {
    const Slot first = step_.op.sources[a_operand];
    if (mode_.a_is_in_registers) {
      for (u32 word = 0; word < 4; ++word)
        for (const unsigned lane : SetBits(warp_.unwritten.lanes(first + word))) {
          spoilt_rows_ |= 1U << (word % 2 * 8 + lane / quad);
          origin_ = warp_.unwritten.origin(first + word, lane, step_.index);
        }
      return read_a(&warp_.rows[first], 8 * mode_.element_bytes(), tile_rows, mode_.depth());
    }
    TileA a;
    const SharedFactor factor(who_, uniform_pair(step_, warp_, a_operand), mode_.transposes_a,
                              mode_.element_bytes());
    for (const u32 row : {0, 8})
      spoilt_rows_ |= factor.read(warp_.index % warps_in_group * tile_rows + row, true,
                                  [&](u32 line, u32 k, u32 bits) { a[row + line][k] = bits; })
                      << row;
    return a;
  }

  void for_each_tile(const auto& accumulate) {
    const SharedFactor factor(who_, uniform_pair(step_, warp_, b_operand), mode_.transposes_b,
                              mode_.element_bytes());
    for (u32 tile = 0; tile < mode_.column_tiles; ++tile) {
      TileB b;
      // All four warps read the same B.
      const u32 spoilt = factor.read(tile * tile_columns, warp_.index % warps_in_group == 0,
                                     [&](u32 line, u32 k, u32 bits) { b[k][line] = bits; });
      const Slot from = step_.op.sources[c_operand] + tile * mode_.tile_words();
      const Slot to = step_.op.results[0] + tile * mode_.tile_words();
      TileC sums = adds_ ? read_sums(&warp_.rows[from], mode_.sums_in_f16, tile_rows) : TileC{};
      accumulate(b, sums);
      write_sums(&warp_.rows[to], mode_.sums_in_f16, tile_rows, sums);
      mark(from, to, spoilt);
    }
  }

  void mark(Slot from, Slot to, u32 spoilt_columns) const {
    Unwritten& unwritten = warp_.unwritten;
    for (u32 word = 0; word < mode_.tile_words(); ++word) {
      const LaneMask inherited = adds_ ? unwritten.lanes(from + word) : 0;
      if ((inherited | spoilt_columns | spoilt_rows_) == 0) {
        unwritten.mark_written(to + word, all_lanes);
        continue;
      }
      const u32 half = mode_.sums_in_f16 ? word : word / 2,
                columns = mode_.sums_in_f16 ? 3 : 1 << word % 2;
      Row bits;
      fill(bits, [&](unsigned lane) {
        return ones_if(has_lane(inherited, lane) ||
                       has_lane(spoilt_rows_, 8 * half + lane / quad) ||
                       (spoilt_columns >> lane % quad * 2 & columns) != 0);
      });
      unwritten.set_bits(to + word, all_lanes, bits,
                         inherited != 0
                             ? unwritten.origin(from + word, first_lane(inherited), step_.index)
                             : origin_);
    }
  }

  const Step& step_;
  Warp& warp_;
  ProductMode mode_;
  Accessor who_;
  bool adds_;
  u32 spoilt_rows_ = 0;
  Origin origin_{.kind = Origin::Kind::shared_memory, .step = step_.index};
};

u8 barrier_of_warpgroup(const Step& step, Warp& warp) {
  const u32 group = warp.index / warps_in_group;
  if ((group + 1) * warps_in_group > warp.grid.warps_in_block)
    fail(step, warp, 0, FaultKind::hazard,
         "all 128 threads of a warpgroup must execute this together", Cause::bad_mask);
  warp.block.barriers[named_barriers + group].expected_threads = warps_in_group * warp_size;
  return named_barriers + group;
}

// ptxas never writes this. In cuBLAS it follows an ARRIVE, as a barrier for the warpgroup.
void wait_for_warpgroup(const Step& step, Warp& warp) {
  const u8 barrier = barrier_of_warpgroup(step, warp);
  arrive(warp, warp.block.barriers[barrier].knowledge);
  park(warp, {all_lanes, warp.next, Path::Wait::own_warp, barrier, all_lanes});
}

void multiply(const Step& step, Warp& warp) {
  const u8 barrier = barrier_of_warpgroup(step, warp);
  sync_lanes(warp, all_lanes);
  // One that only closes a group has no descriptors, and perhaps no result.
  if (step.op.results[0] != slots::sink && uniform_pair(step, warp, b_operand) != 0)
    Product(step, warp).run();
  warp.closes_products = mode_of<ProductMode>(step.op).closes_group;
  park(warp, {all_lanes, warp.next, Path::Wait::own_warp, barrier, all_lanes});
}

void wait_for_products(const Step& step, Warp& warp) {
  finish_groups(warp, sass::matrix_barrier, step.op.mode);
}

void decode_types(StepDecoder& decoder, ProductMode& mode) {
  const sass::Instruction& instruction = decoder.instruction();
  constexpr std::array names = {"", "BF16", "TF32", "E4M3", "E5M2", "S8", "U8", "POPC"};
  std::vector<Factor> factors;
  for (const std::string& modifier : instruction.modifiers)
    if (const auto* name = std::ranges::find(names, modifier); name != names.end()) {
      factors.push_back(static_cast<Factor>(name - names.begin()));
      decoder.take(modifier);
    }
  mode.a = factors.empty() ? Factor::half : factors.front();
  mode.b = factors.empty() ? Factor::half : factors.back();
  if (mode.a == Factor::bit) decoder.require_one_of({"AND"});
  mode.saturates = mode.is_integer() && decoder.take("SAT");
  mode.sums_in_f16 = !mode.is_integer() && decoder.require_one_of({"F32", "F16"}) == 1;
  const sass::WarpgroupShape shape = sass::warpgroup_shape(instruction);
  if (shape.depth == (mode.a == Factor::bit ? 8 * depth_bytes : mode.depth()) &&
      shape.columns <= most_columns)
    decoder.take(shape.name);
  mode.column_tiles = shape.columns / tile_columns;
}

void decode_factors(StepDecoder& decoder, ProductMode& mode) {
  mode.a_is_in_registers = decoder.next_is(OperandKind::vector);
  if (mode.a_is_in_registers) {
    const sass::Operand& a = decoder.decorated_operand(OperandKind::vector);
    mode.negates = a.negated;
    decoder.bind_source(a_operand, vector_value(a.index, 4));
  }
  const sass::Operand& descriptors = decoder.decorated_operand(OperandKind::matrices);
  for (const std::string_view option : split(descriptors.suffix, '.')) {
    const bool may_transpose = mode.element_bytes() == 2;
    if (option == "negA" || option == "negB")
      mode.negates = !mode.negates;
    else if (option == "tnspA" && may_transpose)
      mode.transposes_a = true;
    else if (option == "tnspB" && may_transpose)
      mode.transposes_b = true;
    else if (!option.empty())
      decoder.reject_operands();
  }
  if (descriptors.index == sass::zero_register) return;
  for (u32 position = mode.a_is_in_registers ? b_operand : a_operand; position <= b_operand;
       ++position)
    decoder.need(decoder.bind_source(position, uniform_value(descriptors.index + 2 * position, 2)),
                 2, Need::Use::address);
}

}  // namespace

void decode_warpgroup_product(StepDecoder& decoder) {
  if (decoder.instruction().has("SP")) throw Unsupported("sparse " + decoder.instruction().opcode);
  ProductMode mode{};
  decode_types(decoder, mode);
  const u8 words = mode.column_tiles * mode.tile_words();
  decoder.result(0, words);
  decode_factors(decoder, mode);
  mode.has_addend = decoder.source(c_operand, words) != slots::zeros;
  if (decoder.next_is_predicate()) decoder.need(decoder.predicate_source(0), 1, Need::Use::branch);
  mode.closes_group = decoder.has_operand() &&
                      decoder.operand(OperandKind::scoreboard).index == sass::matrix_barrier;
  decoder.facts().whole_warp = true;
  decoder.step().op.mode = pack_mode(mode);
  decoder.run_with(multiply, Flow::control);
}

void decode_warpgroup_wait(StepDecoder& decoder) {
  if (decoder.take("WAIT")) {
    decoder.facts().whole_warp = true;
    return decoder.run_with(wait_for_warpgroup, Flow::control);
  }
  if (decoder.require_one_of({"ARRIVE", "DEPBAR"}) == 0) return decode_no_operation(decoder);
  decoder.require_one_of({"LE"});
  if (decoder.operand(OperandKind::scoreboard).index != sass::matrix_barrier)
    decoder.reject_operands();
  decoder.step().op.mode = decoder.operand(OperandKind::integer).value;
  decoder.run_with(wait_for_products, Flow::plain);
}

}  // namespace workbench::emu

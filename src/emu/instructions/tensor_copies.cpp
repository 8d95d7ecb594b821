#include <fmt/core.h>

#include "device/tensor_map.hpp"
#include "emu/cluster.hpp"
#include "emu/instructions/barrier_objects.hpp"
#include "emu/instructions/bulk_transfer.hpp"
#include "emu/instructions/instructions.hpp"

// cp.async.bulk.tensor and its reductions: a box of a tensor, to or from shared memory.
namespace workbench::emu {
namespace {

using device::TensorMap;

constexpr u32 box_operand = 0, map_operand = 1, mask_operand = 2;
constexpr u32 chunk_bytes = 16, box_alignment = 128;

struct TensorMode {
  u8 rank;
  bool loads, multicasts, reduces;
  Operation operation;
};

TensorMap read_map(const Accessor& who, u64 address, u32 rank) {
  require_alignment(who, address, device::tensor_map_alignment, "the address of its tensor map");
  constexpr u32 used_bytes = 64;
  Parcel parcel(used_bytes);
  fetch(who, {Space::global, address, used_bytes}, parcel, 0);
  device::TensorMapWords words{};
  std::memcpy(&words, parcel.bytes.data(), used_bytes);
  const std::optional<TensorMap> map = device::decode_tensor_map(words);
  if (!map || map->axes[0].step != 1)
    fail(who.step, who.warp, who.lane, FaultKind::unsupported,
         "the emulator lacks this kind of tensor map, or it is none");
  if (map->rank != rank || map->axes[0].box * map->element_bytes() % chunk_bytes != 0)
    fail(who.step, who.warp, who.lane, FaultKind::crash,
         fmt::format("this is no tensor map of {} axes; give one as tensormap(...)", rank),
         Cause::illegal_instruction);
  require_alignment(who, map->address, chunk_bytes, "the address of its tensor");
  return *map;
}

AtomicMode reduction_of(Operation operation, const TensorMap& map) {
  using enum Element;
  const Element element =
      std::array{integer, integer,      integer, integer, integer, integer,
                 half,    exact_single, single,  twice,   bfloat}[static_cast<u8>(map.element)];
  const bool is_signed =
      map.element == TensorMap::Element::s32 || map.element == TensorMap::Element::s64;
  return {
      {.size = static_cast<u8>(map.element_bytes()), .is_signed = is_signed}, operation, element};
}

// One copy. Its parcel holds the box row after row, a row being its extent along the first axis.
class BoxCopy {
 public:
  BoxCopy(const Step& step, Warp& warp)
      : issuer_{step, warp, first_lane(warp.executing)},
        mode_(mode_of<TensorMode>(step.op)),
        map_(read_map(issuer_, uniform_pair(step, warp, map_operand), mode_.rank)),
        shared_(word(0)),
        row_bytes_(map_.axes[0].box * map_.element_bytes()) {
    for (u32 axis = 1; axis < map_.rank; ++axis) rows_ *= count_along(axis);
    require_alignment(issuer_, shared_, box_alignment, "its address in shared memory");
    require_alignment(issuer_, corner(0) * map_.element_bytes(), chunk_bytes,
                      "its first coordinate");
    locate_range(issuer_, Space::shared, shared_, std::min<u64>(rows_ * row_bytes_, 1U << 24), 1,
                 mode_.loads ? "write" : "read");
  }

  void run() const { mode_.loads ? load() : store(); }

 private:
  u32 word(u32 index) const { return uniform_word(issuer_.step, issuer_.warp, box_operand, index); }
  s64 corner(u32 axis) const { return static_cast<s32>(word(axis + (mode_.loads ? 2 : 1))); }
  u32 count_along(u32 axis) const {
    return (map_.axes[axis].box + map_.axes[axis].step - 1) / map_.axes[axis].step;
  }

  // Calls visit(extent, offset in the parcel) for the part of each row that lies in the tensor.
  void for_each_row(const auto& visit) const {
    const s64 first = std::max<s64>(corner(0), 0);
    const u32 size = map_.element_bytes();
    // A store is not cut off within a chunk, so it may go a little beyond the tensor.
    const u64 unit = mode_.loads ? 1 : chunk_bytes / size;
    const auto edge = static_cast<s64>((map_.axes[0].length + unit - 1) / unit * unit);
    const s64 end = std::min(corner(0) + map_.axes[0].box, edge);
    for (u32 row = 0; row < rows_ && first < end; ++row) {
      u64 address = map_.address + first * size;
      bool is_inside = true;
      for (u32 axis = 1, left = row; axis < map_.rank; left /= count_along(axis++)) {
        const auto at =
            static_cast<u64>(corner(axis) + left % count_along(axis) * map_.axes[axis].step);
        is_inside &= at < map_.axes[axis].length;
        address += at * map_.axes[axis].stride_bytes;
      }
      if (is_inside)
        visit(Extent{Space::global, address, static_cast<u32>(end - first) * size},
              row * row_bytes_ + static_cast<u32>(first - corner(0)) * size);
    }
  }

  // Likewise for the chunks of the box, at their offsets in shared memory.
  void for_each_chunk(const auto& visit) const {
    const u32 start = shared_ & shared_offset_bits,
              pitch = std::max(row_bytes_, map_.swizzle_bytes);
    for (u32 row = 0; row < rows_; ++row)
      for (u32 at = 0; at < row_bytes_; at += chunk_bytes)
        visit(device::swizzled(start + row * pitch + at, map_.swizzle_bytes),
              row * row_bytes_ + at);
  }

  void load() const {
    const auto mask =
        mode_.multicasts
            ? std::optional<u16>(uniform_word(issuer_.step, issuer_.warp, mask_operand) >> 16)
            : std::nullopt;
    Parcel parcel(rows_ * row_bytes_);
    for (std::size_t at = 0; map_.fills_with_nan && at < parcel.bytes.size(); ++at)
      parcel.bytes[at] = at % 2 == 0 ? 0xf7 : 0x7f;
    for (const u32 block : destinations(issuer_, shared_, mask)) {
      const Transaction transaction(issuer_,
                                    mask ? block | (word(1) & shared_offset_bits) : word(1));
      const Accessor who = transaction.accessor(true);
      for_each_row([&](Extent row, u32 at) { fetch(who, row, parcel, at); });
      for_each_chunk([&](u32 offset, u32 at) {
        deliver(who, {Space::generic, in_cluster(block | offset), chunk_bytes}, parcel, at, {});
      });
      transaction.complete(parcel.bytes.size());
    }
  }

  void store() const {
    for (u32 axis = 0; axis < map_.rank; ++axis)
      if (corner(axis) < 0)
        fail(issuer_.step, issuer_.warp, issuer_.lane, FaultKind::crash,
             "a tensor store cannot start at a negative coordinate", Cause::illegal_instruction);
    const Accessor who = bulk_accessor(issuer_.step, issuer_.warp);
    const auto reduction =
        mode_.reduces ? std::optional(reduction_of(mode_.operation, map_)) : std::nullopt;
    Parcel parcel(rows_ * row_bytes_);
    for_each_chunk([&](u32 offset, u32 at) {
      fetch(who, {Space::shared, offset, chunk_bytes}, parcel, at);
    });
    for_each_row([&](Extent row, u32 at) { deliver(who, row, parcel, at, reduction); });
  }

  Accessor issuer_;
  TensorMode mode_;
  TensorMap map_;
  u32 shared_, row_bytes_;
  u64 rows_ = 1;
};

void copy_box(const Step& step, Warp& warp) { BoxCopy(step, warp).run(); }

}  // namespace

void decode_tensor_copy(StepDecoder& decoder) {
  const std::string& opcode = decoder.instruction().opcode;
  TensorMode mode{static_cast<u8>(1 + decoder.require_one_of({"1D", "2D", "3D", "4D", "5D"})),
                  opcode == "UTMALDG", decoder.take("MULTICAST"), opcode == "UTMAREDG"};
  if (mode.reduces) mode.operation = decode_atomic_operation(decoder);
  decode_uniform_tuple(decoder, box_operand);
  decode_uniform_tuple(decoder, map_operand);
  if (mode.multicasts)
    decoder.need(decoder.source(mask_operand), 1, Need::Use::address, 0xffff'0000);
  decode_cache_policy(decoder);
  decoder.program().has_reductions |= mode.reduces;
  decoder.step().op.mode = pack_mode(mode);
  decoder.run_with(copy_box, Flow::plain);
}

}  // namespace workbench::emu

#include "emu/instructions/fast_access.hpp"

#include "emu/cluster.hpp"
#include "emu/ops/simd.hpp"
#include "emu/watch.hpp"

namespace workbench::emu {
namespace {

template <u32 Size>
constexpr u32 words_in = Size < 4 ? 1 : Size / 4;

// The part of an element that goes in one register.
template <u32 Size>
using Piece = std::conditional_t<Size == 1, u8, std::conditional_t<Size == 2, u16, u32>>;

template <u32 Size>
u32 read_piece(const u8* element, u32 word) {
  Piece<Size> piece;
  std::memcpy(&piece, element + 4 * word, sizeof piece);
  return piece;
}

template <u32 Size>
void write_piece(u8* element, u32 word, u32 value) {
  const auto piece = static_cast<Piece<Size>>(value);
  std::memcpy(element + 4 * word, &piece, sizeof piece);
}

template <u32 Size>
void gather(const Step& step, Warp& warp, const u8* memory, const Row& offsets) {
  Row* const rows = &warp.rows[step.op.results[0]];
  for (u32 word = 0; word < words_in<Size>; ++word)
    fill(rows[word], [&](unsigned lane) { return read_piece<Size>(memory + offsets[lane], word); });
  if constexpr (Size < 4) {
    constexpr u32 spare_bits = 32 - 8 * Size;
    if (access_mode(step).is_signed)
      fill(*rows, [&](unsigned lane) {
        return static_cast<s32>((*rows)[lane] << spare_bits) >> spare_bits;
      });
  }
}

bool data_is_written(const Step& step, const Warp& warp, u32 words) {
  LaneMask unwritten = 0;
  for (u32 word = 0; word < words; ++word) unwritten |= warp.unwritten.lanes(data_slot(step, word));
  return (unwritten & warp.executing) == 0;
}

// Fills `offsets` with `offset(lane)`. A lane that sits out gets that of one that does not.
template <typename Offset>
AddressRange find_offsets(const Warp& warp, u32 size, Row& offsets, Offset offset) {
  const LaneMask executing = warp.executing;
  const u32 stand_in = offset(first_lane(executing));
  u32 lowest = ~0U, highest = 0, all_bits = 0;
  fill(offsets, [&](unsigned lane) {
    return stand_in ^ ((stand_in ^ offset(lane)) & (has_lane(executing, lane) ? ~0U : 0));
  });
  for (const u32 value : offsets) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    all_bits |= value;
  }
  // A misaligned lane makes a range that fits nowhere.
  return {lowest, all_bits % size == 0 ? u64{highest} + size : ~u64{0}};
}

// Calls visit(lane, count) for the executing lanes: singly, or as many as fill a line of the shadow
// where they lie side by side.
template <u32 Size>
void for_each_run(LaneMask executing, const Row& offsets, const auto& visit) {
  constexpr u32 run = std::min(Line::bytes / Size, warp_size);
  constexpr auto first_run = static_cast<LaneMask>(low_bits(run));
  for (unsigned first = 0; first < warp_size; first += run) {
    u32 strays = offsets[first] % (run * Size) | (~executing >> first & first_run);
    for (unsigned lane = 0; lane < run; ++lane)
      strays |= offsets[first + lane] - offsets[first] - lane * Size;
    if (strays == 0)
      visit(first, run);
    else
      for (const unsigned lane : SetBits(executing & first_run << first)) visit(lane, 1);
  }
}

Touch touch_of(u64 address, u32 size, u32 lanes) {
  return {.address = address, .size = size * lanes, .element_bytes = lanes > 1 ? size : 0};
}

// The bytes that each lane stores, one lane after another.
template <u32 Size>
struct alignas(64) Elements : std::array<u8, warp_size * Size> {
  Elements(const Step& step, const Warp& warp) {
    const Row* const rows = &warp.rows[step.op.sources[operands::data]];
    for (u32 word = 0; word < words_in<Size>; ++word)
      for_each_lane([&](unsigned lane) { write_piece<Size>(of(lane), word, rows[word][lane]); });
  }
  u8* of(unsigned lane) { return this->data() + lane * Size; }
};

// The allocation that every lane's access lies in.
struct Reach {
  u8* bytes = nullptr;  // null where there is none
  u64 address = 0;
  bool may_race = false;
  u8* written = nullptr;  // as in GlobalMemory::Allocation
};

// Offsets count from where an allocation with that high word would start, so the answer does too.
[[gnu::noinline]] Reach reach_placed(const Step& step, Warp& warp, u32 high, u64 begin, u64 end) {
  constexpr u64 words = u64{1} << 32;
  const u64 low = static_cast<u32>(begin + GlobalMemory::start), size = end - begin;
  const u64 base = low - step.offset;
  // No lane may have carried into the high word.
  if (end > words || low + size > words || base >= words || base + size > words) return {};
  const u64 address = u64{high} << 32 | low;
  GlobalMemory::Allocation* allocation = warp.grid.memory.placed_below(address);
  if (allocation == nullptr) return {};
  const u64 offset = address - allocation->address;
  u8* const bytes = allocation->quickly(offset, offset + size);
  if (bytes == nullptr) return {};
  if (!allocation->is_input) warp.cluster.worker.deferral.before_access(address);
  const auto shifted = [&](u8* start) {
    return reinterpret_cast<u8*>(reinterpret_cast<u64>(start) + offset - begin);
  };
  return {shifted(bytes), address - begin, !allocation->is_input && warp.grid.shadow != nullptr,
          allocation->written != nullptr ? shifted(allocation->written) : nullptr};
}

Reach reach(const Step& step, Warp& warp, u32 high, u64 begin, u64 end) {
  GlobalMemory::Allocation* allocation = warp.grid.memory.with_high_word(high);
  if (allocation == nullptr) return reach_placed(step, warp, high, begin, end);
  const u64 address = u64{high} << 32 | GlobalMemory::start;
  if (!allocation->is_input) warp.cluster.worker.deferral.before_access(address);
  return {allocation->quickly(begin, end), address,
          !allocation->is_input && warp.grid.shadow != nullptr};
}

Reach find_global(const Step& step, Warp& warp, u32 size, Row& offsets) {
  const Row& low = warp.rows[step.op.sources[operands::base]];
  const Row& high = (&low)[1];
  if (lanes_like_first(high, warp.executing) != warp.executing) return {};
  const u32 shift = step.offset - GlobalMemory::start;
  const AddressRange range =
      find_offsets(warp, size, offsets, [&](unsigned lane) { return low[lane] + shift; });
  return reach(step, warp, high[first_lane(warp.executing)], range.begin, range.end);
}

// The commonest access of all: each half of a full warp covers consecutive words.
constexpr u32 half_warp = warp_size / 2;

// memcpy would move 16 bytes at a time, and a wider load that follows would stall.
void copy_half(void* to, const void* from) {
  using Part [[gnu::vector_size(2 * half_warp), gnu::aligned(1), gnu::may_alias]] = u32;
  static_cast<Part*>(to)[0] = static_cast<const Part*>(from)[0];
  static_cast<Part*>(to)[1] = static_cast<const Part*>(from)[1];
}

using Halves = std::array<u32, 2>;

Reach find_consecutive(const Step& step, Warp& warp, Halves& offsets) {
  const Row& low = warp.rows[step.op.sources[operands::base]];
  const Row& high = (&low)[1];
  using Part [[gnu::vector_size(2 * half_warp), gnu::may_alias]] = u32;
  using Quarters [[gnu::vector_size(2 * half_warp)]] = u64;
  constexpr Part steps = {0, 4, 8, 12, 16, 20, 24, 28};
  const auto *lows = reinterpret_cast<const Part*>(&low),
             *highs = reinterpret_cast<const Part*>(&high);
  const Part first_half = steps + low[0], second_half = steps + low[half_warp];
  const auto strays = reinterpret_cast<Quarters>(
      (lows[0] ^ first_half) | (lows[1] ^ (first_half + 32)) | (lows[2] ^ second_half) |
      (lows[3] ^ (second_half + 32)) | (highs[0] ^ high[0]) | (highs[1] ^ high[0]) |
      (highs[2] ^ high[0]) | (highs[3] ^ high[0]));
  const u32 shift = step.offset - GlobalMemory::start;
  const u32 first = low[0] + shift, second = low[half_warp] + shift;
  if ((strays[0] | strays[1] | strays[2] | strays[3]) != 0 ||
      (~warp.executing | (first | second) % 4) != 0)
    return {};
  offsets = {first, second};
  return reach(step, warp, high[0], std::min(first, second),
               u64{std::max(first, second)} + 4 * half_warp);
}

// A later warp or block goes on from here. They are too many streams for the processor to spot.
void prefetch_after(const u8* half) { __builtin_prefetch(half + 6 * warp_size); }

// A survey spends most of its time on loads. False where the lanes must be taken one by one.
template <u32 Size>
bool load_watched(const Step& step, Warp& warp) {
  const Row& low = warp.rows[step.op.sources[operands::base]];
  const Row& high = (&low)[1];
  Row offsets;
  const u32 shift = step.offset - GlobalMemory::start;
  const AddressRange range =
      find_offsets(warp, Size, offsets, [&](unsigned lane) { return low[lane] + shift; });
  alignas(64) std::array<u8, warp_size * Size> elements;
  if (lanes_like_first(high, warp.executing) != warp.executing ||
      range.end > GlobalMemory::max_size ||
      !warp.grid.watch->read_all(high[first_lane(warp.executing)], offsets, Size, elements.data()))
    return false;
  fill(offsets, [](unsigned lane) { return lane * Size; });
  gather<Size>(step, warp, elements.data(), offsets);
  return true;
}

template <u32 Size>
void read_found(const Step& step, Warp& warp, const Reach& found, const Row& offsets) {
  if (found.may_race)
    for_each_run<Size>(warp.executing, offsets, [&](unsigned lane, u32 count) {
      note_global({step, warp, lane}, touch_of(found.address + offsets[lane], Size, count));
    });
  gather<Size>(step, warp, found.bytes, offsets);
}

template <u32 Size>
void load_global(const Step& step, Warp& warp) {
  Row offsets;
  const Reach found = find_global(step, warp, Size, offsets);
  if (found.bytes == nullptr) {
    if (warp.grid.watch == nullptr || !load_watched<Size>(step, warp)) load_each_lane(step, warp);
    return;
  }
  read_found<Size>(step, warp, found, offsets);
}

// For a whole program, whose global memory may never have been written.
template <u32 Size>
void load_followed(const Step& step, Warp& warp) {
  Row offsets;
  const Reach found = find_global(step, warp, Size, offsets);
  u32 written = ~0U;
  if (found.bytes != nullptr && found.written != nullptr)
    for (const u32 offset : offsets)
      for (u32 word = 0; word < words_in<Size>; ++word)
        written &= read_piece<Size>(found.written + offset, word);
  if (found.bytes == nullptr || static_cast<Piece<Size>>(~written) != 0)
    return load_each_lane(step, warp);
  read_found<Size>(step, warp, found, offsets);
  for (u32 word = 0; word < words_in<Size>; ++word)
    warp.unwritten.mark_written(step.op.results[0] + word, warp.executing);
}

// Calling the general one, with its large frame, would cost these as much as their work.
void load_words(const Step& step, Warp& warp) {
  static const Action in_general = vectorised<load_global<4>>();
  Halves offsets;
  const Reach found = find_consecutive(step, warp, offsets);
  if (found.bytes == nullptr || found.may_race) return in_general(step, warp);
  Row& row = warp.rows[step.op.results[0]];
  for (unsigned half = 0; half < 2; ++half) {
    prefetch_after(found.bytes + offsets[half]);
    copy_half(&row[half * half_warp], found.bytes + offsets[half]);
  }
}

template <u32 Size>
void copy_run(u8* to, const u8* from, u32 lanes) {
  if (lanes == 1)
    std::memcpy(to, from, Size);
  else if (Size == 1)
    std::memcpy(to, from, warp_size);
  else
    copy_half(to, from);
}

bool lines_differ(const u8* first, const u8* second) {
  u32 bits = 0;
  for (u32 word = 0; word < Line::bytes / 4; ++word)
    bits |= read_piece<4>(first, word) ^ read_piece<4>(second, word);
  return bits != 0;
}

template <u32 Size>
void store_run(const Accessor& who, const Reach& found, u32 offset, const u8* elements, u32 lanes) {
  u8* const bytes = found.bytes + offset;
  if (lanes > 1) prefetch_after(bytes);
  const u64 address = found.address + offset;
  const bool is_line = lanes * Size == Line::bytes && offset % Line::bytes == 0;
  if (found.may_race &&
      !(is_line &&
        note_first_write(who, address, Size, lines_differ(bytes, elements), bytes, elements))) {
    Touch touch = touch_of(address, Size, lanes);
    touch.kind = Access::write;
    touch.before = bytes;
    touch.after = elements;
    note_global(who, touch);
  }
  copy_run<Size>(bytes, elements, lanes);
  if (found.written != nullptr) std::memset(found.written + offset, 0xff, Size * lanes);
}

template <u32 Size>
void store_global(const Step& step, Warp& warp) {
  if (!data_is_written(step, warp, words_in<Size>)) return store_each_lane(step, warp);
  Row offsets;
  const Reach found = find_global(step, warp, Size, offsets);
  if (found.bytes == nullptr) return store_each_lane(step, warp);
  Elements<Size> elements(step, warp);
  warp.cluster.tick();
  for_each_run<Size>(warp.executing, offsets, [&](unsigned lane, u32 count) {
    store_run<Size>({step, warp, lane}, found, offsets[lane], elements.of(lane), count);
  });
}

void store_words(const Step& step, Warp& warp) {
  static const Action in_general = vectorised<store_global<4>>();
  Halves offsets;
  const Reach found = find_consecutive(step, warp, offsets);
  if (found.bytes == nullptr || !data_is_written(step, warp, 1)) return in_general(step, warp);
  warp.cluster.tick();
  const Row& row = warp.rows[step.op.sources[operands::data]];
  for (unsigned half = 0; half < 2; ++half)
    store_run<4>({step, warp, half * half_warp}, found, offsets[half],
                 reinterpret_cast<const u8*>(&row[half * half_warp]), half_warp);
}

std::optional<AddressRange> find_shared(const Step& step, Warp& warp, u32 size, Row& offsets) {
  const Row& base = warp.rows[step.op.sources[operands::base]];
  const u32 shift = warp.rows[step.op.sources[operands::uniform]][0] + step.offset;
  const u32 scale = access_mode(step).scale;
  const u32 kept = warp.cluster.blocks.size() > 1 ? shared_offset_bits : ~0U;
  const AddressRange range = find_offsets(
      warp, size, offsets, [&](unsigned lane) { return (base[lane] * scale + shift) & kept; });
  if (warp.program.polls_barrier_objects || range.begin < warp.grid.module.reserved_shared_bytes ||
      range.end > warp.grid.shared_end)
    return std::nullopt;
  warp.block.shared_reach = std::max(warp.block.shared_reach, range.end);
  return range;
}

template <u32 Size>
bool is_written(TrackedMemory& memory, AddressRange range, const Row& offsets) {
  u32 unknown = 0;
  // It is quicker to look at all of a short range, and there is seldom a gap in it.
  if (Size >= 4 && range.end - range.begin <= warp_size * Size) {
    for (u64 at = range.begin; at < range.end; at += 4)
      unknown |= read_piece<4>(memory.unknown(at), 0);
    if (unknown == 0) return true;
  }
  unknown = 0;
  for (const u32 offset : offsets)
    for (u32 word = 0; word < words_in<Size>; ++word)
      unknown |= read_piece<Size>(memory.unknown(offset), word);
  return unknown == 0;
}

// False, and nothing is done, where the lanes must be taken one by one.
template <u32 Size>
bool read_shared(const Step& step, Warp& warp, Row& offsets) {
  Block& block = warp.block;
  const std::optional<AddressRange> range = find_shared(step, warp, Size, offsets);
  if (!range || !is_written<Size>(block.shared, *range, offsets) ||
      (warp.grid.watch != nullptr && warp.grid.watch->is_spoiling()))
    return false;
  if (!block.shadow.postpone(step, warp, offsets, Size, *range))
    for_each_run<Size>(warp.executing, offsets, [&](unsigned lane, u32 count) {
      block.shadow.note({step, warp, lane}, touch_of(offsets[lane], Size, count));
    });
  return true;
}

template <u32 Size>
void load_shared(const Step& step, Warp& warp) {
  Row offsets;
  if (!read_shared<Size>(step, warp, offsets)) return load_each_lane(step, warp);
  gather<Size>(step, warp, warp.block.shared.bytes(0), offsets);
  for (u32 word = 0; word < words_in<Size>; ++word)
    warp.unwritten.mark_written(step.op.results[0] + word, warp.executing);
}

template <u32 Size>
void store_shared(const Step& step, Warp& warp) {
  static constexpr std::array<u8, Line::bytes> known{};
  Row offsets;
  if (!data_is_written(step, warp, words_in<Size>) || !find_shared(step, warp, Size, offsets))
    return store_each_lane(step, warp);
  Block& block = warp.block;
  Elements<Size> elements(step, warp);
  warp.cluster.tick();
  for_each_run<Size>(warp.executing, offsets, [&](unsigned lane, u32 count) {
    u8 *const bytes = block.shared.bytes(offsets[lane]), *const unknown =
                                                             block.shared.unknown(offsets[lane]);
    block.shadow.note({step, warp, lane},
                      {offsets[lane], Size * count, Access::write, count > 1 ? Size : 0, false,
                       bytes, elements.of(lane), unknown, known.data()});
    copy_run<Size>(bytes, elements.of(lane), count);
    copy_run<Size>(unknown, known.data(), count);
  });
}

enum class Task { plain_load, followed_load, store };

bool has_plain_address(const Step& step) {
  return access_mode(step).wide_base && access_mode(step).scope == Scope::none &&
         step.op.sources[operands::uniform] == slots::zeros;
}

template <u32 Size>
Action choose_sized(const Step& step, Task task) {
  const Space space = access_mode(step).space;
  const bool stores = task == Task::store;
  if (space == Space::shared)
    return stores ? vectorised<store_shared<Size>>() : vectorised<load_shared<Size>>();
  if (space == Space::global && has_plain_address(step) && task == Task::followed_load)
    return vectorised<load_followed<Size>>();
  if (space == Space::global && has_plain_address(step) && Size == 4)
    return stores ? vectorised<store_words>() : vectorised<load_words>();
  if (space == Space::global && has_plain_address(step))
    return stores ? vectorised<store_global<Size>>() : vectorised<load_global<Size>>();
  return stores ? store_each_lane : load_each_lane;
}

Action choose(const Step& step, Task task) {
  switch (access_mode(step).size) {
    case 1: return choose_sized<1>(step, task);
    case 2: return choose_sized<2>(step, task);
    case 4: return choose_sized<4>(step, task);
    case 8: return choose_sized<8>(step, task);
    case 16: return choose_sized<16>(step, task);
    default: return task == Task::store ? store_each_lane : load_each_lane;
  }
}

}  // namespace

bool read_matrix_rows(const Step& step, Warp& warp, Row& offsets) {
  static const auto read = vectorised<read_shared<16>>();
  return read(step, warp, offsets);
}

Action choose_load(const Step& step, bool is_plain) {
  return choose(step, is_plain ? Task::plain_load : Task::followed_load);
}
Action choose_store(const Step& step) { return choose(step, Task::store); }

}  // namespace workbench::emu

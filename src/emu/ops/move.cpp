// Moves and selections, and traffic among predicates and registers.

#include "emu/ops/float_format.hpp"
#include "emu/ops/logic.hpp"
#include "emu/ops/opcodes.hpp"
#include "emu/ops/simd.hpp"

namespace workbench::emu {
namespace {

constexpr u8 predicate_count = 7;

template <unsigned Words>
void move(const Op& op, Registers file) {
  for (unsigned word = 0; word < Words; ++word) {
    const Row& from = source(op, file, 0, word);
    fill(result(op, file, 0, word), [&](unsigned lane) { return from[lane]; });
  }
}

u32 choose(LaneMask firsts, unsigned lane, u32 first, u32 second) {
  return has_lane(firsts, lane) ? first : second;
}

template <unsigned Words>
void select(const Op& op, Registers file) {
  const LaneMask firsts = predicate_source(op, file, 0);
  for (unsigned word = 0; word < Words; ++word) {
    const Row& a = source(op, file, 0, word);
    const Row& b = source(op, file, 1, word);
    fill(result(op, file, 0, word),
         [&](unsigned lane) { return choose(firsts, lane, a[lane], b[lane]); });
  }
}

struct alignas(u64) FloatSelectMode {
  bool flush;
  Sign a, b;
};

void select_float(const Op& op, Registers file) {
  const auto mode = mode_of<FloatSelectMode>(op);
  const LaneMask firsts = predicate_source(op, file, 0);
  const Lanes<u32> a(op, file, 0), b(op, file, 1);
  produce(op, file, [&](unsigned lane) {
    return f32.flush_if(mode.flush,
                        choose(firsts, lane, mode.a.apply(a[lane]), mode.b.apply(b[lane])));
  });
}

struct alignas(u64) PredicateLogicMode {
  std::array<u8, 2> tables{};
  bool from_signs = false;
};

void predicate_logic(const Op& op, Registers file) {
  const auto mode = mode_of<PredicateLogicMode>(op);
  const auto input = [&](std::size_t slot) {
    if (!mode.from_signs) return predicate_source(op, file, slot);
    const Row& row = source(op, file, slot);
    return make_mask([&](unsigned lane) { return static_cast<s32>(row[lane]) < 0; });
  };
  const LaneMask a = input(0), b = input(1), c = input(2);
  predicate_result(op, file, 1) = look_up(mode.tables[1], a, b, c);
  predicate_result(op, file, 0) = look_up(mode.tables[0], a, b, c);
}

// Bit n of one byte of a register stands for predicate n, where `mask` has that bit.
struct PredicateFileMode {
  u8 byte = 0;
  u8 mask = 0;
};

// Lists all seven predicates, with PT for those that the mask leaves out.
u8 take_predicate_mask(Decoder& decoder, bool uniform, std::vector<Predicate>& listed) {
  const auto mask = static_cast<u8>(decoder.at_end() ? 0xff : decoder.literal(~0U));
  for (u8 index = 0; index < predicate_count; ++index)
    listed.push_back(((mask >> index) & 1) != 0 ? Predicate{index, uniform} : Predicate{});
  return mask;
}

void predicates_to_register(const Op& op, Registers file) {
  const auto mode = mode_of<PredicateFileMode>(op);
  Row packed{};
  for (unsigned index = 0; index < predicate_count; ++index) {
    const LaneMask set = predicate_source(op, file, index);
    for_each_lane([&](unsigned lane) { packed[lane] |= u32{has_lane(set, lane)} << index; });
  }
  const Lanes<u32> rest(op, file, 0);
  const u32 mask = u32{mode.mask} << (8 * mode.byte);
  produce(op, file, [&](unsigned lane) {
    return (rest[lane] & ~mask) | ((packed[lane] << (8 * mode.byte)) & mask);
  });
}

void register_to_predicates(const Op& op, Registers file) {
  const Row& packed = source(op, file, 0);
  for (unsigned index = 0; index < predicate_count; ++index) {
    const u32 bit = 1U << (8 * mode_of<PredicateFileMode>(op).byte + index);
    predicate_result(op, file, index) =
        make_mask([&](unsigned lane) { return (packed[lane] & bit) != 0; });
  }
}

}  // namespace

Handler move_handler() { return vectorised<move<1>>(); }

Form decode_mov(Decoder& decoder) {
  decoder.take("SPILL");  // of a uniform register, which R2UR.FILL brings back
  const bool wide = decoder.take("64");
  decoder.operands(1, wide ? 2 : 1);
  return decoder.finish(wide ? vectorised<move<2>>() : move_handler());
}

Form decode_sel(Decoder& decoder) {
  const bool wide = decoder.take("64");
  decoder.operands(2, wide ? 2 : 1);
  decoder.predicate_source();
  return decoder.finish(wide ? vectorised<select<2>>() : vectorised<select<1>>());
}

Form decode_fsel(Decoder& decoder) {
  decoder.result();
  const FloatSelectMode mode{decoder.take("FTZ"), decoder.float_source(), decoder.float_source()};
  decoder.predicate_source();
  const bool plain = !mode.flush && !mode.a.any() && !mode.b.any();
  return decoder.finish(plain ? vectorised<select<1>>() : vectorised<select_float>(), mode);
}

Form decode_plop3(Decoder& decoder) {
  decoder.require("LUT");
  decoder.predicate_result();
  decoder.predicate_result();
  PredicateLogicMode mode{.from_signs = !decoder.next_is_predicate()};
  for (unsigned slot = 0; slot < 3; ++slot) {
    if (!mode.from_signs) {
      decoder.predicate_source();
      continue;
    }
    decoder.require_suffix("SIGN");
    decoder.source();
  }
  for (u8& table : mode.tables) table = static_cast<u8>(decoder.literal(0xff));
  return decoder.finish(vectorised<predicate_logic>(), mode);
}

Form decode_p2r(Decoder& decoder) {
  PredicateFileMode mode{decoder.take<u8>({{"B1", 1}, {"B2", 2}, {"B3", 3}}).value_or(0)};
  decoder.result();
  const bool uniform = decoder.predicate_file();
  if (!decoder.at_end()) decoder.source();
  decoder.form().sources.resize(1);
  mode.mask = take_predicate_mask(decoder, uniform, decoder.form().predicate_sources);
  return decoder.finish(vectorised<predicates_to_register>(), mode);
}

Form decode_r2p(Decoder& decoder) {
  const bool uniform = decoder.predicate_file();
  const PredicateFileMode mode{decoder.take_part(8)};
  decoder.source();
  take_predicate_mask(decoder, uniform, decoder.form().predicate_results);
  return decoder.finish(vectorised<register_to_predicates>(), mode);
}

}  // namespace workbench::emu

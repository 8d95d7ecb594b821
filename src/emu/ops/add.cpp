// Integer sums and products, with their carries.

#include <bit>
#include <utility>

#include "emu/ops/opcodes.hpp"
#include "emu/ops/simd.hpp"

namespace workbench::emu {
namespace {

// The adder negates a term by inverting it and adding 1 in full width, so -0 carries. With .X the
// term is only inverted, and the predicates bring the carries in.
struct alignas(u64) AddMode {
  std::array<bool, 3> inverts{};
  u8 increment = 0;
  bool carries_out = false;
  u8 shift = 0;
  bool extends = false;  // LEA.SX32: the high word is the low one's sign

  void take_term(Decoder& decoder, std::size_t slot, bool extended, unsigned words = 1) {
    inverts.at(slot) = decoder.negatable_source(extended, words);
    if (inverts.at(slot) && !extended) ++increment;
    if (inverts[0] && inverts[1]) throw Unsupported("negating both of the first two sources");
  }
  [[nodiscard]] bool plain() const { return !inverts[0] && !inverts[1] && !inverts[2]; }
};

void take_carries_in(Decoder& decoder, bool extended, unsigned count) {
  if (!extended) return;
  for (unsigned i = 0; i < count; ++i) decoder.predicate_source();
}

template <unsigned CarriesIn>
auto increments(const Op& op, Registers file, AddMode mode) {
  const LaneMask first = CarriesIn > 0 ? predicate_source(op, file, 0) : 0;
  const LaneMask second = CarriesIn > 1 ? predicate_source(op, file, 1) : 0;
  return [=, constant = u32{mode.increment}](unsigned lane) {
    return constant + has_lane(first, lane) + has_lane(second, lane);
  };
}

// Adds `term` to `sum`, and gives the carry.
template <class Word>
u32 accumulate(Word& sum, Word term) {
  sum += term;
  return sum < term;
}

// Sets the result to `sum(lane, carry)`, and the first predicate result to the carries.
template <class Word, class Sum>
void produce_with_carry(const Op& op, Registers file, AddMode mode, Sum sum) {
  Row carries;
  produce<Word>(op, file, [&](unsigned lane) { return sum(lane, carries[lane]); });
  if (mode.carries_out)
    predicate_result(op, file, 0) = make_mask([&](unsigned lane) { return carries[lane] != 0; });
}

// Handlers write every result that is listed, so carries that nobody wants are not.
void take_carries_out(Decoder& decoder, AddMode& mode, unsigned count) {
  for (unsigned i = 0; i < count; ++i) mode.carries_out |= decoder.optional_predicate_result();
  if (!mode.carries_out) decoder.form().predicate_results.clear();
}

struct Pair {
  u32 low, high;
};

// Sets the result to a wide source plus `term(lane)`. Staying in 32 bits saves shuffling lanes.
template <class Term>
void add_to_pair(const Op& op, Registers file, std::size_t slot, Term term) {
  const Row* const addend = &source(op, file, slot);
  Row* const sum = &result(op, file);
  for_each_lane([&](unsigned lane) {
    Pair pair = term(lane);
    pair.high += addend[1][lane] + accumulate(pair.low, addend[0][lane]);
    sum[0][lane] = pair.low;
    sum[1][lane] = pair.high;
  });
}

void add_two_pairs(const Op& op, Registers file) {
  const Row* const a = &source(op, file, 0);
  add_to_pair(op, file, 1, [&](unsigned lane) { return Pair{a[0][lane], a[1][lane]}; });
}

void add_three_plain(const Op& op, Registers file) {
  const Lanes<u32> a(op, file, 0), b(op, file, 1), c(op, file, 2);
  produce(op, file, [&](unsigned lane) { return a[lane] + b[lane] + c[lane]; });
}

// Three terms can carry twice: the first predicate says at least once, and the second twice.
template <class Word, unsigned CarriesIn, bool CarriesOut>
void add_three(const Op& op, Registers file) {
  const auto mode = mode_of<AddMode>(op);
  const Lanes<Word> a(op, file, 0), b(op, file, 1), c(op, file, 2);
  const auto increment = increments<CarriesIn>(op, file, mode);
  Row carries;
  produce<Word>(op, file, [&](unsigned lane) {
    Word sum = a[lane] ^ ones_if<Word>(mode.inverts[0]);
    u32 count = accumulate<Word>(sum, b[lane] ^ ones_if<Word>(mode.inverts[1]));
    count += accumulate<Word>(sum, c[lane] ^ ones_if<Word>(mode.inverts[2]));
    carries[lane] = count + accumulate<Word>(sum, increment(lane));
    return sum;
  });
  if constexpr (CarriesOut) {
    predicate_result(op, file, 1) = make_mask([&](unsigned lane) { return carries[lane] == 2; });
    predicate_result(op, file, 0) = make_mask([&](unsigned lane) { return carries[lane] != 0; });
  }
}

template <class Word>
Handler add_three_handler(bool extended, bool carries_out) {
  if (extended && carries_out) return vectorised<add_three<Word, 2, true>>();
  if (extended) return vectorised<add_three<Word, 2, false>>();
  return carries_out ? vectorised<add_three<Word, 0, true>>()
                     : vectorised<add_three<Word, 0, false>>();
}

// IADD is IADD3 without its third term and its second carries.
Form decode_sum(Decoder& decoder, unsigned terms) {
  const unsigned words = decoder.take("64") ? 2 : 1;
  const bool extended = decoder.take("X");
  AddMode mode;
  decoder.result(words);
  take_carries_out(decoder, mode, terms - 1);
  // nvdisasm leaves out either carry if it is PT, so only the word says which one is printed.
  std::vector<Predicate>& carries = decoder.form().predicate_results;
  if (carries.size() == 2 && carries[1].index == Predicate{}.index &&
      decoder.bits(81, 3) == Predicate{}.index)
    std::swap(carries[0], carries[1]);
  for (unsigned slot = 0; slot < terms; ++slot) mode.take_term(decoder, slot, extended, words);
  take_carries_in(decoder, extended, terms - 1);

  Form& form = decoder.form();
  form.sources.resize(3, Value{.words = static_cast<u8>(words)});
  if (extended) form.predicate_sources.resize(2, Predicate{.negated = true});
  if (mode.carries_out) form.predicate_results.resize(2);

  const bool plain = mode.plain() && !extended && !mode.carries_out;
  if (plain && words == 1) return decoder.finish(vectorised<add_three_plain>());
  if (plain && form.sources[2].kind == Value::Kind::zero)
    return decoder.finish(vectorised<add_two_pairs>());
  return decoder.finish(words == 2 ? add_three_handler<u64>(extended, mode.carries_out)
                                   : add_three_handler<u32>(extended, mode.carries_out),
                        mode);
}

void multiply_add_plain(const Op& op, Registers file) {
  const Lanes<u32> a(op, file, 0), b(op, file, 1), c(op, file, 2);
  produce(op, file, [&](unsigned lane) { return a[lane] * b[lane] + c[lane]; });
}

template <unsigned CarriesIn>
void multiply_add(const Op& op, Registers file) {
  const auto mode = mode_of<AddMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1), c(op, file, 2);
  const auto increment = increments<CarriesIn>(op, file, mode);
  produce(op, file, [&](unsigned lane) {
    return a[lane] * b[lane] + (c[lane] ^ ones_if(mode.inverts[2])) + increment(lane);
  });
}

template <bool Signed>
u64 full_product(u32 a, u32 b) {
  return Signed ? static_cast<u64>(s64{static_cast<s32>(a)} * static_cast<s32>(b)) : u64{a} * b;
}

template <bool Signed>
void multiply_wide_plain(const Op& op, Registers file) {
  const Lanes<u32> a(op, file, 0), b(op, file, 1);
  add_to_pair(op, file, 2, [&](unsigned lane) {
    return Pair{a[lane] * b[lane], static_cast<u32>(full_product<Signed>(a[lane], b[lane]) >> 32)};
  });
}

// Indexing an array: b is a constant power of two.
template <class Integer>
void scale_wide(const Op& op, Registers file) {
  const unsigned shift = mode_of<AddMode>(op).shift;
  const Lanes<u32> a(op, file, 0);
  add_to_pair(op, file, 2, [&](unsigned lane) {
    return Pair{a[lane] << shift, static_cast<u32>(static_cast<Integer>(a[lane]) >> (32 - shift))};
  });
}

// .WIDE keeps the whole 64-bit sum, and .HI (a `Word` of u32) its high half.
template <class Word, bool Signed>
void multiply_wide(const Op& op, Registers file) {
  const auto mode = mode_of<AddMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1);
  const Lanes<u64> c(op, file, 2);
  const auto increment = increments<1>(op, file, mode);
  produce_with_carry<Word>(op, file, mode, [&](unsigned lane, u32& carry) {
    u64 sum = full_product<Signed>(a[lane], b[lane]);
    carry = accumulate<u64>(sum, c[lane] ^ ones_if<u64>(mode.inverts[2]));
    carry += accumulate<u64>(sum, increment(lane));
    return static_cast<Word>(sum >> (64 - 8 * sizeof(Word)));
  });
}

template <bool Signed>
Form finish_wide_product(Decoder& decoder, AddMode mode, bool high, bool extended) {
  if (!high && !extended && mode.plain() && !mode.carries_out) {
    const Value& b = decoder.form().sources[1];
    mode.shift = static_cast<u8>(std::countr_zero(b.bits));
    const bool scales = b.kind == Value::Kind::immediate && std::has_single_bit(b.bits) &&
                        mode.shift > 0 && mode.shift < 31;
    return decoder.finish(scales ? vectorised<scale_wide<std::conditional_t<Signed, s32, u32>>>()
                                 : vectorised<multiply_wide_plain<Signed>>(),
                          mode);
  }
  decoder.form().predicate_sources.resize(1, Predicate{.negated = true});
  return decoder.finish(
      high ? vectorised<multiply_wide<u32, Signed>>() : vectorised<multiply_wide<u64, Signed>>(),
      mode);
}

// Adds b to one word of the pair c:a shifted left.
template <bool High, unsigned CarriesIn>
void shift_add(const Op& op, Registers file) {
  const auto mode = mode_of<AddMode>(op);
  const Lanes<u32> a(op, file, 0), b(op, file, 1), c(op, file, 2);
  const auto increment = increments<CarriesIn>(op, file, mode);
  produce_with_carry<u32>(op, file, mode, [&](unsigned lane, u32& carry) {
    const u32 top = c[lane] | (ones_if(mode.extends) & ones_if(static_cast<s32>(a[lane]) < 0));
    const u32 shifted =
        High ? top << mode.shift | a[lane] >> 1 >> (31 - mode.shift) : a[lane] << mode.shift;
    u32 sum = shifted ^ ones_if(mode.inverts[0]);
    carry = accumulate(sum, b[lane] ^ ones_if(mode.inverts[1]));
    carry += accumulate(sum, increment(lane));
    return sum;
  });
}

void shift_add_plain(const Op& op, Registers file) {
  const unsigned shift = mode_of<AddMode>(op).shift;
  const Lanes<u32> a(op, file, 0), b(op, file, 1);
  produce(op, file, [&](unsigned lane) { return (a[lane] << shift) + b[lane]; });
}

Handler shift_add_handler(AddMode mode, bool high, bool extended) {
  if (high) return extended ? vectorised<shift_add<true, 1>>() : vectorised<shift_add<true, 0>>();
  if (extended) return vectorised<shift_add<false, 1>>();
  return mode.plain() && !mode.carries_out ? vectorised<shift_add_plain>()
                                           : vectorised<shift_add<false, 0>>();
}

}  // namespace

Form decode_iadd(Decoder& decoder) { return decode_sum(decoder, 2); }
Form decode_iadd3(Decoder& decoder) { return decode_sum(decoder, 3); }

Form decode_imad(Decoder& decoder) {
  const bool wide = decoder.take("WIDE");
  const bool high = !wide && decoder.take("HI");
  const bool is_signed = !decoder.take("U32");
  const bool extended = decoder.take("X");
  // These are nvdisasm's names for a product with 0, 1 or a power of two.
  for (const char* alias : {"MOV", "IADD", "SHL"}) decoder.take(alias);

  AddMode mode;
  decoder.result(wide ? 2 : 1);
  if (wide || high) take_carries_out(decoder, mode, 1);
  decoder.source();
  decoder.source();
  mode.take_term(decoder, 2, extended, wide || high ? 2 : 1);
  take_carries_in(decoder, extended, 1);

  if (wide || high)
    return is_signed ? finish_wide_product<true>(decoder, mode, high, extended)
                     : finish_wide_product<false>(decoder, mode, high, extended);
  if (extended) return decoder.finish(vectorised<multiply_add<1>>(), mode);
  return decoder.finish(
      mode.plain() ? vectorised<multiply_add_plain>() : vectorised<multiply_add<0>>(), mode);
}

Form decode_lea(Decoder& decoder) {
  const bool high = decoder.take("HI");
  const bool extended = decoder.take("X");
  AddMode mode{.extends = high && decoder.take("SX32")};
  decoder.result();
  take_carries_out(decoder, mode, 1);
  mode.take_term(decoder, 0, extended);
  mode.take_term(decoder, 1, extended);

  if (high && !mode.extends) decoder.source();
  Form& form = decoder.form();
  form.sources.resize(3);
  mode.shift = static_cast<u8>(decoder.literal(31));
  take_carries_in(decoder, extended, 1);
  return decoder.finish(shift_add_handler(mode, high, extended), mode);
}

}  // namespace workbench::emu

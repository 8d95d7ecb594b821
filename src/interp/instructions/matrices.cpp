// Matrices that are spread over a warp. Each group of four lanes holds a row of 8 by 8 tiles.
#include "interp/instructions/decode.hpp"
#include "interp/instructions/formula.hpp"
#include "interp/meeting.hpp"
#include "interp/range.hpp"

namespace workbench::interp {
namespace {

Run by_whole_warp(Form& form, std::vector<Source> offered, decltype(Gathering::finish) finish) {
  form.require(form.take("sync") && form.take("aligned"));
  return gather({Gathering::Attendance::aligned,
                 {},
                 std::move(offered),
                 [finish = std::move(finish)](Thread& thread, const Meeting& meeting) {
                   if (meeting.lanes != ~0U)
                     throw thread.fault(Fault::Cause::bad_mask, "part of its warp is missing");
                   finish(thread, meeting);
                 },
                 end_in_step});
}

Run transfer(Form& form, bool stores) {
  const bool transposes = form.take("trans");
  const int tiles = form.choose({"x1", "x2", "x4"});
  form.require(tiles >= 0 && form.take("m8n8") && form.take("b16"));
  const Space space = form.take_space();
  const std::vector<Target> targets = stores ? std::vector<Target>() : form.targets();
  Address address = form.address(space);
  const std::vector<Source> sources = stores ? form.sources(Type::b32) : std::vector<Source>();
  form.require(targets.size() + sources.size() == 1U << tiles);
  return by_whole_warp(form, {address.base}, [=](Thread& thread, const Meeting& meeting) {
    for (unsigned tile = 0; tile < 1U << tiles; ++tile) {
      Value pair = stores ? thread.read(sources[tile]) : Value{};
      for (unsigned half = 0; half < 2; ++half) {
        unsigned row = thread.lane() / 4, column = thread.lane() % 4 * 2 + half;
        if (transposes) std::swap(row, column);
        Value start = meeting.offer(tile * 8 + row);
        start.bits += address.offset;
        const Place place = locate(thread, address.space, start, 16, 16).after(column * 2);
        if (stores)
          store(thread, place, 2, slice(pair, half * 16, 16));
        else
          insert(pair, load(thread, place, 2), half * 16, 16);
      }
      if (!stores) thread.write(targets[tile], pair);
    }
  });
}

Run transpose(Form& form) {
  form.require(form.take("m8n8") && form.take("trans") && form.take("b16"));
  const Target target = form.target();
  return by_whole_warp(form, {form.source(Type::b32)}, [=](Thread& thread, const Meeting& meeting) {
    const unsigned column = thread.lane() / 4;
    Value pair;
    for (unsigned half = 0; half < 2; ++half) {
      const Value& theirs = meeting.offer((thread.lane() % 4 * 2 + half) * 4 + column / 2);
      insert(pair, slice(theirs, column % 2 * 16, 16), half * 16, 16);
    }
    thread.write(target, pair);
  });
}

// One of the two factors, as its lanes offered it. A is indexed by row and B by column.
struct Factor {
  Type type;
  unsigned first_offer, tiles_across;

  Value at(const Meeting& meeting, unsigned line, unsigned k) const {
    const unsigned width = width_of(type), each = std::max(32 / width, 1U);
    const unsigned which = first_offer + k / (4 * each) * tiles_across + line / 8;
    return slice(meeting.offer(line % 8 * 4 + k / each % 4, which), k % each * width, width);
  }

  // Tensor cores may flush subnormals, and may round or cut an f32 to make a tf32.
  Range range(const Value& value) const {
    const Type format = type == Type::tf32 ? Type::f32 : type;
    const Range given = range_of(value, format);
    Range taken =
        map_range(given, [&](double real) { return round_to(type, real, Rounding::zero); });
    const Range flushed = flush(given, format);
    for (const double end : {given.low, given.high, flushed.low, flushed.high})
      taken.include(round_to(type, end, Rounding::nearest_away));
    return taken;
  }
};

struct Product {
  Type result, addend;
  Factor a, b;
  unsigned depth;
  bool saturates;

  Value of_integers(const Meeting& meeting, unsigned row, unsigned column,
                    const Value& start) const {
    Value sum = extend(start, addend);
    for (unsigned k = 0; k < depth; ++k) {
      const Value x = a.at(meeting, row, k), y = b.at(meeting, column, k);
      sum.bits += extend(x, a.type).bits * extend(y, b.type).bits;
      for (const Value* cause : {&x, &y, &start}) sum.loosen(~u64{0}, *cause);
    }
    if (saturates) sum.bits = clamp_to(result, static_cast<s64>(sum.bits));
    return sum;
  }

  // The order and the rounding of the sum are open, so its error goes by the size of its terms.
  Value of_floats(const Meeting& meeting, unsigned row, unsigned column, const Value& start) const {
    Range sum = range_of(start, addend);
    double size = std::max(std::abs(sum.low), std::abs(sum.high));
    std::vector<Value> causes = {start};
    for (unsigned k = 0; k < depth; ++k) {
      const Value x = a.at(meeting, row, k), y = b.at(meeting, column, k);
      const Range term =
          at_corners([](double p, double q, double) { return p * q; }, a.range(x), b.range(y));
      sum = at_corners([](double p, double q, double) { return p + q; }, sum, term);
      size += std::max(std::abs(term.low), std::abs(term.high));
      for (const Value* cause : {&x, &y})
        if (!cause->is_fixed()) causes.push_back(*cause);
    }
    const double unit = result == Type::f64                          ? 0x1p-51
                        : result == Type::f16 || addend == Type::f16 ? 0x1p-10
                        : size_of(a.type) == 1                       ? 0x1p-13
                                                                     : 0x1p-22;
    sum.is_anything |= !(size < greatest_finite(result));
    return value_of(with_error(sum, result, 0, size * unit * depth + least_normal(result)), result,
                    causes);
  }
};

Run multiply(Form& form) {
  const int shape =
      form.choose({"m16n8k4", "m16n8k8", "m16n8k16", "m16n8k32", "m8n8k4", "m8n8k16"});
  const bool saturates = form.take("satfinite");
  const Type result = form.take_type(), a = form.take_type(), b = form.take_type(),
             addend = form.take_type();
  form.require(shape >= 0 && form.instruction.has(".row.col") && form.take("row") &&
               form.take("col") && (shape != 4 || a == Type::f64));
  for (const Type type : {result, a, b, addend})
    form.require(size_of(type) != 0 && lane_of(type) == type && is_float(type) == is_float(result));
  form.require(size_of(a) == size_of(b) && size_of(result) >= 2 && size_of(addend) >= 2);
  const unsigned tiles = shape < 4 ? 2 : 1, depth = shape == 5 ? 16 : 4 << shape % 4;
  const auto holder = [](Type type) {
    return type == Type::f64 ? type : type == Type::f32 ? type : Type::b32;
  };
  const std::vector<Target> targets = form.targets();
  std::vector<Source> offered = form.sources(holder(a));
  const Product product{result,        addend,
                        {a, 0, tiles}, {b, static_cast<unsigned>(offered.size()), 1},
                        depth,         saturates};
  std::ranges::copy(form.sources(holder(b)), std::back_inserter(offered));
  const std::vector<Source> starts = form.sources(holder(addend));
  const auto registers = [](unsigned elements, Type type) {
    return elements * size_of(type) / std::max(size_of(type), 4U);
  };
  form.require(offered.size() == registers(depth / 4, a) * (tiles + 1) &&
               targets.size() == registers(2 * tiles, result) &&
               starts.size() == registers(2 * tiles, addend));
  return by_whole_warp(form, offered, [=](Thread& thread, const Meeting& meeting) {
    std::array<Value, 4> sums;
    for (unsigned at = 0; at < 2 * tiles; ++at) {
      const unsigned row = thread.lane() / 4 + at / 2 * 8, column = thread.lane() % 4 * 2 + at % 2;
      const Value start = addend == Type::f16 ? slice(thread.read(starts[at / 2]), at % 2 * 16, 16)
                                              : thread.read(starts[at]);
      const Value sum = is_float(result) ? product.of_floats(meeting, row, column, start)
                                         : product.of_integers(meeting, row, column, start);
      if (result == Type::f16)
        insert(sums[at / 2], sum, at % 2 * 16, 16);
      else
        sums[at] = sum;
    }
    for (std::size_t at = 0; at < targets.size(); ++at) thread.write(targets[at], sums[at]);
  });
}

}  // namespace

Run decode_matrix(Form& form) {
  if (form.name == "ldmatrix" || form.name == "stmatrix")
    return transfer(form, form.name == "stmatrix");
  if (form.name == "movmatrix") return transpose(form);
  if (form.name == "mma") return multiply(form);
  return {};
}

}  // namespace workbench::interp

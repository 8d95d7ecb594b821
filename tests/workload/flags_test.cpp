#include <cmath>
#include <sstream>

#include "base/random.hpp"
#include "workload/buffer_spec.hpp"
#include "workload/helpers.hpp"
#include "workload/inputs.hpp"

namespace workbench::workload {
namespace {

// Cases as an inference may build them: with no text behind them, and buffers in any order.
class CaseMaker {
 public:
  explicit CaseMaker(u64 seed) : random_(seed), case_{.seed = seed} {}

  Case make() {
    for (u64 count = 1 + below(4); count > 0; --count) case_.buffers.push_back(buffer());
    case_.launches = {launch()};
    const auto& arguments = case_.launches[0].arguments;
    for (u32 at = arguments.size(); at-- > 0;)
      for (const Field& field : arguments[at].fields)
        if (field.buffer) case_.buffers[*field.buffer].argument = at;
    if (below(3) == 0) {
      case_.baseline_launches = {launch()};
      case_.baseline_launches[0].geometry = case_.launches[0].geometry;
    }
    return case_;
  }

 private:
  u64 below(u64 bound) { return random_.below(bound); }
  Type type() { return static_cast<Type>(below(type_count)); }

  u64 value(Type type) {
    const u64 bits = random_.next() & (type == Type::boolean ? 1 : all_bits(type));
    return !is_float(type) || std::isfinite(float_value(type, bits)) ? bits : 0;
  }

  Buffer buffer() {
    Buffer result{.name = below(2) == 0 ? "" : "x",
                  .role = static_cast<Role>(below(4)),
                  .type = type(),
                  .count = 1 + below(40)};
    result.is_unordered = result.is_compared() && below(4) == 0;
    if (result.is_poisoned()) return result;
    if (below(4) == 0) {
      Bytes bytes(result.size_bytes());
      for (u64 i = 0; i < result.count; ++i) store(result.type, bytes, i, value(result.type));
      result.given = std::make_shared<const Bytes>(bytes);
      return result;
    }
    result.pattern = static_cast<Pattern>(below(pattern_names.size() + 1));
    if (below(2) == 0) result.range = {0, value(result.type) & all_bits(result.type) >> 1};
    return result;
  }

  Field pointer(std::size_t buffer) {
    return {.bits = below(3) == 0 ? below(case_.buffers[buffer].size_bytes() + 1) : 0,
            .buffer = buffer};
  }

  Field field() {
    if (below(3) == 0) return pointer(below(case_.buffers.size()));
    const Type chosen = below(3) == 0 ? Type::u8 : type();
    return {.type = chosen, .bits = value(chosen)};
  }

  Argument argument(const Field& first) {
    if (below(2) == 0) return {size_of(first.type), {first}};
    Argument result{.is_struct = true};
    const u32 alignment = below(2) == 0 ? 8 : 1;
    const auto skip = [&] {
      result.size =
          (result.size + (below(3) == 0 ? below(12) : 0) + alignment - 1) / alignment * alignment;
    };
    for (u64 left = 1 + below(4); left > 0; --left) {
      skip();
      Field& added = result.fields.emplace_back(left == 1 ? first : field());
      added.offset = result.size;
      result.size += size_of(added.type);
    }
    skip();
    return result;
  }

  Launch launch() {
    Launch result{.geometry = {device::Dim3{u32(1 + below(9)), u32(1 + below(2))},
                               device::Dim3{32, 1, u32(1 + below(2))}}};
    if (below(2) == 0) result.geometry.shared_bytes = 1 + below(999);
    auto& arguments = result.arguments;
    for (std::size_t i = 0; i < case_.buffers.size() + 2; ++i) {
      const Argument added = argument(i < case_.buffers.size() ? pointer(i) : field());
      arguments.insert(arguments.begin() + below(arguments.size() + 1), added);
    }
    return result;
  }

  Random random_;
  Case case_;
};

// All that a kernel could tell of a launch, with buffers numbered as they are met.
std::string as_seen(const Case& which) {
  std::ostringstream seen;
  std::map<std::size_t, std::size_t> numbers;
  for (const Launch& launch : {which.launches[0], which.launches_of_baseline()[0]})
    for (const Argument& argument : launch.arguments) {
      seen << "\n" << argument.size << (argument.is_struct ? " struct" : "");
      for (const Field& field : argument.fields) {
        seen << " at " << field.offset << ' ' << name_of(field.type) << ' ' << field.bits;
        if (!field.buffer) continue;
        const Buffer& buffer = which.buffers[*field.buffer];
        seen << " into " << numbers.emplace(*field.buffer, numbers.size()).first->second
             << name_of(buffer.role) << name_of(buffer.type) << buffer.is_unordered;
        for (const int byte : initial_content(which, *field.buffer).whole()) seen << ' ' << byte;
      }
    }
  return seen.str();
}

TEST(Flags, RepeatAnyCase) {
  for (u64 seed = 0; seed < 2000; ++seed) {
    const Case original = CaseMaker(seed).make();
    const auto flags = flags_of(original);
    const Case repeated = first_case(flags, seed);
    ASSERT_EQ(as_seen(repeated), as_seen(original)) << join(flags, " ");
    ASSERT_EQ(repeated.launches[0].geometry, original.launches[0].geometry);
  }
}

TEST(Flags, NameOnlyWhatDiffersForTheBaseline) {
  Case which = first_case(
      {"--arg", "out:f32[8]", "--arg", "s32=8", "--shared", "64", "--block", "8", "--grid", "2,3"});
  which.baseline_launches = which.launches;
  which.baseline_launches[0].geometry.block = {16};
  which.baseline_launches[0].geometry.shared_bytes.reset();
  EXPECT_EQ(join(flags_of(which), " "),
            "--grid 2,3 --block 8 --shared 64 --arg out:f32[8] --arg s32=8 --baseline-block 16 "
            "--baseline-shared 0");
}

}  // namespace
}  // namespace workbench::workload

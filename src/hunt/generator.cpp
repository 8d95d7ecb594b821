#include "hunt/generator.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/random.hpp"
#include "base/text.hpp"
#include "hunt/recipes.hpp"
#include "hunt/values.hpp"
#include "ptx/parse.hpp"
#include "workload/inputs.hpp"

namespace workbench::hunt {
namespace {

using Reach = Recipe::Reach;

enum Shape : u32 { guard, branch, choice, loop, divergent_loop, call, shape_count };

constexpr u32 threads = 64, bytes_each = 128;

// Registers of one type, and where they lie in each thread's input and output.
struct File {
  char letter;
  std::string_view prefix, type;
  u32 count, offset, size;
};

constexpr File files[] = {{'r', "%r", "b32", 8, 0, 4},   {'l', "%rd", "b64", 3, 32, 8},
                          {'d', "%fd", "f64", 2, 56, 8}, {'f', "%f", "f32", 4, 72, 4},
                          {'h', "%h", "b32", 3, 88, 4},  {'p', "%p", "pred", 3, 100, 4},
                          {'s', "%rs", "b16", 4, 112, 2}};

constexpr std::string_view scratch_registers =
    ".reg .b16 %w<2>; .reg .b32 %t<2>; .reg .b32 %n<4>; .reg .b64 %u<2>; .reg .f64 %e; .reg .pred "
    "%q;\n";

struct Mix {
  std::vector<const Recipe*> recipes;
  std::vector<Shape> shapes;
  u32 steps = 0;
  double constant_share = 0.3, shape_share = 0.1;
};

// The statements of one function.
class Body {
 public:
  Body(Random& random, const Mix& mix) : random_(random), mix_(mix) {}

  void add_steps(u32 count, Reach reach, u32 depth = 0) {
    constexpr u32 deepest = 3;
    while (count > 0) {
      const bool is_shaped =
          depth < deepest && !mix_.shapes.empty() && random_.unit() < mix_.shape_share;
      const u32 inner = is_shaped ? 1 + random_.below(std::min(count, 6U)) : 1;
      is_shaped ? add_shape(pick(mix_.shapes), inner, reach, depth) : add_recipe(reach, "");
      count -= inner;
    }
  }

  std::string expand(std::string_view pattern) {
    std::string filled;
    for (std::size_t open; (open = pattern.find('<')) != pattern.npos;) {
      const std::size_t close = pattern.find('>', open);
      filled.append(pattern.substr(0, open))
          .append(fill(pattern.substr(open + 1, close - open - 1)));
      pattern.remove_prefix(close + 1);
    }
    return filled.append(pattern);
  }

  // Calls it for each register that is named, with whether that is written.
  void for_each_register(const std::function<void(const File&, u32, bool)>& visit) const {
    for (const auto& [place, is_written] : named_)
      visit(files[place.first], place.second, is_written);
  }

  std::string text;

 private:
  template <typename T>
  T pick(const std::vector<T>& choices) {
    return choices[random_.below(choices.size())];
  }

  // Values that were just computed are read most, so that chains form.
  std::string name_register(char letter) {
    const bool is_written = std::isupper(letter) != 0;
    const std::size_t kind = std::ranges::find(files, std::tolower(letter), &File::letter) - files;
    std::vector<u32>& recent = recent_[kind];
    u32 index = random_.below(files[kind].count);
    if (!is_written && !recent.empty() && random_.unit() < 0.6)
      index = recent[recent.size() - 1 - random_.below(std::min<u64>(recent.size(), 2))];
    if (is_written) written_.emplace_back(kind, index);
    named_[{kind, index}] |= is_written;
    return fmt::format("{}{}", files[kind].prefix, index);
  }

  std::string fill(std::string_view blank) {
    if (contains(blank, "|")) return std::string(pick(split(blank, '|')));
    if (const std::size_t dots = blank.find(".."); dots != blank.npos) {
      const u64 least = *parse_unsigned(blank.substr(0, dots)),
                most = *parse_unsigned(blank.substr(dots + 2));
      return std::to_string(least + random_.below(most - least + 1));
    }
    const bool is_constant = random_.unit() < mix_.constant_share;
    switch (blank[0]) {
      case 'k': return std::to_string(draw_integer(random_, 32));
      case 'i': return is_constant ? fill("k") : name_register('r');
      case 'j':
        return is_constant ? fmt::format("{:#x}", draw_integer(random_, 64)) : name_register('l');
      case 'n': return is_constant ? std::to_string(draw_integer(random_, 16)) : name_register('s');
      case 'g':
        return is_constant ? fmt::format("0f{:08X}", draw_float(random_, 32)) : name_register('f');
      default: return name_register(blank[0]);
    }
  }

  void add_statements(std::string_view pattern, std::string_view guard_text = "") {
    for (const std::string_view statement : split(pattern, ';')) {
      text.append(guard_text).append(expand(statement)).append(";\n");
      for (const auto& [kind, index] : std::exchange(written_, {})) recent_[kind].push_back(index);
    }
  }

  void add_recipe(Reach reach, std::string_view guard_text) {
    const Recipe& recipe = *pick(mix_.recipes);
    if (recipe.reach <= reach) add_statements(recipe.text, guard_text);
  }

  void add_shape(Shape shape, u32 count, Reach reach, u32 depth) {
    const Reach apart = std::min(reach, Reach::memory);
    const u32 label = labels_++;
    if (shape == call) {
      if (reach != Reach::registers) add_statements("call (<R>), helper, (<r>, <r>)");
      return add_steps(count - 1, reach, depth + 1);
    }
    if (shape == loop || shape == divergent_loop) {
      add_statements(shape == loop ? fmt::format("mov.u32 %n{}, <1..4>", depth)
                                   : fmt::format("and.b32 %n{}, <r>, 3", depth));
      text += fmt::format("again{}:\n", label);
      add_steps(count, shape == loop ? reach : apart, depth + 1);
      return add_statements(fmt::format(
          "sub.s32 %n{0}, %n{0}, 1; setp.ge.s32 %q, %n{0}, 0; @%q bra again{1}", depth, label));
    }
    add_statements(random_.below(3) == 0 ? "<mov|not>.pred %q, <p>"
                                         : "setp.<eq|ne|lt|le|gt|ge>.<u|s>32 %q, <r>, <i>");
    if (shape == guard) {
      while (count-- > 0) add_recipe(apart, random_.below(2) == 0 ? "@%q " : "@!%q ");
      return;
    }
    text += fmt::format("@%q bra past{}; \n", label);
    add_steps(shape == choice ? (count + 1) / 2 : count, apart, depth + 1);
    if (shape == branch) {
      text += fmt::format("past{}:\n", label);
      return;
    }
    text += fmt::format("bra join{0};\npast{0}:\n", label);
    add_steps(count / 2, apart, depth + 1);
    text += fmt::format("join{}:\n", label);
  }

  Random& random_;
  const Mix& mix_;
  std::map<std::pair<std::size_t, u32>, bool> named_;
  std::array<std::vector<u32>, std::size(files)> recent_;
  std::vector<std::pair<std::size_t, u32>> written_;  // by the present statement
  u32 labels_ = 0;
};

std::string declare_registers() {
  std::string text(scratch_registers);
  for (const File& file : files)
    text += fmt::format(".reg .{} {}<{}>;\n", file.type, file.prefix, file.count);
  return text;
}

std::string make_helper(Random& random, const Mix& mix) {
  Body body(random, mix);
  body.add_steps(2 + random.below(6), Reach::registers);
  const std::string last = body.expand("xor.b32 %result, <r>, <r>;\n");
  std::string text =
      ".func (.reg .b32 %result) helper(.reg .b32 %a, .reg .b32 %b)\n{\n" + declare_registers();
  body.for_each_register([&](const File& file, u32 index, bool) {
    const std::string name = fmt::format("{}{}", file.prefix, index),
                      from = index % 2 == 0 ? "%a" : "%b";
    text += file.letter == 'p' ? fmt::format("setp.lt.s32 {}, {}, 0;\n", name, from)
            : file.size == 2   ? fmt::format("cvt.u16.u32 {}, {};\n", name, from)
            : file.size == 8   ? fmt::format("mov.b64 {}, {{%a, {}}};\n", name, from)
                               : fmt::format("mov.b32 {}, {};\n", name, from);
  });
  return text + body.text + last + "ret;\n}\n";
}

// Most registers start with an input. Others start with what the compiler knows more of.
std::string start_register(Random& random, const File& file, u32 index) {
  const std::string name = fmt::format("{}{}", file.prefix, index);
  const u32 offset = file.offset + index * file.size;
  if (file.letter == 'p')
    return fmt::format("ld.global.u32 %t0, [%in+{}];\nsetp.lt.s32 {}, %t0, 3;\n", offset, name);
  switch (file.letter == 'r' ? random.below(16) : ~u64{0}) {
    case 0:
    case 1: return fmt::format("mov.u32 {}, {};\n", name, draw_integer(random, 32));
    case 2:
    case 3: return fmt::format("ld.param.u32 {}, [{}];\n", name, index % 2 == 0 ? "x" : "y");
    case 4: return fmt::format("mov.u32 {}, %tid.x;\n", name);
    default: return fmt::format("ld.global.{} {}, [%in+{}];\n", file.type, name, offset);
  }
}

std::string make_kernel(Random& random, const Mix& mix, std::string_view entry, int sm) {
  Body body(random, mix);
  body.add_steps(mix.steps, Reach::others);
  const auto uses = [&](std::string_view name) { return contains(body.text, name); };
  std::string text =
      fmt::format(".version 8.0\n.target sm_{}\n.address_size 64\n", std::min(sm, 90));
  if (uses("table"))
    text +=
        body.expand(".const .align 4 .b32 table[8] = {<k>, <k>, <k>, <k>, <k>, <k>, <k>, <k>};\n");
  if (uses("helper")) text += make_helper(random, mix);
  text += fmt::format(
      ".visible .entry {}(.param .u64 out, .param .u64 in, .param .u64 sums, .param .u32 x, .param "
      ".u32 y)\n{{\n",
      entry);
  text += declare_registers() + ".reg .b32 %own; .reg .b64 %out, %in, %sums, %private;\n";
  text += fmt::format("mov.u32 %t0, %tid.x;\nmul.wide.u32 %u0, %t0, {};\n", bytes_each);
  for (const std::string_view name : {"out", "in"})
    text += fmt::format(
        "ld.param.u64 %{0}, [{0}];\ncvta.to.global.u64 %{0}, %{0};\nadd.u64 %{0}, %{0}, %u0;\n",
        name);
  if (uses("%sums")) text += "ld.param.u64 %sums, [sums];\ncvta.to.global.u64 %sums, %sums;\n";
  if (uses("%own"))
    text += fmt::format(
        ".shared .align 8 .b8 slots[{}];\nmov.u32 %own, slots;\nmad.lo.u32 %own, %t0, 8, %own;\n"
        "st.shared.u32 [%own], %t0;\nst.shared.u32 [%own+4], %t0;\n",
        8 * threads);
  if (uses("%private")) text += ".local .align 4 .b8 array[16];\nmov.u64 %private, array;\n";
  for (u32 offset = 0; uses("%private") && offset < 16; offset += 4)
    text += fmt::format("st.local.u32 [%private+{}], %t0;\n", offset);
  std::string stores;
  body.for_each_register([&](const File& file, u32 index, bool is_written) {
    text += start_register(random, file, index);
    const std::string name = fmt::format("{}{}", file.prefix, index);
    const u32 offset = file.offset + index * file.size;
    if (is_written)
      stores += file.letter == 'p'
                    ? fmt::format("selp.u32 %t0, 1, 0, {};\nst.global.u32 [%out+{}], %t0;\n", name,
                                  offset)
                    : fmt::format("st.global.{} [%out+{}], {};\n", file.type, offset, name);
  });
  return text + body.text + stores + "ret;\n}\n";
}

Bytes make_inputs(Random& random) {
  Bytes bytes(std::size_t{threads} * bytes_each);
  for (u32 start = 0; start < bytes.size(); start += bytes_each)
    for (const File& file : files)
      for (u32 at = 0; at < file.count; ++at) {
        const u64 bits = file.letter == 'h' ? draw_float(random, 16) * 0x10001 ^
                                                  random.below(2) * (draw_float(random, 16) << 16)
                         : file.type[0] == 'f' ? draw_float(random, 8 * file.size)
                                               : draw_integer(random, 8 * file.size);
        std::memcpy(&bytes[start + file.offset + at * file.size], &bits, file.size);
      }
  return bytes;
}

variants::Variant make_variant(Random& random, const Mix& mix, const std::string& entry, int sm) {
  using workload::Role;
  using workload::Type;
  variants::Variant variant{std::make_shared<ptx::Module>(
                                ptx::parse(make_kernel(random, mix, entry, sm), entry + ".ptx")),
                            entry};
  constexpr u64 words = threads * bytes_each / 4;
  variant.which.buffers = {{.argument = 0, .role = Role::out, .type = Type::u32, .count = words},
                           {.argument = 1, .role = Role::in, .type = Type::u32, .count = words},
                           {.argument = 2, .role = Role::inout, .type = Type::u32, .count = 8}};
  variant.inputs = {poisoned(variant.which.buffers[0], 0), make_inputs(random), Bytes(32)};
  workload::Launch& launch = variant.which.launches.emplace_back();
  launch.geometry = {device::Dim3{}, device::Dim3{threads}};
  for (std::size_t buffer = 0; buffer < 3; ++buffer)
    launch.arguments.push_back({8, {{.buffer = buffer}}});
  for (int scalar = 0; scalar < 2; ++scalar)
    launch.arguments.push_back({4, {{0, Type::u32, draw_integer(random, 32)}}});
  // Its registers then have the names that nvcc gives them, on which some assemblers rely.
  return apply(variant, {}, true);
}

}  // namespace

std::size_t feature_count() { return shape_count + recipes().size(); }

// Each program has only a few recipes, often neighbours, so that the same ones meet in many ways.
variants::Variant Generator::program(u64 number) const {
  Random random(Random(Random(seed).next() + number).next());
  std::vector<const Recipe*> weighted;
  for (u32 at = 0; at < recipes().size(); ++at)
    if (!left_out.contains(shape_count + at))
      weighted.insert(weighted.end(), recipes()[at].weight, &recipes()[at]);
  Mix mix{.steps = static_cast<u32>(8 + random.below(32)),
          .constant_share = 0.1 + 0.5 * random.unit(),
          .shape_share = 0.25 * random.unit()};
  const u64 centre = random.below(weighted.size());
  constexpr u64 near = 32;
  for (u64 count = 2 + random.below(7); count > 0; --count)
    mix.recipes.push_back(
        weighted[(centre + random.below(random.below(2) == 0 ? near : weighted.size())) %
                 weighted.size()]);
  for (u32 shape = 0; shape < shape_count; ++shape)
    if (random.below(4) == 0 && !left_out.contains(shape))
      mix.shapes.push_back(static_cast<Shape>(shape));
  return make_variant(random, mix, fmt::format("k{}", number), sm);
}

variants::Variant Generator::sample(u32 feature) const {
  Random random(feature);
  Mix mix{{&recipes()[feature < shape_count ? 0 : feature - shape_count]}, {}, 1, 0.3, 1};
  if (feature < shape_count) mix.shapes = {static_cast<Shape>(feature)};
  return make_variant(random, mix, "sample", sm);
}

}  // namespace workbench::hunt

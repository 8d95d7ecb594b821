#include "report/listing.hpp"

#include <fmt/core.h>

#include "base/unicode.hpp"
#include "cubin/names.hpp"
#include "report/table.hpp"

namespace workbench::report {
namespace {

// The character of each bit that is set, and a dash for the others.
std::string mask_text(u8 mask, std::string names) {
  for (std::size_t bit = 0; bit < names.size(); ++bit) {
    if ((mask >> bit & 1U) == 0) names[bit] = '-';
  }
  return names;
}

std::string barrier_text(u8 barrier) {
  return barrier == sass::no_barrier ? " -" : fmt::format("{:2}", barrier);
}

Json barrier_json(u8 barrier) { return barrier == sass::no_barrier ? Json() : Json(barrier); }

}  // namespace

std::array<std::string, 6> control_columns(sass::Control control) {
  return {fmt::format("{:5}", control.stall),     control.yield ? "y" : "-",
          barrier_text(control.write_barrier),    barrier_text(control.read_barrier),
          mask_text(control.wait_mask, "012345"), mask_text(control.reuse, "abcd") + ' '};
}

Json control_json(sass::Control control) {
  return Json::object({{"stall", control.stall},
                       {"yield", control.yield},
                       {"write_barrier", barrier_json(control.write_barrier)},
                       {"read_barrier", barrier_json(control.read_barrier)},
                       {"wait_mask", control.wait_mask},
                       {"reuse", control.reuse}});
}

std::string listing_text(const cubin::Image& image, const cubin::Kernel& kernel,
                         const sass::Listing& listing) {
  std::string text =
      fmt::format("{}\n{}, {} registers, in {}\n\n  offset {} instruction\n",
                  paint(Colour::bold, printable(cubin::demangle(kernel.name))), image.arch.name(),
                  kernel.regs, printable(image.name), control_titles);
  for (const sass::Instruction& instruction : listing) {
    text += fmt::format("  {:>6} ", fmt::format("{:04x}", instruction.offset));
    for (const std::string& column : control_columns(instruction.control)) text += column + ' ';
    text += paint(instruction.illegal ? Colour::red : Colour::none, instruction.text) + '\n';
  }
  return text;
}

std::string listing_json(const cubin::Image& image, const cubin::Kernel& kernel,
                         const sass::Listing& listing) {
  Json instructions = Json::array();
  for (const sass::Instruction& instruction : listing) {
    Json entry = control_json(instruction.control);
    entry.set("offset", instruction.offset)
        .set("text", instruction.text)
        .set("word", fmt::format("0x{:016x}{:016x}", instruction.word.high, instruction.word.low))
        .set("illegal", instruction.illegal);
    instructions.push(std::move(entry));
  }
  return Json::object({{"kernel", kernel.name},
                       {"demangled", cubin::demangle(kernel.name)},
                       {"cubin", image.name},
                       {"arch", image.arch.name()},
                       {"regs", kernel.regs}})
      .set("instructions", std::move(instructions))
      .dump_line();
}

}  // namespace workbench::report

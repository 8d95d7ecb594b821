#include "infer/blind.hpp"

#include <algorithm>
#include <cmath>

#include "infer/case_maker.hpp"

namespace workbench::infer {
namespace {

using workload::Geometry;
using workload::Role;

constexpr u32 shared_bytes_per_thread = 32;
constexpr u64 most_elements = 1 << 23;

std::size_t grid_axes(const Kernel& kernel) {
  const Signature& signature = kernel.signature;
  return signature.block_axes[2] ? 3 : signature.block_axes[1] || usual_block(kernel).y > 1 ? 2 : 1;
}

Geometry geometry_of(const Kernel& kernel, u64 side) {
  Geometry geometry{.block = usual_block(kernel)};
  const cubin::Shape cluster = kernel.program.kernel->cluster.value_or(cubin::Shape{1, 1, 1});
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const u64 unit = std::max(cluster[axis], 1U), threads = unit * (geometry.block.*axis_of[axis]);
    geometry.grid.*axis_of[axis] =
        unit * (kernel.signature.block_axes[axis] ? (side + threads - 1) / threads : 1);
  }
  if (kernel.signature.has_dynamic_shared)
    geometry.shared_bytes = shared_bytes_per_thread * geometry.block.count();
  return kernel.given.over(geometry);
}

// Given arguments call for a thread for each element of the first output, or of the longest buffer
// where that output is a total.
u64 side_of_given(const Case& which, std::size_t axes) {
  u64 first_output = 0, longest = 1;
  for (const workload::Buffer& buffer : which.buffers) {
    longest = std::max(longest, buffer.count);
    if (first_output == 0 && buffer.is_compared()) first_output = buffer.count;
  }
  const auto elements = static_cast<double>(first_output > 1 ? first_output : longest);
  return static_cast<u64>(std::ceil(std::pow(elements, 1.0 / static_cast<double>(axes)) - 1e-9));
}

Contents contents_of(const Call& call) {
  Contents contents = first_contents(call);
  for (std::size_t at = 0; at < call.memories.size(); ++at)
    if (const Slot& slot = call.memories[at].slot; !call.memories[at].has_given_role)
      contents.uses[at].role = !slot.is_written                                    ? Role::in
                               : slot.is_read || slot.atomic != Slot::Atomic::none ? Role::inout
                                                                                   : Role::out;
  return contents;
}

struct Guess {
  u64 side, size, elements_per_thread;
  Fill fill = Fill::usual;
};

PlannedCase make_case(const Request& request, const Call& call, const Guess& guess) {
  Draw draw{.fill = guess.fill};
  for (const Number& number : call.numbers)
    draw.values.push_back(number.given.value_or(
        number.is_count() ? std::min(guess.size, all_bits(number.slot.type) / 2)
                          : plain_value(number, draw.values.size())));
  const Geometry geometry = geometry_of(request.candidate, guess.side);
  const u64 threads = std::max(geometry.grid.count() * geometry.block.count(), guess.side);
  const u64 count = std::max(threads, std::min(threads * guess.elements_per_thread, most_elements));
  for (std::size_t i = 0; i < call.numbers.size(); ++i)
    if (call.numbers[i].slot.length_of && !call.numbers[i].given) draw.values[i] = count;
  PlannedCase planned{fill_case(call, contents_of(call), draw, request.seed),
                      {closeness_for(guess.fill, request.manifest.tolerance), true, request.is_edit,
                       guess.fill != Fill::usual, false},
                      verify::Purpose::other};
  for (std::size_t at = 0; at < call.memories.size(); ++at)
    if (!call.memories[at].is_given) planned.which.buffers[at].count = count;
  std::optional<Geometry> theirs;
  if (request.baseline)
    theirs = request.is_edit ? geometry_of(*request.baseline, guess.side)
                             : request.baseline->given.over(geometry);
  set_geometry(planned.which, geometry, theirs);
  return planned;
}

}  // namespace

Plan plan_blindly(const Request& request, const Call& call) {
  const Kernel& kernel = request.candidate;
  const std::size_t axes = grid_axes(kernel);
  const u64 side = std::array{1024, 64, 16}[axes - 1];
  std::vector<Guess> guesses = {{side, side, 16}, {side / 2, side / 2, 1024}, {side / 2, 8, 1024}};
  for (const Fill fill : {Fill::large, Fill::negative, Fill::small_integers})
    if (has_effect(call, contents_of(call), fill))
      guesses.push_back({side / 2, side / 2, 1024, fill});
  if (request.manifest.multiple_of == 1) guesses.push_back({side / 2, side / 2 - 3, 1024});
  if (request.given != nullptr) guesses = {{side_of_given(call.form, axes)}};

  const Geometry widest = geometry_of(kernel, guesses[0].side);
  if (widest.grid.count() * widest.block.count() > most_elements &&
      !std::ranges::all_of(call.memories, &Memory::is_given))
    return {.why_undecided =
                "the launch is too large to infer its buffers; give an --arg for each parameter, "
                "or leave out --grid"};

  Plan plan{
      .why_no_speed =
          "nothing shows that this launch does all the work, or fills the GPU; give the call"};
  for (const Guess& guess : guesses) plan.cases.push_back(make_case(request, call, guess));
  plan.for_timing = plan.cases[0];
  if (!request.is_edit && !request.manifest.has_reference()) {
    plan.notes.emplace_back(
        "the emulator could not work out its launch, so the cases are plain guesses");
    return plan;
  }
  const std::string why =
      "the emulator could not work out its launch; give --grid, --block and an --arg for each "
      "parameter";
  for (PlannedCase& planned : plan.cases) planned.rules.doubt = why;
  if (!request.manifest.has_reference() && !kernel.given.grid)
    plan.why_undecided = "the two agree on a guessed call, but " + why;
  return plan;
}

}  // namespace workbench::infer

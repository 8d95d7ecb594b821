#include "emu/survey.hpp"

#include <algorithm>

#include "base/interrupt.hpp"
#include "emu/cluster.hpp"
#include "emu/kernel.hpp"
#include "emu/watch.hpp"

namespace workbench::emu {
namespace {

using device::Fault;

// Each block starts by marking all of its shared memory as never written, so a survey tries a
// little before it takes the most.
constexpr u32 modest_shared_bytes = 16 * 1024;

void run_blocks(const Grid& grid, const SurveyOptions& options, Worker& worker) {
  const u64 first = options.only_block ? grid.cluster_of(*options.only_block) : 0;
  run_in_order(grid, worker, first, options.only_block ? first + 1 : grid.cluster_count(),
               [&](Cluster& cluster) {
                 throw_if_interrupted();
                 if (cluster.finished())
                   for (const auto& block : cluster.blocks) grid.watch->finish_block(*block);
                 if (worker.executed > options.most_instructions)
                   throw Fault(Fault::Kind::timeout, "it takes too many instructions");
               });
}

std::optional<device::Site> last_writer(const Grid& grid, u64 address) {
  GlobalShadow::Book* book = grid.shadow->book(address / GlobalShadow::book_bytes);
  if (book == nullptr) return std::nullopt;
  Line& line = grid.shadow->line(grid.shadow->page(*book, address), address);
  line.cut_to(0);
  const Access& writer = line.cell(address % Line::bytes).writes[0];
  return writer.kind == Access::nothing ? std::nullopt : std::optional(site_of(grid, writer));
}

}  // namespace

u64 Runs::longest_gap() const {
  u64 longest = 0, last_end = 0;
  for (const Run& run : runs) {
    longest = std::max(longest, run.begin - last_end);
    last_end = run.end;
  }
  return longest;
}

bool Runs::overlaps(const Runs& other) const {
  for (auto ours = runs.begin(), theirs = other.runs.begin();
       ours != runs.end() && theirs != other.runs.end();) {
    if (ours->begin < theirs->end && theirs->begin < ours->end) return true;
    ++(ours->end < theirs->end ? ours : theirs);
  }
  return false;
}

Surveyor::Surveyor(const cubin::Cubin& cubin, const cubin::Kernel& kernel)
    : variables_(std::make_unique<GlobalMemory>()),
      kernel_(std::make_unique<LoadedKernel>(load_kernel(cubin, kernel, *variables_))) {}

Surveyor::~Surveyor() = default;

u64 Surveyor::address_of(std::size_t buffer) { return Watch::address_of(buffer); }

Survey Surveyor::survey(device::Launch launch, std::span<const SurveyedBuffer> buffers,
                        const SurveyOptions& options) const {
  if (!options.is_shared_open) return survey_once(launch, buffers, options);
  const Module& module = kernel_->module;
  const auto most =
      static_cast<u32>(module.architecture->max_shared_bytes - shared_bytes_needed(module, 0));
  launch.shared_bytes = std::min(modest_shared_bytes, most);
  Survey modest = survey_once(launch, buffers, options);
  if (!modest.fault || modest.fault->cause != Cause::beyond_shared_memory) return modest;
  launch.shared_bytes = most;
  return survey_once(launch, buffers, options);
}

bool Surveyor::run(const device::Launch& launch, const SurveyOptions& options, Watch& watch,
                   Survey& survey) const {
  device::Remarks remarks;
  Remarker remarker(remarks);
  GlobalShadow shadow;
  Worker worker;
  try {
    check_launch(*kernel_, launch);
    GlobalMemory variables = *variables_;
    const Options no_output;
    const Grid grid(
        kernel_->module, kernel_->program, launch, variables, no_output,
        {&remarker, options.only_block && !options.weighs_lanes ? nullptr : &shadow, &watch});
    run_blocks(grid, options, worker);
    survey.is_free_of_conflicts = grid.shadow != nullptr && !shadow.is_full() && !remarks.conflict;
    if (const auto& byte = options.find_writer)
      survey.writer = last_writer(grid, address_of(byte->buffer) + byte->offset);
  } catch (const Fault& fault) {
    survey.fault = fault;
  }
  survey.instructions = worker.executed;
  survey.conflict = remarks.conflict;
  return !shadow.is_full();
}

Survey Surveyor::survey_once(const device::Launch& launch, std::span<const SurveyedBuffer> buffers,
                             const SurveyOptions& options) const {
  Survey survey;
  Watch watch(kernel_->program, buffers, options, survey);
  const bool is_searched = run(launch, options, watch, survey);
  // Unrolled loops clamp an index to load without a branch, and then drop the value.
  if (const Watch::Loads loads = watch.racing_loads();
      !loads.empty() && !survey.fault && is_searched) {
    const auto has_no_effect = [&](Watch::Spoiling how) {
      Survey other;
      Watch spoiler(kernel_->program, buffers, options, other);
      spoiler.spoil(loads, how);
      run(launch, options, spoiler, other);
      return !other.fault && watch.has_same_content(spoiler);
    };
    // A flag stays set when its bits are flipped.
    if (has_no_effect(Watch::Spoiling::zero) && has_no_effect(Watch::Spoiling::flip_bits)) {
      survey.conflict.reset();
      survey.is_free_of_conflicts = true;
    }
  }
  watch.finish();
  return survey;
}

double Surveyor::coverage(const std::vector<u8>& executed) const {
  const sass::Listing& listing = kernel_->program.listing;
  double all = 0, covered = 0;
  for (std::size_t i = 0; i < listing.size(); ++i) {
    const sass::Operand* target = sass::find_target(listing[i]);
    if (listing[i].opcode == "NOP" || (target != nullptr && target->value == listing[i].offset))
      continue;
    ++all;
    covered += i < executed.size() ? executed[i] : 0;
  }
  return all == 0 ? 0 : covered / all;
}

bool Surveyor::has_barrier() const {
  return std::ranges::count(kernel_->program.listing, "BAR", &sass::Instruction::opcode) > 0;
}

}  // namespace workbench::emu

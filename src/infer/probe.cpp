#include "infer/probe.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <mutex>

#include "workload/inputs.hpp"

namespace workbench::infer {
namespace {

constexpr u64 most_hasty_instructions = 400'000, most_block_instructions = 1'000'000,
              most_grid_instructions = 8'000'000;
constexpr u64 most_input_bytes = 32 << 20;

template <typename Bytes>
u64 sum_over(const Survey& survey, Bytes bytes) {
  u64 sum = 0;
  for (const emu::Footprint& footprint : survey.buffers) sum += bytes(footprint);
  return sum;
}

}  // namespace

Dim3 along(std::size_t axis, u64 index) {
  Dim3 position = first_block;
  position.*axis_of[axis] = static_cast<u32>(index);
  return position;
}

bool Kernel::reads_block_size() const {
  for (std::size_t axis = 0; axis < 3; ++axis)
    if (signature.block_size_axes[axis] && signature.thread_axes[axis]) return true;
  return false;
}

struct Prober::Memo {
  std::mutex mutex;
  std::map<Values, Survey> surveys;  // by the sizes, the block, its index and the grid
};

Prober::Prober(const Call& call, const Kernel& kernel)
    : call_(call),
      kernel_(kernel),
      block_instructions_(most_block_instructions),
      memo_(std::make_shared<Memo>()) {
  for (std::size_t at = 0; at < call.memories.size(); ++at) {
    const workload::Buffer& buffer = call.form.buffers[at];
    const Memory& memory = call.memories[at];
    emu::SurveyedBuffer& ones = ones_.emplace_back(emu::SurveyedBuffer{
        buffer.label(), memory.slot.is_written || memory.is_written_by_candidate});
    Bytes page(256);
    const u64 one = is_float(buffer.type) ? float_bits(buffer.type, 1) : 1;
    for (u64 i = 0; i < page.size() / size_of(buffer.type); ++i) store(buffer.type, page, i, one);
    ones.fill = [page](u64, std::span<u8> bytes) {
      for (std::size_t done = 0; done < bytes.size(); done += page.size())
        std::copy_n(page.begin(), std::min(page.size(), bytes.size() - done), &bytes[done]);
    };
  }
}

Prober Prober::hasty() const {
  Prober copy = *this;
  copy.block_instructions_ = most_hasty_instructions;
  return copy;
}

void Prober::allow_long_blocks() { block_instructions_ = most_grid_instructions; }

Survey Prober::run(const Case& which, const workload::Geometry& geometry,
                   std::span<const emu::SurveyedBuffer> buffers, emu::SurveyOptions options) const {
  const verify::Subject subject{{{"",
                                  {geometry.grid, geometry.block, kernel_.given.shared_bytes},
                                  which.launches[0].arguments}},
                                {kernel_.program}};
  std::vector<u64> addresses;
  for (std::size_t at = 0; at < buffers.size(); ++at)
    addresses.push_back(emu::Surveyor::address_of(at));
  options.is_shared_open = kernel_.signature.has_dynamic_shared && !kernel_.given.shared_bytes;
  return kernel_.program.surveyor->survey(subject.launch(0, addresses), buffers, options);
}

Survey Prober::probe(const Values& values, Dim3 block, Dim3 index, std::optional<Dim3> grid) const {
  if (!grid) {
    constexpr Dim3 wide = {4096, 256, 64};
    grid.emplace();
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (const auto member = axis_of[axis]; kernel_.signature.block_axes[axis])
        (*grid).*member = std::max(wide.*member, index.*member + 1);
  }
  Values key = values;
  for (const Dim3 shape : {block, index, *grid}) key.insert(key.end(), {shape.x, shape.y, shape.z});
  {
    const std::scoped_lock lock(memo_->mutex);
    if (const auto known = memo_->surveys.find(key);
        known != memo_->surveys.end() && known->second.instructions <= block_instructions_)
      return known->second;
  }
  Survey survey = run(call_.with(values), {*grid, block}, ones_,
                      {.only_block = index, .most_instructions = block_instructions_});
  constexpr u64 most_kept_runs = 2048;
  if (!survey.fault && sum_over(survey, [](const emu::Footprint& each) {
                         return each.read.runs.size() + each.stored.runs.size() +
                                each.updated.runs.size();
                       }) <= most_kept_runs) {
    const std::scoped_lock lock(memo_->mutex);
    memo_->surveys.emplace(std::move(key), survey);
  }
  return survey;
}

Survey Prober::survey_on_ones(const Case& which, const workload::Geometry& geometry) const {
  return run(which, geometry, ones_, {.most_instructions = most_grid_instructions});
}

Survey Prober::survey(const Case& which, const workload::Geometry& geometry) const {
  Case growing = which;
  workload::Inputs contents(which.buffers.size());
  std::vector<emu::SurveyedBuffer> buffers = ones_;
  for (std::size_t at = 0; at < buffers.size(); ++at)
    buffers[at].fill = [&, at](u64 offset, std::span<u8> page) {
      workload::Buffer& buffer = growing.buffers[at];
      const u64 end = offset + page.size();
      if (!call_.memories[at].is_given && end > contents[at].size()) {
        if (end > most_input_bytes)
          throw device::Fault(device::Fault::Kind::timeout,
                              "it reaches too far into " + buffer.label());
        buffer.count = std::max<u64>(std::bit_ceil(end), 4096) / size_of(buffer.type);
        contents[at] = {};
      }
      if (contents[at].size() == 0) contents[at] = initial_content(growing, at);
      contents[at].copy(offset, page);
    };
  return run(which, geometry, buffers, {.most_instructions = most_grid_instructions});
}

u64 bytes_touched(const Survey& survey) {
  return sum_over(survey, [](const emu::Footprint& each) { return each.touched.bytes; });
}

u64 bytes_read(const Survey& survey) {
  return sum_over(survey, [](const emu::Footprint& each) { return each.read.bytes; });
}

u64 bytes_written(const Survey& survey) {
  return sum_over(
      survey, [](const emu::Footprint& each) { return each.stored.bytes + each.updated.bytes; });
}

}  // namespace workbench::infer

#include "gpu/timer.hpp"

#include <algorithm>

#include "gpu/memory.hpp"

namespace workbench::gpu {
namespace {

// Where a graph lies shifts its time by some 80 ns a run (H200). Keeping old ones alive for a while
// puts the new ones elsewhere, which turns that bias into noise that the statistics can see.
constexpr std::size_t kept_batches = 15;

// Records what is queued on a stream, and leaves the stream usable if that fails half-way.
template <typename Body>
cu::Graph capture(cu::Handle stream, const Body& body) {
  constexpr int relaxed = 2;
  cu::Graph graph;
  cu::capture_begin(stream, relaxed);
  try {
    body();
  } catch (...) {
    cu::capture_end.attempt(stream, graph.out());
    throw;
  }
  cu::capture_end(stream, graph.out());
  return graph;
}

}  // namespace

Timer::Timer(int device, cu::Handle stream)
    : stream_(stream), l2_bytes_(cu::attribute_of(device, cu::DeviceAttribute::l2_bytes)) {
  cu::event_create(start_.out(), 0);
  cu::event_create(stop_.out(), 0);
}

void Timer::make_copies(const std::vector<device::Buffer>& originals, u32 count) {
  copies_.resize(originals.size());
  for (std::size_t i = 0; i < originals.size(); ++i) {
    Copies& copies = copies_[i];
    const u64 stride = (originals[i].size + 255) / 256 * 256;
    if (stride != copies.stride || count > copies.count) {
      copies = {.stride = stride, .count = count};
      copies.memory = allocate_plain(stride * count, "a copy of the input that it changes");
    }
    copies.original = originals[i];
  }
}

void Timer::refresh_copies(u32 count) {
  for (const Copies& copies : copies_) {
    if (copies.stride == 0) continue;
    const cu::Address first = copies.memory.get();
    cu::copy(first, copies.original.address, copies.original.size, stream_);
    for (u64 done = 1; done < count; done *= 2)
      cu::copy(first + done * copies.stride, first, std::min(done, count - done) * copies.stride,
               stream_);
  }
}

device::Launch Timer::on_copies(device::Launch launch, u32 repeat) const {
  for (const Copies& copies : copies_) {
    for (const std::size_t at : pointers_into(copies.original, launch.parameters)) {
      u64 pointer = 0;
      std::memcpy(&pointer, &launch.parameters[at], sizeof pointer);
      pointer += copies.memory.get() + repeat * copies.stride - copies.original.address;
      std::memcpy(&launch.parameters[at], &pointer, sizeof pointer);
    }
  }
  return launch;
}

Timer::Placed Timer::place(const Kernels& kernels, const device::Batch& batch) {
  Placed placed;
  for (const auto& launch : batch.workload)
    if (!placed.kernels.contains(launch.kernel))
      placed.kernels.emplace(launch.kernel, kernels.at(launch.kernel).clone(stream_));
  const cu::Graph graph = capture(stream_, [&] {
    for (u32 repeat = 0; repeat < batch.repeats; ++repeat)
      for (const auto& launch : batch.workload)
        placed.kernels.at(launch.kernel).launch(on_copies(launch, repeat), stream_);
  });
  cu::graph_instantiate(placed.graph.out(), graph.get(), 0);
  cu::graph_upload(placed.graph.get(), stream_);
  return placed;
}

void Timer::evict_l2() {
  const u64 size = 2 * l2_bytes_;
  if (eviction_.get() == 0) eviction_ = allocate_plain(size, "emptying the L2 cache");
  cu::fill_words(eviction_.get(), 0x9e3779b9, size / sizeof(u32), stream_);
}

double Timer::run_us(cu::Handle graph) {
  gate_.close(stream_);
  cu::event_record(start_.get(), stream_);
  cu::graph_launch(graph, stream_);
  cu::event_record(stop_.get(), stream_);
  gate_.open();
  cu::stream_synchronize(stream_);
  float elapsed_ms = 0;
  cu::event_elapsed_ms(&elapsed_ms, start_.get(), stop_.get());
  return elapsed_ms * 1e3;
}

std::vector<double> Timer::time_us(const Kernels& kernels,
                                   const std::vector<device::Batch>& batches,
                                   const std::vector<u32>& order,
                                   const device::Conditions& conditions) {
  make_copies(conditions.changed_inputs,
              std::ranges::max(batches, {}, &device::Batch::repeats).repeats);
  const std::size_t first = recent_.size();
  for (const auto& batch : batches) recent_.push_back(place(kernels, batch));

  std::vector<double> times_us;
  for (const u32 index : order) {
    const u32 repeats = batches.at(index).repeats;
    refresh_copies(repeats);
    if (conditions.cold) evict_l2();
    times_us.push_back(run_us(recent_[first + index].graph.get()) / repeats);
  }
  while (recent_.size() > kept_batches) recent_.pop_front();
  return times_us;
}

void Timer::clear() {
  recent_.clear();
  copies_.clear();
}

}  // namespace workbench::gpu

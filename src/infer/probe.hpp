#pragma once

#include <array>

#include "infer/call.hpp"
#include "verify/program.hpp"

namespace workbench::infer {

using emu::Survey;

inline constexpr std::array axis_of = {&Dim3::x, &Dim3::y, &Dim3::z};
// The index of a block along one axis, at 0 on the others.
Dim3 along(std::size_t axis, u64 index);
inline constexpr Dim3 first_block = {0, 0, 0};

// One side's kernel, and what the user has said of its launch.
struct Kernel {
  verify::Program program;  // for the emulator, which may mean another build than is checked
  Signature signature;
  workload::GeometryChoice given;
  bool is_retuned = false;  // another tile than the oracle's is meant, and no typing error

  bool reads_block_size() const;
};

// Runs a kernel on the emulator to see what it touches.
class Prober {
 public:
  Prober(const Call& call, const Kernel& kernel);

  const Call& call() const { return call_; }
  const Kernel& kernel() const { return kernel_; }

  // One block, at any sizes, on buffers of ones. By default the grid is so large that a kernel
  // which strides by it has little to do.
  Survey probe(const Values& values, Dim3 block, Dim3 index, std::optional<Dim3> grid = {}) const;
  // The whole grid, on the case's own inputs, however long its buffers turn out to be.
  Survey survey(const Case& which, const workload::Geometry& geometry) const;
  Survey survey_on_ones(const Case& which, const workload::Geometry& geometry) const;

  // One that gives up so early that, where it does not, a size can still be doubled for this one.
  Prober hasty() const;
  // For sizes that fill a GPU, where a single block may take long.
  void allow_long_blocks();

 private:
  Survey run(const Case& which, const workload::Geometry& geometry,
             std::span<const emu::SurveyedBuffer> buffers, emu::SurveyOptions options) const;

  const Call& call_;
  const Kernel& kernel_;
  std::vector<emu::SurveyedBuffer> ones_;
  u64 block_instructions_;
  struct Memo;
  std::shared_ptr<Memo> memo_;  // many cases have the same sizes
};

// Bytes over all buffers.
u64 bytes_touched(const Survey& survey);
u64 bytes_read(const Survey& survey);
u64 bytes_written(const Survey& survey);  // by atomics too

}  // namespace workbench::infer

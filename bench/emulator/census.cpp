// Counts the kernels of a library that have an instruction which the emulator lacks, and lists
// those.
//
//   ./dev build emulator_census && build/emulator_census sm_90 /usr/local/cuda/lib64/libcusparse.so
#include <fmt/core.h>

#include <map>
#include <mutex>

#include "base/files.hpp"
#include "base/parallel.hpp"
#include "emu/kernel.hpp"
#include "sass/binary.hpp"

namespace workbench {
namespace {

std::vector<std::string> gaps_of(const cubin::Cubin& cubin, const cubin::Kernel& kernel) {
  device::GlobalMemory memory;
  try {
    return list_gaps(emu::load_kernel(cubin, kernel, memory).program);
  } catch (const device::Fault& fault) {
    return {fault.what()};
  }
}

void count(Arch arch, const std::string& path) {
  const MappedFile file(path);
  const sass::Binary binary = sass::open_binary({path, file.bytes()}, {.arch = arch});
  std::mutex mutex;
  std::map<std::string, u32> kernels_by_gap;
  u32 all = 0, whole = 0;
  parallel_for(binary.cubins.size(), [&](std::size_t i) {
    sass::LoadedCubin loaded;
    load_cubin(binary.cubins[i], loaded);
    std::vector<ByteSpan> codes;
    for (const cubin::Kernel& kernel : loaded.cubin.kernels) codes.push_back(kernel.code);
    sass::prefetch_disassembly(codes, loaded.cubin.arch);
    for (const cubin::Kernel& kernel : loaded.cubin.kernels) {
      const std::vector<std::string> gaps = gaps_of(loaded.cubin, kernel);
      const std::scoped_lock lock(mutex);
      ++all;
      whole += gaps.empty() ? 1 : 0;
      for (const std::string& gap : gaps) ++kernels_by_gap[gap];
    }
  });
  fmt::print("{}, {}: {} of {} kernels lack nothing\n", path, arch.name(), whole, all);
  std::multimap<u32, std::string, std::greater<>> by_use;
  for (const auto& [gap, kernels] : kernels_by_gap) by_use.emplace(kernels, gap);
  for (const auto& [kernels, gap] : by_use) fmt::print("{:>8}  {}\n", kernels, gap);
}

}  // namespace
}  // namespace workbench

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: emulator_census ARCH FILE...");
  for (int i = 2; i < argc; ++i) workbench::count(workbench::parse_arch(argv[1]), argv[i]);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}

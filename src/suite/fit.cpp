#include "suite/fit.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace workbench::suite {
namespace {

// From NVIDIA's release notes. A release is written as 100 × major + minor.
struct Major {
  u32 number, first_driver;
  int oldest_sm;
};
constexpr Major majors[] = {{11, 450, 35}, {12, 525, 50}, {13, 580, 75}};

struct FirstRelease {
  int sm;
  u32 release;
};
constexpr FirstRelease first_releases[] = {{86, 1101},  {89, 1108},  {90, 1108},  {100, 1208},
                                           {103, 1209}, {110, 1300}, {120, 1208}, {121, 1209}};

}  // namespace

std::optional<std::string> misfit(std::string_view release, const device::Info& gpu) {
  const auto parts = split(release, '.');
  if (parts.size() < 2 || !gpu.arch) return std::nullopt;
  const u64 major = parse_unsigned(parts[0]).value_or(0),
            minor = parse_unsigned(parts[1]).value_or(0);
  const std::string card = fmt::format("the {} is {}", gpu.name, gpu.arch->name());
  std::string driver = fmt::format("for CUDA {}", major);
  for (const Major& known : majors) {
    if (known.number <= major && gpu.arch->sm < known.oldest_sm)
      return fmt::format("CUDA {}.{} builds for sm_{} and later, and {}", major, minor,
                         known.oldest_sm, card);
    if (known.number == major) driver = fmt::format("of {} or later", known.first_driver);
  }
  if (gpu.cuda_major < major)
    return fmt::format("CUDA {}.{} needs a driver {}, and this one is {}", major, minor, driver,
                       gpu.driver);
  for (const auto& [sm, first] : first_releases)
    if (gpu.arch->sm == sm && 100 * major + minor < first)
      return fmt::format("{}, which needs CUDA {}.{} or later, not {}.{}", card, first / 100,
                         first % 100, major, minor);
  return std::nullopt;
}

}  // namespace workbench::suite

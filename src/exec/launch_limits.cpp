#include "exec/launch_limits.hpp"

#include <fmt/core.h>

namespace workbench::exec {
namespace {

device::Dim3 to_dim3(const Shape& shape) { return {shape[0], shape[1], shape[2]}; }

Status status_of(emu::Limit limit) {
  switch (limit) {
    case emu::Limit::shape: return Status::invalid_configuration;
    case emu::Limit::registers: return Status::launch_out_of_resources;
    case emu::Limit::cluster: return Status::invalid_cluster_size;
    case emu::Limit::residency: return Status::cooperative_launch_too_large;
    default: return Status::invalid_value;
  }
}

}  // namespace

device::Launch to_device_launch(const Launch& launch, Bytes parameters) {
  return {.grid = to_dim3(launch.grid),
          .block = to_dim3(launch.block),
          .shared_bytes = static_cast<u32>(launch.shared_bytes),
          .parameters = std::move(parameters),
          .cluster = launch.cluster ? std::optional(to_dim3(*launch.cluster)) : std::nullopt,
          .is_cooperative = launch.is_cooperative};
}

std::optional<Objection> find_objection(const emu::LoadedKernel& kernel, const Launch& asked,
                                        const device::Launch& launch) {
  constexpr u64 portable_cluster = 8;
  if (asked.shared_bytes > asked.most_shared_bytes)
    return Objection{Status::invalid_value,
                     fmt::format("it asks for {} bytes of dynamic shared memory, and may have {} "
                                 "until cudaFuncSetAttribute allows more",
                                 asked.shared_bytes, asked.most_shared_bytes)};
  if (auto excess = emu::find_excess(kernel, launch))
    return Objection{status_of(excess->limit), std::move(excess->reason)};
  const auto cluster = emu::cluster_shape_of(kernel.module, launch);
  if (cluster && cluster->count() > portable_cluster && !asked.allows_large_clusters)
    return Objection{Status::invalid_cluster_size,
                     "a cluster of more than 8 blocks must be allowed with cudaFuncSetAttribute"};
  if (cluster && launch.cluster && *cluster != *launch.cluster)
    return Objection{Status::invalid_cluster_size,
                     "the kernel fixes another shape for its clusters"};
  return std::nullopt;
}

}  // namespace workbench::exec

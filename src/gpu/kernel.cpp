#include "gpu/kernel.hpp"

#include <fmt/core.h>

namespace workbench::gpu {

using device::Fault;

Kernel::Kernel(std::shared_ptr<Code> code, std::string entry, bool may_share)
    : code_(std::move(code)),
      entry_(std::move(entry)),
      module_(may_share ? code_->shared : nullptr) {
  if (!module_) {
    module_ = std::make_shared<cu::Module>();
    cu::module_load(module_->out(), code_->cubin.data());
    if (may_share && code_->is_shareable) code_->shared = module_;
  }
  if (const auto result = cu::module_function.attempt(&function_, module_->get(), entry_.c_str());
      result != cu::Result::success)
    throw Fault(Fault::Kind::unsupported,
                fmt::format("the driver cannot load {}: {}", entry_, cu::describe(result)));
  // Clusters of more than 8 blocks need asking for. A GPU that has none refuses the launch.
  if (attribute(cu::FunctionAttribute::cluster_width) > 0)
    cu::function_set.attempt(function_, cu::FunctionAttribute::allow_large_clusters, 1);
}

Kernel Kernel::clone(cu::Handle stream) const {
  Kernel copy(code_, entry_, false);
  for (const auto& [name, own] : variables_)
    cu::copy(copy.find_variable(name).value().address, own.address, own.size, stream);
  return copy;
}

std::optional<device::Buffer> Kernel::find_variable(const std::string& name) {
  device::Buffer buffer;
  if (cu::module_variable.attempt(&buffer.address, &buffer.size, module_->get(), name.c_str()) !=
      cu::Result::success)
    return std::nullopt;
  return variables_[name] = buffer;
}

int Kernel::attribute(cu::FunctionAttribute which) const {
  int value = 0;  // stays so for an attribute that is newer than the driver
  cu::function_attribute.attempt(&value, which, function_);
  return value;
}

void Kernel::allow_shared_bytes(u32 bytes) {
  if (bytes <= allowed_shared_bytes_) return;
  // Another user of a shared module may have asked for more.
  allowed_shared_bytes_ = attribute(cu::FunctionAttribute::max_dynamic_shared_bytes);
  if (bytes <= allowed_shared_bytes_) return;
  if (cu::function_set.attempt(function_, cu::FunctionAttribute::max_dynamic_shared_bytes,
                               static_cast<int>(bytes)) != cu::Result::success)
    throw Fault(
        Fault::Kind::refused,
        fmt::format("{} bytes of dynamic shared memory are more than this GPU gives a block",
                    bytes));
  allowed_shared_bytes_ = bytes;
}

void Kernel::launch(const device::Launch& launch, cu::Handle stream) {
  allow_shared_bytes(launch.shared_bytes);
  // The driver's form for packed parameters: tag 1 and their address, tag 2 and their size, an end.
  u64 size = launch.parameters.size();
  std::array<void*, 5> packed = {reinterpret_cast<void*>(1),
                                 const_cast<u8*>(launch.parameters.data()),
                                 reinterpret_cast<void*>(2), &size, nullptr};
  const device::Dim3 grid = launch.grid, block = launch.block;
  void** const extra = size > 0 ? packed.data() : nullptr;
  std::vector<cu::LaunchAttribute> attributes;
  if (launch.is_cooperative) attributes.push_back({cu::LaunchAttribute::cooperative, {1}});
  if (const auto& shape = launch.cluster) {
    attributes.push_back({cu::LaunchAttribute::cluster_shape, {shape->x, shape->y, shape->z}});
    cu::function_set.attempt(function_, cu::FunctionAttribute::allow_large_clusters, 1);
  }
  const cu::LaunchConfig config{{grid.x, grid.y, grid.z}, {block.x, block.y, block.z},
                                launch.shared_bytes,      stream,
                                attributes.data(),        static_cast<u32>(attributes.size())};
  const cu::Result result =
      attributes.empty() ? cu::launch.attempt(function_, grid.x, grid.y, grid.z, block.x, block.y,
                                              block.z, launch.shared_bytes, stream, nullptr, extra)
                         : cu::launch_with.attempt(&config, function_, nullptr, extra);
  if (result != cu::Result::invalid_value && result != cu::Result::launch_out_of_resources &&
      result != cu::Result::invalid_cluster_size &&
      result != cu::Result::cooperative_launch_too_large)
    return cu::check(result, cu::launch.symbol);

  const u64 most_threads = attribute(cu::FunctionAttribute::max_threads);
  throw Fault(Fault::Kind::refused,
              fmt::format("the GPU refuses grid {},{},{} and block {},{},{}: {}", grid.x, grid.y,
                          grid.z, block.x, block.y, block.z,
                          block.count() > most_threads
                              ? fmt::format("this kernel takes at most {} threads", most_threads)
                              : cu::describe(result)));
}

}  // namespace workbench::gpu

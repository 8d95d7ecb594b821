#include "capture/launches.hpp"

#include <algorithm>

namespace workbench::tracer {
namespace {

u64 launch_count = 0;

// A program may set it on the function, and leave it out of the launch.
std::optional<capture::Shape> required_cluster(CUfunction function) {
  const auto get = [&](CUfunction_attribute attribute) {
    int value = 0;
    cuFuncGetAttribute(&value, attribute, function);
    return static_cast<u32>(value);
  };
  const u32 width = get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH);
  if (width == 0) return std::nullopt;
  return {{width, get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
           get(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)}};
}

}  // namespace

void Call::take_attribute(CUlaunchAttributeID id, const CUlaunchAttributeValue& value) {
  if (id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) is_cooperative = value.cooperative != 0;
  if (id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION && value.clusterDim.x != 0)
    cluster = {value.clusterDim.x, value.clusterDim.y, value.clusterDim.z};
}

Bytes parameters_of(const Call& call, const Kernel& kernel) {
  const std::vector<Range>& layout = kernel.known.parameters;
  u64 size = 0;
  for (const Range& parameter : layout) size = std::max(size, parameter.address + parameter.size);
  Bytes bytes(size);
  for (std::size_t i = 0; call.arguments != nullptr && i < layout.size(); ++i)
    std::memcpy(&bytes[layout[i].address], call.arguments[i], layout[i].size);
  const void* block = nullptr;
  for (void** item = call.extra; item != nullptr && *item != CU_LAUNCH_PARAM_END; item += 2) {
    if (*item == CU_LAUNCH_PARAM_BUFFER_POINTER) block = item[1];
    if (*item == CU_LAUNCH_PARAM_BUFFER_SIZE)
      size = std::min<u64>(size, *static_cast<std::size_t*>(item[1]));
  }
  if (block != nullptr) std::copy_n(static_cast<const u8*>(block), size, bytes.begin());
  return bytes;
}

bool offer_launch(const Call& call, const std::function<void()>& prepare) {
  ++launch_count;
  try {
    if (!is_wanted(call.function)) return false;
    const Kernel kernel = identify(call.function);
    const capture::Launch launch{
        kernel.known.id,    launch_count,
        call.grid,          call.block,
        call.shared_bytes,  call.cluster ? call.cluster : required_cluster(kernel.function),
        call.is_cooperative};
    return tell(pack(Event::launch, launch, parameters_of(call, kernel)), {kernel.module, prepare})
        .take<bool>();
  } catch (const Obstacle& obstacle) {
    tell(pack(Event::left_out, obstacle.reason));
    return false;
  }
}

void finish_launch(CUresult result) {
  std::string fault;
  try {
    check(result);
    check(cuCtxSynchronize());
  } catch (const Obstacle& obstacle) {
    fault = obstacle.reason;
  }
  tell(pack(Event::finished, fault));
}

void leave_out(CUfunction function, const std::string& reason) {
  ++launch_count;
  if (is_wanted(function)) tell(pack(Event::left_out, reason));
}

}  // namespace workbench::tracer

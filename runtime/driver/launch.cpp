#include "driver/memory.hpp"
#include "driver/module.hpp"
#include "driver/stream.hpp"

namespace workbench::driver {
namespace {

// The server has refused a launch of this thread's, and the program has not been told.
thread_local bool has_unseen_refusal = false;
thread_local u64 refusals = 0;
thread_local bool is_result_dropped = false;
bool may_overlap = false;

void note_error_seen() {
  if (std::exchange(has_unseen_refusal, false)) ask(Request::error_seen);
}

ByteSpan buffer_in(void** extra) {
  const void* buffer = nullptr;
  size_t size = 0;
  for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else {
      require(extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
      size = at(static_cast<size_t*>(extra[1]));
    }
  }
  return array_at(static_cast<const u8*>(buffer), size);
}

// Registered memory for the time of a launch. Other threads may write to it meanwhile, so only what
// the kernel changed goes back.
class Mirror {
 public:
  Mirror() {
    for (const auto& [address, block] : registered_blocks()) {
      const auto* host = reinterpret_cast<const u8*>(address);
      const Bytes& sent = sent_[address] = Bytes(host, host + block.allocation.size);
      upload({.name = call_name()}, address, sent.data(), sent.size());
    }
  }

  void bring_back() const {
    for (const auto& [address, sent] : sent_) {
      Bytes now(sent.size());
      download({.name = call_name()}, now.data(), address, now.size());
      if (now == sent) continue;
      for (size_t i = 0; i < now.size(); ++i)
        if (now[i] != sent[i]) reinterpret_cast<u8*>(address)[i] = now[i];
    }
  }

 private:
  std::map<u64, Bytes> sent_;
};

void launch(const CUlaunchConfig& config, CUfunction function, void** arguments, void** extra) {
  CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_KERNEL);
  params.kernel = {
      function,         config.gridDimX,  config.gridDimY,       config.gridDimZ, config.blockDimX,
      config.blockDimY, config.blockDimZ, config.sharedMemBytes, arguments,       extra};
  Work work = make_work(params);
  work.attributes = attributes_of(config);
  submit(config.hStream, work);
  for (const CUlaunchAttribute& attribute : work.attributes) {
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
      record_event(attribute.value.programmaticEvent.event, config.hStream);
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
      record_event(attribute.value.launchCompletionEvent.event, config.hStream);
  }
}

}  // namespace

CUlaunchAttributeValue get_attribute(const Attributes& attributes, CUlaunchAttributeID id) {
  for (const CUlaunchAttribute& attribute : attributes)
    if (attribute.id == id) return attribute.value;
  return {};
}

// But for clusters, cooperation and events, those that are accepted cannot change a result.
void set_attribute(Attributes& attributes, CUlaunchAttributeID id,
                   const CUlaunchAttributeValue& value) {
  if (id > CU_LAUNCH_ATTRIBUTE_NVLINK_UTIL_CENTRIC_SCHEDULING)
    lack(("attribute " + std::to_string(id)).c_str());
  if (id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE &&
      value.deviceUpdatableKernelNode.deviceUpdatable != 0)
    lack("a node that the device can update");
  std::erase_if(attributes, [&](const CUlaunchAttribute& old) { return old.id == id; });
  attributes.push_back({.id = id, .value = value});
}

Attributes attributes_of(const CUlaunchConfig& config) {
  Attributes attributes;
  for (const CUlaunchAttribute& attribute : array_at(config.attrs, config.numAttrs))
    set_attribute(attributes, attribute.id, attribute.value);
  return attributes;
}

std::optional<exec::Shape> cluster_of(const Attributes& attributes) {
  const auto [x, y, z] =
      get_attribute(attributes, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim;
  if (x == 0 && y == 0 && z == 0) return std::nullopt;
  return exec::Shape{x, y, z};
}

Bytes pack_arguments(const CUDA_KERNEL_NODE_PARAMS_v3& kernel) {
  const auto& parameters = load_kernel(kernel.func).parameters;
  u32 size = 0;
  for (const exec::Parameter& parameter : parameters)
    size = std::max(size, parameter.offset + parameter.size);
  if (size == 0) return {};
  require((kernel.kernelParams == nullptr) != (kernel.extra == nullptr));
  if (kernel.extra != nullptr) {
    const ByteSpan buffer = buffer_in(kernel.extra);
    require(buffer.size() >= size);
    return {buffer.begin(), buffer.begin() + size};
  }
  Bytes bytes(size);
  for (size_t i = 0; i < parameters.size(); ++i) {
    require(kernel.kernelParams[i] != nullptr);
    std::memcpy(bytes.data() + parameters[i].offset, kernel.kernelParams[i], parameters[i].size);
  }
  return bytes;
}

void note_overlap() { may_overlap = true; }

void run_kernel(const Work& work) {
  const CUDA_KERNEL_NODE_PARAMS_v3& given = work.params.kernel;
  const Kernel::Loaded& kernel = load_kernel(given.func);
  const auto cluster = cluster_of(work.attributes);
  const exec::Launch request = {
      .function = kernel.id,
      .grid = {given.gridDimX, given.gridDimY, given.gridDimZ},
      .block = {given.blockDimX, given.blockDimY, given.blockDimZ},
      .shared_bytes = given.sharedMemBytes,
      .most_shared_bytes = kernel.most_dynamic_shared_bytes,
      .cluster = cluster ? cluster : required_cluster(kernel),
      .allows_large_clusters = kernel.allows_large_clusters,
      .is_cooperative =
          get_attribute(work.attributes, CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative != 0,
      .may_overlap = may_overlap};

  const Mirror mirror;
  try {
    ask(Request::launch, request, work.arguments);
  } catch (const Failure&) {
    ++refusals;
    has_unseen_refusal = runtime::sticky_error() == CUDA_SUCCESS;
    if (!is_result_dropped) note_error_seen();
    throw;
  }
  if (runtime::sticky_error() == CUDA_SUCCESS) mirror.bring_back();
}

}  // namespace workbench::driver

using namespace workbench;
using namespace workbench::driver;

CUresult runtime::launch_unchecked(const CUlaunchConfig* config, CUfunction function,
                                   void** arguments) {
  const u64 refusals_before = refusals;
  is_result_dropped = true;
  const CUresult status = cuLaunchKernelEx(config, function, arguments, nullptr);
  is_result_dropped = false;
  // The server knows only of the launches that it refused itself.
  if (status != CUDA_SUCCESS && refusals == refusals_before)
    with_context([&] {
      ask(Request::refused, load_kernel(function).id, static_cast<u32>(status));
      has_unseen_refusal = true;
    });
  return status;
}

void runtime::report_error_seen() {
  if (has_unseen_refusal) at_any_time(&note_error_seen);
}

extern "C" {

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** extra) {
  return with_context([&] { launch(at(config), function, arguments, extra); });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  return with_context([&] {
    launch({grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream}, function,
           arguments, extra);
  });
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void** arguments) {
  return with_context([&] {
    CUlaunchAttribute attribute = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
    attribute.value.cooperative = 1;
    launch({grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes, stream, &attribute, 1},
           function, arguments, nullptr);
  });
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  return with_context([&] {
    CUgraphNodeParams params = node_params(CU_GRAPH_NODE_TYPE_HOST);
    params.host = {function, data};
    submit(stream, make_work(params));
  });
}

}  // extern "C"

#pragma once

#include <map>
#include <memory>

#include "driver/connection.hpp"

namespace workbench::driver {

struct Module;

// Both a CUfunction and a CUkernel.
struct Kernel : Object {
  using Handle = CUfunction;

  // The server's description and the program's attributes, which a reset clears.
  struct Loaded : exec::Function {
    u32 most_dynamic_shared_bytes = 0;
    int carveout_percent = -1;
    exec::Shape required_cluster{};
    bool allows_large_clusters = false;
    int cluster_policy = 0;
  };

  Module* module = nullptr;
  std::string name;
  const void* host_function = nullptr;  // if the runtime registered it
  std::optional<Loaded> loaded;
};

// Both a CUmodule and a CUlibrary.
struct Module : Object {
  using Handle = CUmodule;
  ByteSpan image;  // kept, to load again after a reset
  Bytes copy;      // holds the image, unless that is a registered fatbin
  std::optional<u32> loaded_id;
  std::map<std::string, Kernel, std::less<>> kernels;
  std::vector<std::pair<void**, const char*>> managed_pointers;  // the host's, and their names
  bool has_set_pointers = false;
};

// By its handle, or by its registered host function.
Kernel& find_kernel(const void* function);
Kernel::Loaded& load_kernel(const void* function);
// The shape that the code or the function's attributes ask for.
std::optional<exec::Shape> required_cluster(const Kernel::Loaded& kernel);

ByteSpan first_registered_fatbin();
// After the server has dropped them.
void forget_loaded_modules();
// The host reads __managed__ variables without a call, so they cannot wait until they are needed.
void reload_managed_variables();

}  // namespace workbench::driver

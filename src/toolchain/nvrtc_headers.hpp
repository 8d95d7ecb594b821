#pragma once

#include <string>
#include <vector>

namespace workbench::toolchain {

struct Header {
  std::string name, text;
};

// NVRTC cannot read the host's C and C++ headers, so these stand in for the usual ones. int64_t is
// `long` as on the host, so that names are mangled as nvcc mangles them. Some of the toolkit's own
// headers declare it `long long` under NVRTC, and code that includes those needs `long_long`.
std::vector<Header> stand_in_headers(bool long_long);

}  // namespace workbench::toolchain

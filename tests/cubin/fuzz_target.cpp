#include "fuzz_target.hpp"

#include "cubin/debug_line.hpp"
#include "cubin/inventory.hpp"
#include "cubin/names.hpp"
#include "cubin/nv_info.hpp"
#include "cubin/resources.hpp"

namespace workbench::cubin {
namespace {

template <typename Step>
void allow_error(Step step) {
  try {
    step();
  } catch (const Error&) {
    return;
  }
}

void read_kernels(const Image& image, ByteReader bytes) {
  const Cubin cubin = parse_cubin(bytes);
  summarise_kernels(image, cubin, {});
  resource_usage(cubin);
  for (const Kernel* function : select_functions(cubin, {})) {
    sass_non_nop(cubin, *function);
    kernel_hash(cubin, *function);
    for (const LinesOf what : {LinesOf::source, LinesOf::ptx})
      allow_error([&] { read_debug_lines(cubin, *function, what); });
  }
  find_kernel(cubin, "scale");
}

void read_image(const Image& image) {
  Bytes buffer;
  const ByteReader loaded = load_image(image, buffer);
  // A copy of the exact size, so that the address sanitizer sees a read into the next image.
  const Bytes copy(loaded.bytes.begin(), loaded.bytes.end());
  allow_error([&] { describe_nv_info(parse_cubin_elf({image.place, copy})); });
  read_kernels(image, {image.place, copy});
}

}  // namespace
}  // namespace workbench::cubin

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace workbench::cubin;
  allow_error([&] {
    for (const Image& image : find_images({"input", {data, size}}).images)
      allow_error([&] { read_image(image); });
  });
  return 0;
}

#include "device/device.hpp"

#include <algorithm>

#include "base/interrupt.hpp"

namespace workbench::device {
namespace {

// Calls visit(offset, bytes) for one part of the content after another, while it returns true.
template <typename Visit>
void for_each_part(const Content& content, Visit visit) {
  Bytes made;
  for (u64 offset = 0; offset < content.size(); offset += Content::small_bytes) {
    throw_if_interrupted();
    const u64 size = std::min(Content::small_bytes, content.size() - offset);
    if (content.stored() == nullptr) {
      made.resize(size);
      content.copy(offset, made);
    }
    if (!visit(offset, made.empty() ? ByteSpan(*content.stored()).subspan(offset, size) : made))
      return;
  }
}

}  // namespace

KernelId load_by_name(Device& device, ByteSpan image, std::string_view entry) {
  const cubin::Cubin cubin = cubin::parse_cubin({"the cubin", image});
  const cubin::Kernel* kernel = kernel_with_symbol(cubin, entry);
  if (kernel == nullptr)
    throw Fault(Fault::Kind::refused, "the cubin has no kernel " + std::string(entry));
  return device.load(cubin, *kernel);
}

void Device::fill(Buffer buffer, const Content& content) {
  for_each_part(content, [&](u64 offset, ByteSpan part) {
    write({buffer.address + offset, part.size()}, part);
    return true;
  });
}

std::optional<u64> Device::first_change(Buffer buffer, const Content& content) {
  std::optional<u64> found;
  for_each_part(content, [&](u64 offset, ByteSpan part) {
    const Bytes now = read({buffer.address + offset, part.size()});
    if (text_of(now) != text_of(part))
      found = offset + (std::ranges::mismatch(now, part).in1 - now.begin());
    return !found;
  });
  return found;
}

}  // namespace workbench::device

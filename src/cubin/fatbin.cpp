#include "cubin/fatbin.hpp"

#include <fmt/core.h>
#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <new>

#include "cubin/extent.hpp"

namespace workbench::cubin {
namespace {

constexpr std::string_view fatbin_magic{"\x50\xed\x55\xba\x01\x00", 6};  // with its version
constexpr u64 fatbin_header_size = 16;
constexpr u64 entry_header_size = 64;
constexpr std::size_t most_problems = 100;

// The largest cubin in the CUDA toolkit is a small fraction of this.
constexpr u64 largest_inflated_image = u64{512} << 20;

constexpr u16 kind_ptx = 1;
constexpr u16 kind_cubin = 2;
constexpr u16 last_ir_kind = 0x80;  // each kind is one bit; NVVM IR is 8
constexpr u16 kind_bundle = 0x100;

constexpr u64 flag_lz4 = 0x2000;
constexpr u64 flag_zstd = 0x8000;
constexpr u64 flag_accelerated = 0x100000;
constexpr u64 flag_family = 0x200000;

Image read_image(ByteReader file, u64 at, ByteReader payload) {
  const auto flags = file.read<u64>(at + 40);
  Image image;
  image.kind = file.read<u16>(at) == kind_ptx ? ImageKind::ptx : ImageKind::cubin;
  image.arch.sm = static_cast<int>(file.read<u32>(at + 28) & 0xffffU);
  if ((flags & flag_accelerated) != 0) image.arch.suffix = 'a';
  if ((flags & flag_family) != 0) image.arch.suffix = 'f';
  if ((flags & flag_lz4) != 0) image.compression = Compression::lz4;
  if ((flags & flag_zstd) != 0) image.compression = Compression::zstd;
  image.file_offset = payload.origin;
  image.stored = payload.bytes;
  image.size = payload.bytes.size();
  if (image.compression != Compression::none) {
    const auto stored_size = file.read<u32>(at + 16);
    if (stored_size > payload.bytes.size())
      file.fail(at + 16, "the compressed size is larger than its fatbin entry");
    image.stored = payload.slice(0, stored_size);
    image.size = file.read<u64>(at + 56);
  }
  return image;
}

// A header may go on with a file's name, and with options that a further pair of words locates.
u64 size_of_bundled_header(ByteReader table, u64 at) {
  const auto end_of_text = [&](u64 pair) {
    return u64{table.read<u32>(at + pair)} + table.read<u32>(at + pair + 4) + 1;
  };
  const auto options = table.read<u32>(at + 20);
  const u64 end =
      std::max({entry_header_size, end_of_text(32), options != 0 ? end_of_text(options) : 0});
  return (end + 7) / 8 * 8;
}

// Its own header ends with a count, and the headers of its images. Those have the image's offset
// where others have the header's size.
void read_bundle(ByteReader header, ByteReader payload, Contents& contents) {
  const Image bundle = read_image(header, 0, payload);
  u64 at = entry_header_size + 8;
  for (u32 left = header.read<u32>(entry_header_size); left > 0; --left) {
    const auto kind = header.read<u16>(at);
    Image image = read_image(header, at, payload);
    image.compression = bundle.compression;
    image.stored = bundle.stored;
    image.bundle_size = bundle.size;
    image.bundle_offset = header.read<u32>(at + 4);
    image.size = header.read<u64>(at + 8);
    if (image.size == 0 || image.size > bundle.size ||
        image.bundle_offset > bundle.size - image.size)
      header.fail(at + 4, "an image lies outside its concatenated fatbin entry");
    if (kind == kind_ptx || kind == kind_cubin)
      contents.images.push_back(std::move(image));
    else
      ++contents.other_entries;
    at += size_of_bundled_header(header, at);
  }
}

void read_entries(ByteReader file, Contents& contents) {
  for (u64 at = 0; at < file.bytes.size();) {
    declared_part(file, at, "a fatbin entry's header", at, entry_header_size);
    const auto kind = file.read<u16>(at);
    const auto header_size = file.read<u32>(at + 4);
    if (header_size < entry_header_size)
      file.fail(at + 4, fmt::format("a fatbin entry's header has {} bytes", header_size));
    const ByteReader payload =
        declared_part(file, at + 8, "a fatbin entry", at + header_size, file.read<u64>(at + 8));
    if (kind == kind_ptx || kind == kind_cubin)
      contents.images.push_back(read_image(file, at, payload));
    else if (kind == kind_bundle)
      read_bundle(file.part(at, header_size), payload, contents);
    else if (std::has_single_bit(kind) && kind <= last_ir_kind)
      ++contents.other_entries;
    else
      file.fail(at, fmt::format("a fatbin entry is of the unknown kind {:#x}", kind));
    at += header_size + payload.bytes.size();
  }
}

// Returns the offset of its end.
u64 read_fatbin(ByteReader file, u64 at, Contents& contents) {
  if (!is_fatbin(file.bytes.subspan(at))) file.fail(at, "a fatbin should start here");
  declared_part(file, at, "a fatbin's header", at, fatbin_header_size);
  const auto header_size = file.read<u16>(at + 6);
  if (header_size < fatbin_header_size)
    file.fail(at + 6, fmt::format("a fatbin's header has {} bytes", header_size));
  const auto size = file.read<u64>(at + 8);
  read_entries(declared_part(file, at + 8, "a fatbin", at + header_size, size), contents);
  return at + header_size + size;
}

Error inflate_error(const Image& image, std::string_view cause) {
  return {fmt::format("{} at {:#x}", image.place, image.file_offset), cause,
          "the file is cut short or corrupt; rebuild it or copy it again"};
}

// Each returns the bytes written.
std::size_t inflate_lz4(const Image& image, Bytes& into) {
  const std::string_view stored = text_of(image.stored);
  char* const target = reinterpret_cast<char*>(into.data());
  const int size = LZ4_decompress_safe(stored.data(), target, static_cast<int>(stored.size()),
                                       static_cast<int>(image.inflated_size()));
  if (size < 0) throw inflate_error(image, "its LZ4 data is corrupt");
  return static_cast<std::size_t>(size);
}

std::size_t inflate_zstd(const Image& image, Bytes& into) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  const std::size_t size = ZSTD_decompressDCtx(context.get(), into.data(), image.inflated_size(),
                                               image.stored.data(), image.stored.size());
  if (ZSTD_isError(size) != 0)
    throw inflate_error(image,
                        fmt::format("its zstd data is corrupt ({})", ZSTD_getErrorName(size)));
  return size;
}

ByteSpan inflate(const Image& image, Bytes& buffer) {
  if (buffer.capacity() < image.inflated_size()) {
    buffer = Bytes();  // first, so that the two never exist together
    buffer.reserve(
        std::bit_ceil(image.inflated_size()));  // untouched, the spare room costs nothing
  }
  if (buffer.size() < image.inflated_size()) buffer.resize(image.inflated_size());
  const auto decode = image.compression == Compression::lz4 ? inflate_lz4 : inflate_zstd;
  const std::size_t size = decode(image, buffer);
  if (size != image.inflated_size())
    throw inflate_error(
        image, fmt::format("it claims {} bytes, and inflates to {}", image.inflated_size(), size));
  return ByteSpan(buffer).first(size);
}

// An entry is padded to a multiple of 8 bytes. A cubin ends with one of its two tables.
ByteSpan without_padding(ByteReader elf) {
  constexpr u64 header_size = 64;
  if (elf.bytes.size() < header_size) return elf.bytes;
  const auto end_of_table = [&](u64 offset_at, u64 entry_size_at) {
    return elf.read<u64>(offset_at) +
           u64{elf.read<u16>(entry_size_at)} * elf.read<u16>(entry_size_at + 2);
  };
  const u64 end = std::max(end_of_table(32, 54), end_of_table(40, 58));
  return end < elf.bytes.size() && elf.bytes.size() - end < 8 ? elf.bytes.first(end) : elf.bytes;
}

}  // namespace

bool is_fatbin(ByteSpan bytes) { return text_of(bytes).starts_with(fatbin_magic); }

void read_fatbins(ByteReader region, Contents& contents) {
  const std::string_view text = text_of(region.bytes);
  u64 at = 0;
  // The linker pads between the fatbins of different objects.
  while ((at = text.find_first_not_of('\0', at)) != std::string_view::npos) {
    const std::size_t images_before = contents.images.size();
    try {
      at = read_fatbin(region, at, contents);
    } catch (const Error& error) {
      contents.problems.push_back(error);
      if (contents.problems.size() >= most_problems)
        region.fail(at, fmt::format("this is damaged fatbin number {}; giving up", most_problems));
      if (contents.images.size() > images_before)
        at = contents.images.back().file_offset - region.origin;
      at = text.find(fatbin_magic, at + 1);
    }
  }
}

void check_inflated_size(const Image& image) {
  if (image.compression == Compression::none) return;
  if (image.inflated_size() > largest_inflated_image)
    throw inflate_error(image, fmt::format("it claims to inflate to {} bytes; the limit is {} MiB",
                                           image.inflated_size(), largest_inflated_image >> 20U));
  // No LZ4 block grows more than 255 times, and a zstd frame usually states its own size.
  bool plausible = image.inflated_size() <= 255 * image.stored.size();
  if (image.compression == Compression::zstd) {
    const auto stated = ZSTD_getFrameContentSize(image.stored.data(), image.stored.size());
    plausible = stated == ZSTD_CONTENTSIZE_UNKNOWN || stated == image.inflated_size();
  }
  if (!plausible)
    throw inflate_error(image,
                        fmt::format("its compressed data does not agree with its size of {} bytes",
                                    image.inflated_size()));
}

ByteReader load_image(const Image& image, Bytes& buffer) {
  ByteSpan bytes = image.compression == Compression::none ? image.stored : inflate(image, buffer);
  if (image.bundle_size > 0)
    bytes = ByteReader{image.place, bytes}.slice(image.bundle_offset, image.size);
  if (image.kind == ImageKind::ptx) bytes = bytes.first(text_of(bytes).find_last_not_of('\0') + 1);
  if (image.kind == ImageKind::cubin) bytes = without_padding({image.place, bytes});
  return {image.place, bytes};
}

}  // namespace workbench::cubin

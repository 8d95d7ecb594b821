#pragma once

#include <string>
#include <vector>

#include "base/arch.hpp"
#include "base/bytes.hpp"
#include "base/error.hpp"

// Finds the cubins and PTX files in a cubin, a fatbin, a host ELF file or an archive.
namespace workbench::cubin {

enum class ImageKind : u8 { cubin, ptx };
enum class Compression : u8 { none, lz4, zstd };

std::string_view kind_name(ImageKind kind);
std::string_view compression_name(Compression compression);

// One cubin or PTX file, still as it is stored.
struct Image {
  ImageKind kind = ImageKind::cubin;
  Arch arch;
  std::size_t number = 1;  // among the images of its kind
  std::string name;        // as cuobjdump names it, such as `libcurand.16.sm_103.cubin`
  std::string member;      // the object file, in an archive
  std::string place;       // for errors: the file and this image's name
  u64 file_offset = 0;
  u64 size = 0;  // once inflated
  Compression compression = Compression::none;
  ByteSpan stored;
  // `nvcc --concat` compresses several images as one. This is then the inflated size of them all,
  // and where this one starts in it.
  u64 bundle_size = 0, bundle_offset = 0;

  u64 inflated_size() const { return bundle_size > 0 ? bundle_size : size; }
};

struct Contents {
  std::vector<Image> images;      // in file order
  std::vector<Error> problems;    // damage that hides some images and spares the rest
  std::size_t other_entries = 0;  // compiler IR, which we do not read
};

// Reads headers only. Throws where the file is of no known kind or yields no image.
Contents find_images(ByteReader file);

// The image's bytes: in place, or inflated into `buffer`, which may be reused from call to call.
// The result views `image`, the file and `buffer`. Safe to call from many threads.
ByteReader load_image(const Image& image, Bytes& buffer);

}  // namespace workbench::cubin

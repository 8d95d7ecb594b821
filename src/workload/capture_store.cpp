#include "workload/capture_store.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "device/content.hpp"

namespace workbench::workload {
namespace {

constexpr u64 piece_bytes = 1 << 20, name_length = 32;
constexpr int compression_level = 1;

u64 pieces_in(u64 size) { return (size + piece_bytes - 1) / piece_bytes; }

template <typename Span>
Span piece_of(Span whole, u64 index) {
  return whole.subspan(index * piece_bytes,
                       std::min(piece_bytes, whole.size() - index * piece_bytes));
}

}  // namespace

bool CaptureStore::is_name(std::string_view text) {
  return text.size() == name_length && text.find_first_not_of("0123456789abcdef") == text.npos;
}

fs::path CaptureStore::path_of(std::string_view name) const {
  return capture_ / "data" / name.substr(0, 2) / (std::string(name) + ".zst");
}

void CaptureStore::write(const fs::path& path, ByteSpan content) {
  constexpr u64 spared_bytes = 256 << 20;
  if (std::error_code ignored;
      fs::space(capture_, ignored).available < spared_bytes + content.size())
    throw Error(capture_.string(), "the disk has only 256 MiB left", "make room");
  if ((written_bytes_ += content.size()) > most_bytes_) {
    written_bytes_ -= content.size();
    throw Error(capture_.string(), fmt::format("it reached its limit of {} MiB", most_bytes_ >> 20),
                "raise --max-mb");
  }
  write_file(path, content);
}

std::string CaptureStore::put_code(ByteSpan content, std::string_view extension) {
  std::string name = fmt::format("code/{}{}", hash_hex(content), extension);
  if (std::error_code ignored; !fs::exists(capture_ / name, ignored))
    write(capture_ / name, content);
  return name;
}

std::string CaptureStore::put_piece(ByteSpan piece) {
  std::string name = hash_hex(piece);
  const fs::path path = path_of(name);
  if (std::error_code ignored; fs::exists(path, ignored)) return name;
  Bytes packed(ZSTD_compressBound(piece.size()));
  const std::size_t size =
      ZSTD_compress(packed.data(), packed.size(), piece.data(), piece.size(), compression_level);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  write(path, ByteSpan(packed).first(size));
  return name;
}

void CaptureStore::get_piece(std::string_view name, std::span<u8> piece) const {
  constexpr std::string_view hint = "copy the capture's whole folder again, or capture anew";
  if (!is_name(name)) throw Error(capture_.string(), "a list of pieces is damaged", hint);
  const fs::path path = path_of(name);
  if (std::error_code ignored; !fs::exists(path, ignored))
    throw Error(path.string(), "this part of the capture is missing", hint);
  const Bytes packed = read_file(path);
  if (ZSTD_decompress(piece.data(), piece.size(), packed.data(), packed.size()) != piece.size() ||
      hash_hex(piece) != name)
    throw Error(path.string(), "it is damaged, or not of the size that the manifest gives", hint);
}

std::string CaptureStore::put(ByteSpan content) {
  if (content.size() <= piece_bytes) return put_piece(content);
  std::string list(pieces_in(content.size()) * name_length, ' ');
  parallel_for(pieces_in(content.size()), [&](std::size_t i) {
    put_piece(piece_of(content, i)).copy(&list[i * name_length], name_length);
  });
  return put_piece(bytes_of(list));
}

Bytes CaptureStore::get(std::string_view name, u64 size) const {
  Bytes first(size <= piece_bytes ? size : pieces_in(size) * name_length);
  get_piece(name, first);
  if (size <= piece_bytes) return first;
  Bytes content = device::gather(size, [](u64, std::span<u8>) {});
  parallel_for(pieces_in(size), [&](std::size_t i) {
    get_piece(text_of(first).substr(i * name_length, name_length), piece_of(std::span(content), i));
  });
  return content;
}

}  // namespace workbench::workload

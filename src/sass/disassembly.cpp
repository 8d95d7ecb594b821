#include "sass/disassembly.hpp"

#include <fmt/core.h>
#include <zstd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "base/cache.hpp"
#include "base/cuda_tools.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "sass/nvdisasm.hpp"

namespace workbench::sass {
namespace {

// An entry is a zstd frame with a line for each word. Change the name when that changes.
constexpr std::string_view cache_kind = "sass-1";

std::size_t word_count(ByteSpan code) { return code.size() / instruction_bytes; }

void check_code(ByteSpan code, Arch arch) {
  if (arch.sm < first_128_bit_sm) {
    throw Error(arch.name(), "machine code older than sm_70 cannot be disassembled",
                "choose a later architecture with --arch");
  }
  if (code.size() % instruction_bytes != 0) {
    throw Error("machine code",
                fmt::format("{} bytes do not make whole 16-byte instructions", code.size()),
                "the cubin is corrupt; rebuild it");
  }
}

Bytes pack(std::string_view text) {
  Bytes packed(ZSTD_compressBound(text.size()));
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  packed.shrink_to_fit();
  return packed;
}

// The cache has verified the entry's checksum, so the frame is one that `pack` made.
std::string unpack(ByteSpan packed) {
  std::string text(ZSTD_getFrameContentSize(packed.data(), packed.size()), '\0');
  ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size());
  return text;
}

// A word means the same wherever it stands, and in a library two in three are repeats.
class Vocabulary {
 public:
  Vocabulary(const fs::path& program, int sm, std::vector<Word> words)
      : sm_(sm), words_(std::move(words)) {
    std::sort(words_.begin(), words_.end(), before);
    words_.erase(std::unique(words_.begin(), words_.end()), words_.end());
    texts_ = run_nvdisasm(program, sm, words_);
  }

  bool has_all(ByteSpan code, Arch arch) const {
    for (std::size_t i = 0; i < word_count(code); ++i)
      if (!std::binary_search(words_.begin(), words_.end(), word_at(code, i), before)) return false;
    return arch.sm == sm_ && code.size() % instruction_bytes == 0;
  }

  std::string list(ByteSpan code) const {
    std::string lines;
    for (std::size_t i = 0; i < word_count(code); ++i) {
      const auto found = std::lower_bound(words_.begin(), words_.end(), word_at(code, i), before);
      lines += move_line(texts_[found - words_.begin()], static_cast<s64>(i * instruction_bytes));
      lines += '\n';
    }
    return lines;
  }

 private:
  static constexpr auto before = [](const Word& a, const Word& b) {
    return std::tie(a.low, a.high) < std::tie(b.low, b.high);
  };

  int sm_;
  std::vector<Word> words_;
  std::vector<std::string> texts_;
};

std::mutex held_mutex;
std::map<const HeldListings*, std::shared_ptr<const Vocabulary>> held;

std::shared_ptr<const Vocabulary> find_held(ByteSpan code, Arch arch) {
  const std::lock_guard lock(held_mutex);
  for (const auto& [owner, vocabulary] : held)
    if (vocabulary->has_all(code, arch)) return vocabulary;
  return nullptr;
}

// The cache entry of each piece of code, made where it is missing.
std::vector<Bytes> load_entries(std::span<const ByteSpan> codes, Arch arch) {
  if (codes.empty()) return {};
  for (const ByteSpan code : codes) check_code(code, arch);
  const fs::path program = require_cuda_tool("nvdisasm");
  const Hasher tool = Hasher().add(file_fingerprint(program)).add(std::to_string(arch.sm));
  const auto key = [&](std::size_t i) { return Hasher(tool).add(codes[i]).hex(); };

  std::vector<Bytes> entries(codes.size());
  std::vector<std::size_t> missing;
  std::vector<Word> words;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (auto entry = cache_get(cache_kind, key(i))) {
      entries[i] = std::move(*entry);
      continue;
    }
    missing.push_back(i);
    for (std::size_t w = 0; w < word_count(codes[i]); ++w) words.push_back(word_at(codes[i], w));
  }
  if (missing.empty()) return entries;

  const Vocabulary vocabulary(program, arch.sm, std::move(words));
  parallel_for(missing.size(), [&](std::size_t n) {
    const std::size_t i = missing[n];
    entries[i] = pack(vocabulary.list(codes[i]));
    cache_put(cache_kind, key(i), entries[i]);
  });
  return entries;
}

Listing parse_entry(std::string_view text, ByteSpan code) {
  const std::vector<std::string_view> lines = split(text, '\n');
  Listing listing;
  listing.reserve(word_count(code));
  for (u32 i = 0; i < word_count(code); ++i) {
    listing.push_back(parse_instruction(lines.at(i), word_at(code, i), i * instruction_bytes));
  }
  return listing;
}

}  // namespace

void for_each_listing(std::span<const ByteSpan> codes, Arch arch,
                      const std::function<void(std::size_t, Listing)>& visit) {
  const std::vector<Bytes> entries = load_entries(codes, arch);
  parallel_for(codes.size(),
               [&](std::size_t i) { visit(i, parse_entry(unpack(entries[i]), codes[i])); });
}

std::vector<Listing> disassemble(std::span<const ByteSpan> codes, Arch arch) {
  std::vector<Listing> listings(codes.size());
  for_each_listing(codes, arch,
                   [&](std::size_t i, Listing listing) { listings[i] = std::move(listing); });
  return listings;
}

Listing disassemble(ByteSpan code, Arch arch) {
  const auto vocabulary = find_held(code, arch);
  return parse_entry(
      vocabulary ? vocabulary->list(code) : unpack(load_entries({&code, 1}, arch).front()), code);
}

void prefetch_disassembly(std::span<const ByteSpan> codes, Arch arch) { load_entries(codes, arch); }

HeldListings::HeldListings(std::span<const ByteSpan> codes, Arch arch) {
  if (codes.empty()) return;
  std::vector<Word> words;
  for (const ByteSpan code : codes) {
    check_code(code, arch);
    for (std::size_t w = 0; w < word_count(code); ++w) words.push_back(word_at(code, w));
  }
  auto vocabulary =
      std::make_shared<Vocabulary>(require_cuda_tool("nvdisasm"), arch.sm, std::move(words));
  const std::lock_guard lock(held_mutex);
  held[this] = std::move(vocabulary);
}

HeldListings::~HeldListings() {
  const std::lock_guard lock(held_mutex);
  held.erase(this);
}

}  // namespace workbench::sass

#pragma once

#include <span>
#include <string>

#include "base/bytes.hpp"

namespace workbench {

// One of `count` shares of some work, as in --shard 2/4. The default is all of it.
struct Shard {
  static constexpr u32 most = 100'000;

  u32 index = 1;  // from 1
  u32 count = 1;

  // Items count from 0, and are dealt out in turn.
  bool owns(u64 item) const { return item % count == index - 1; }
  // The shard's own items, counted from 0 too.
  u64 item(u64 own) const { return own * count + index - 1; }
  bool is_valid() const { return index >= 1 && index <= count && count <= most; }
  std::string name() const;  // "2/4"
  bool operator==(const Shard&) const = default;
};

// Throws an Error at `place`.
Shard parse_shard(std::string_view text, std::string_view place);

struct ShardAt {
  Shard shard;
  std::string place;
};

// Throws an Error that names what is missing, or is there twice, or has another count.
void require_each_shard_once(std::span<const ShardAt> found);

}  // namespace workbench

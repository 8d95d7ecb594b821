#include "base/shard.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace workbench {

std::string Shard::name() const { return fmt::format("{}/{}", index, count); }

Shard parse_shard(std::string_view text, std::string_view place) {
  const auto parts = split(text, '/');
  const auto number = [&](std::size_t i) {
    return static_cast<u32>(std::min<u64>(parse_unsigned(trim(parts[i])).value_or(0), UINT32_MAX));
  };
  if (parts.size() == 2)
    if (const Shard shard{number(0), number(1)}; shard.is_valid()) return shard;
  throw Error(
      place, fmt::format("'{}' is not a shard", text),
      fmt::format("give I/N, as in 2/4: I counts from 1 to N, and N is at most {}", Shard::most));
}

void require_each_shard_once(std::span<const ShardAt> found) {
  const ShardAt& first = found.front();
  std::vector<const ShardAt*> by_index(first.shard.count);
  for (const ShardAt& each : found) {
    if (each.shard.count != first.shard.count)
      throw Error(each.place,
                  fmt::format("it is shard {}, but {} is shard {}", each.shard.name(), first.place,
                              first.shard.name()),
                  "name only the shards of one run");
    const ShardAt*& known = by_index.at(each.shard.index - 1);
    if (known != nullptr)
      throw Error(each.place,
                  fmt::format("it is shard {}, and so is {}", each.shard.name(), known->place),
                  "leave one of the two out");
    known = &each;
  }
  const std::size_t count = by_index.size() - found.size();
  if (count == 0) return;
  constexpr std::size_t most_named = 20;
  std::vector<std::string> missing;
  for (u32 i = 0; i < by_index.size() && missing.size() < most_named; ++i)
    if (by_index[i] == nullptr) missing.push_back(Shard{i + 1, first.shard.count}.name());
  throw Error("workbench merge",
              count == 1 ? fmt::format("shard {} is missing", missing[0])
                         : fmt::format("{} shards are missing: {}{}", count, join(missing, ", "),
                                       count > most_named ? ", ..." : ""),
              fmt::format("run the same command with --shard {}, and merge again", missing[0]));
}

}  // namespace workbench

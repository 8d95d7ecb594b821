#include "suite/shards.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace workbench::suite {
namespace {

using artifact::ShardRun;
using artifact::ToolchainInfo;

void add_call(Hasher& hash, const workload::Workload& call) {
  const auto add_all = [&](const std::vector<workload::Text>& texts) {
    for (const auto& each : texts) hash.add(each.text);
  };
  for (const auto& size : call.sizes) add_all(size.values);
  for (const auto& buffer : call.buffers) hash.add(buffer.name).add(buffer.spec.text);
  for (const auto& launch : call.launches) {
    hash.add(launch.entry);
    for (const auto& part : {launch.grid, launch.block, launch.shared_bytes, launch.cluster})
      hash.add(part ? part->text : "");
    if (launch.arguments) add_all(*launch.arguments);
  }
  add_all(call.unordered);
  add_all(call.single_arguments);
  for (const auto& [name, elements] : call.files) hash.add(*elements.bytes);
}

[[noreturn]] void fail_different(const ShardRun& shard, const ShardRun& first,
                                 std::string_view what, std::string_view own,
                                 std::string_view other) {
  throw Error(shard.path.string(),
              fmt::format("it is of another run than {}: its {} is {}, not {}", first.path.string(),
                          what, own, other),
              "name only the shards of one run; their files' names differ only in I-of-N");
}

std::string command_text(const ShardRun& shard) {
  std::vector<std::string> words;
  for (const auto& word : shard.arguments) words.push_back(shell_quote(word));
  return "`" + join(words, " ") + "`";
}

std::string toolchain_text(const std::optional<ToolchainInfo>& toolchain) {
  if (!toolchain) return "none";
  std::string text = fmt::format("{} ({})", toolchain->name, toolchain->version);
  for (const auto& [name, value] : toolchain->variables)
    text += fmt::format(" with {}={}", name, shell_quote(value));
  return text;
}

void require_same_run(const ShardRun& shard, const ShardRun& first) {
  const auto require = [&](std::string_view what, const auto& text_of) {
    const std::string own = text_of(shard), other = text_of(first);
    if (own != other) fail_different(shard, first, what, own, other);
  };
  require("version of workbench", [](const ShardRun& each) { return each.version; });
  require("command", command_text);
  require("toolchain", [](const ShardRun& each) { return toolchain_text(each.run.toolchain); });
  require("baseline", [](const ShardRun& each) { return toolchain_text(each.run.compare); });
  require("hash of the kernels' files",
          [](const ShardRun& each) { return each.sources.substr(0, 12); });
  require("number of kernels", [](const ShardRun& each) { return std::to_string(each.items); });
}

// As in one run, a GPU is named before the emulator. Cards of one model are listed as one device.
Json merged_device(const std::vector<ShardRun>& shards) {
  Json device;
  const ShardRun* on_gpu = nullptr;
  std::vector<std::string> cards;
  for (const ShardRun& shard : shards) {
    const Json& own = shard.run.device;
    if (on_gpu == nullptr && !own.is_null()) device = own;
    if (own["kind"].string() != "gpu") continue;
    if (on_gpu == nullptr) on_gpu = &shard;
    if (own["name"].string() != device["name"].string())
      throw Error(shard.path.string(),
                  fmt::format("it ran on {}, and {} on {}", own["name"].string(),
                              on_gpu->path.string(), device["name"].string()),
                  "run all shards on one model of GPU");
    cards.push_back(own["uuid"].string());
  }
  if (std::ranges::adjacent_find(cards, std::not_equal_to()) != cards.end())
    device.set("uuid", join(cards, " "));
  return device;
}

}  // namespace

std::string hash_of_sources(const std::vector<workload::Manifest>& manifests,
                            const Settings& settings) {
  Hasher hash;
  if (settings.baseline.source) hash.add(settings.baseline.source->content);
  for (const workload::Manifest& manifest : manifests) {
    hash.add(manifest.name).add(manifest.entry).add(manifest.source.content);
    hash.add(join(manifest.source.defines, "\n")).add(manifest.script ? manifest.script->text : "");
    hash.add(fmt::format("{} {} {} {}", manifest.tolerance.rtol.value_or(-1),
                         manifest.tolerance.atol.value_or(-1), manifest.multiple_of,
                         manifest.min_sm));
    add_call(hash, manifest.workload);
    for (const auto& expected : manifest.expected) hash.add(*expected.elements.bytes);
    if (!manifest.recording) continue;
    for (const Bytes& argument : manifest.recording->arguments) hash.add(argument);
    for (const auto& memory : manifest.recording->memory) hash.add(memory.before).add(memory.after);
  }
  return hash.hex();
}

Result merge_shards(std::vector<ShardRun> shards) {
  std::ranges::stable_sort(shards, {}, [](const ShardRun& each) { return each.shard.index; });
  std::vector<ShardAt> found;
  for (const ShardRun& shard : shards) {
    require_same_run(shard, shards[0]);
    found.push_back({shard.shard, shard.path.string()});
  }
  require_each_shard_once(found);
  if (shards[0].version != version())
    throw Error(shards[0].path.string(),
                fmt::format("workbench {} wrote it, and this is {}", shards[0].version, version()),
                "merge with the version that ran the shards");

  Result result{shards[0].run};
  result.run.device = merged_device(shards);
  std::vector<std::pair<const artifact::Origin*, artifact::Record*>> in_order;
  for (ShardRun& shard : shards) {
    result.had_bad_input |= shard.had_bad_input;
    if (result.why_untimed.empty()) result.why_untimed = shard.why_untimed;
    for (std::size_t i = 0; i < shard.origins.size(); ++i)
      in_order.emplace_back(&shard.origins[i], &shard.run.records[i]);
  }
  std::ranges::stable_sort(in_order, {}, [](const auto& each) { return each.first->item; });
  make_names_distinct(in_order);
  result.run.records.clear();
  for (const auto& [origin, record] : in_order) result.run.records.push_back(std::move(*record));
  return result;
}

}  // namespace workbench::suite

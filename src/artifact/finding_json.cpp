// Each type lists its fields once, for an `io` that is a Writer or a Reader.
#include "artifact/finding_json.hpp"

#include <algorithm>
#include <limits>

namespace workbench::artifact {
namespace {

// `T` is const for writing.
template <typename T, typename Wanted>
concept Is = std::same_as<std::remove_const_t<T>, Wanted>;

void fields(auto& io, Is<SourceLine> auto& source) {
  io.if_known("file", source.file);
  io.if_known("line", source.line);
  io.if_known("text", source.text);
}

void fields(auto& io, Is<Site> auto& site) {
  fields(io, site.source);
  io.if_known("instruction", site.instruction);
  io.always("offset", site.offset);
  io.if_known("thread", site.thread);
}

void fields(auto& io, Is<Finding> auto& finding) {
  io.kind("kind", finding);
  io.flat("offset", finding.site);
  // The flat `line` is never that of the kernel's start where an instruction is named.
  if (finding.site)
    io.nested("kernel_start", finding.source);
  else
    fields(io, finding.source);
  io.nested("other", finding.other);
}

void fields(auto& io, Is<Mismatch> auto& mismatch) {
  io.always("argument", mismatch.argument);
  io.always("count", mismatch.count);
  io.always("total", mismatch.total);
  io.always("index", mismatch.index);
  io.always("got", mismatch.got);
  io.always("expected", mismatch.expected);
  io.always("inputs", mismatch.inputs);
}

void fields(auto& io, Is<Evidence> auto& evidence) {
  io.always("cases", evidence.cases);
  io.if_known("coverage", evidence.coverage);
}

void fields(auto& io, Is<Record> auto& record) {
  io.nested("mismatch", record.mismatch);
  io.nested("finding", record.finding);
  io.nested("mended", record.mended);
  io.flat("cases", record.evidence);
}

struct Writer {
  void always(std::string_view key, const auto& value) { json.set(key, value); }

  template <typename T>
  void if_known(std::string_view key, const T& value) {
    if (value != T{}) json.set(key, value);
  }

  void kind(std::string_view key, const Finding& finding) { json.set(key, kind_name(finding)); }

  // The part's fields stand beside the others. `mark` is one that it always has.
  void flat(std::string_view /*mark*/, const auto& part) {
    if (part) fields(*this, *part);
  }

  template <typename T>
  void nested(std::string_view key, const std::optional<T>& part) {
    if (part) nested(key, *part);
  }

  void nested(std::string_view key, const auto& part) {
    Json object;
    Writer writer{object};
    fields(writer, part);
    if (!object.is_null()) json.set(key, std::move(object));
  }

  Json& json;
};

void assign(std::string& text, const Json& json) { text = json.string(); }
void assign(double& number, const Json& json) { number = json.number(); }

template <std::unsigned_integral T>
void assign(T& count, const Json& json) {
  count = std::min<u64>(std::max<s64>(json.integer(), 0), std::numeric_limits<T>::max());
}

template <typename T>
void assign(std::optional<T>& number, const Json& json) {
  if (json.is_number()) assign(number.emplace(), json);
}

struct Reader {
  void always(std::string_view key, auto& value) { assign(value, json[key]); }
  void if_known(std::string_view key, auto& value) { assign(value, json[key]); }

  void kind(std::string_view key, Finding& finding) const {
    if (const auto known = finding_kind_named(json[key].string()))
      finding.kind = *known;
    else
      finding.later_kind = json[key].string();
  }

  void flat(std::string_view mark, auto& part) {
    if (json[mark].is_number()) fields(*this, part.emplace());
  }

  template <typename T>
  void nested(std::string_view key, std::optional<T>& part) {
    if (!json[key].members().empty()) nested(key, part.emplace());
  }

  void nested(std::string_view key, auto& part) {
    Reader reader{json[key]};
    fields(reader, part);
  }

  const Json& json;
};

}  // namespace

Json to_json(const Finding& finding) {
  Json json;
  Writer writer{json};
  fields(writer, finding);
  return json;
}

void write_findings(const Record& record, Json& json) {
  Writer writer{json};
  fields(writer, record);
}

void read_findings(const Json& json, Record& record) {
  Reader reader{json};
  fields(reader, record);
}

}  // namespace workbench::artifact

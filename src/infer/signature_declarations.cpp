#include "infer/signature_declarations.hpp"

#include <algorithm>
#include <cctype>
#include <span>

#include "base/text.hpp"
#include "cubin/names.hpp"

namespace workbench::infer {
namespace {

using workload::Type;
using Words = std::span<const std::string_view>;

bool is_name_letter(unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; }

}  // namespace

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  const auto drop_through = [&](std::size_t at, std::size_t size) {
    text.remove_prefix(at == std::string_view::npos ? text.size() : at + size);
  };
  while (!text.empty()) {
    if (text.starts_with("//")) {
      drop_through(text.find('\n'), 1);
    } else if (text.starts_with("/*")) {
      drop_through(text.find("*/", 2), 2);
    } else if (text.starts_with('"')) {
      drop_through(text.find_first_of("\"\n", 1), 1);
    } else {
      const auto size = std::ranges::find_if_not(text, is_name_letter) - text.begin();
      const std::string_view word = text.substr(0, std::max<std::size_t>(size, 1));
      if (!trim(word).empty() && word != "\\") words.push_back(word);
      text.remove_prefix(word.size());
    }
  }
  return words;
}

namespace {

int nesting_of(std::string_view word) {
  if (word == "(" || word == "<" || word == "[" || word == "{") return 1;
  return word == ")" || word == ">" || word == "]" || word == "}" ? -1 : 0;
}

// Takes a list in brackets off the front, and splits it at its commas.
std::vector<Words> take_list(Words& words) {
  std::vector<Words> items;
  int depth = 0;
  for (std::size_t start = 1, at = 0; at < words.size(); ++at) {
    depth += nesting_of(words[at]);
    if (depth == 0 || (depth == 1 && words[at] == ",")) {
      if (at > start) items.push_back(words.subspan(start, at - start));
      start = at + 1;
    }
    if (depth == 0) {
      words = words.subspan(start);
      return items;
    }
  }
  words = {};
  return {};
}

struct NamedType {
  std::string_view names;  // with commas between them
  Type type;
};

constexpr NamedType named_types[] = {
    {"float", Type::f32},
    {"double", Type::f64},
    {"__half,half,Half,half_t,__nv_half,nv_half,_Float16,__half_raw", Type::f16},
    {"__nv_bfloat16,nv_bfloat16,BFloat16,bfloat16_t,__bf16,__nv_bfloat16_raw", Type::bf16},
    {"__nv_fp8_e4m3,Float8_e4m3fn,float_e4m3_t", Type::e4m3},
    {"__nv_fp8_e5m2,Float8_e5m2,float_e5m2_t", Type::e5m2},
    {"bool", Type::boolean},
    {"char,signed char,int8_t", Type::s8},
    {"short,short int,int16_t", Type::s16},
    {"int,signed,signed int,int32_t", Type::s32},
    {"long,long int,long long,long long int,longlong,int64_t,ptrdiff_t,ssize_t", Type::s64},
    {"unsigned char,uchar,uint8_t", Type::u8},
    {"unsigned short,unsigned short int,ushort,uint16_t", Type::u16},
    {"unsigned,unsigned int,uint,uint32_t", Type::u32},
    {"unsigned long,unsigned long int,unsigned long long,unsigned long long int,ulong,ulonglong,"
     "uint64_t,size_t",
     Type::u64},
};

std::optional<Type> scalar_named(std::string_view name) {
  for (const auto& [names, type] : named_types)
    for (const std::string_view known : split(names, ','))
      if (known == name) return type;
  return std::nullopt;
}

void read_type(std::string name, Declared& declared) {
  if ((declared.type = scalar_named(name)) || name.empty()) return;
  // The count of lanes is last in float4 and __half2, and within __nv_fp8x4_e4m3.
  const bool is_fp8 = name.starts_with("__nv_fp8x");
  const std::size_t digit = is_fp8 ? name.find('x') + 1 : name.size() - 1;
  if (name[digit] < '1' || name[digit] > '4') return;
  declared.lanes = name[digit] - '0';
  is_fp8 ? name.erase(digit - 1, 2) : name.erase(digit);
  declared.type = scalar_named(name);
}

bool is_qualifier(std::string_view word) {
  return word == "const" || word == "volatile" || word == "struct" || word == "__grid_constant__" ||
         word == "restrict" || word == "__restrict" || word == "__restrict__";
}

// `const float* __restrict__ x`; or, from a mangled name, `float const*`.
Declared read_parameter(Words words, bool has_name) {
  Declared declared;
  std::vector<std::string> names;
  int stars = 0, depth = 0;
  for (const std::string_view word : words) {
    if (word == "=" && depth == 0) break;
    if (depth == 0 && (word == "*" || word == "&" || word == "[")) ++stars;
    depth += nesting_of(word);
    if (depth != 0) continue;
    declared.is_const |= word == "const" && stars == 0;
    if (word == ":") names.clear();  // a namespace
    if (is_name_letter(word[0]) && !is_qualifier(word)) names.emplace_back(word);
  }
  if (has_name && names.size() > 1 && !scalar_named(names.back())) {
    declared.name = names.back();
    names.pop_back();
  }
  declared.is_pointer = stars > 0;
  if (stars <= 1) read_type(join(names, " "), declared);
  return declared;
}

bool fits(const std::vector<Declared>& parameters, const std::vector<u32>& sizes) {
  return std::ranges::equal(parameters, sizes, [](const Declared& declared, u32 size) {
    if (declared.is_pointer) return size == 8;
    return !declared.type || size_of(*declared.type) * declared.lanes == size;
  });
}

std::vector<Declared> read_parameters(Words& words, bool have_names) {
  std::vector<Declared> parameters;
  for (const Words item : take_list(words)) parameters.push_back(read_parameter(item, have_names));
  return parameters;
}

// From `void f<int, 2>(float const*, int)`.
std::vector<Declared> in_mangled_name(std::string_view kernel) {
  const std::string text = cubin::demangle(kernel);
  const auto words = words_of(text);
  if (!text.ends_with(')')) return {};
  std::size_t open = words.size();
  for (int depth = 0; open > 0 && (depth += nesting_of(words[--open])) != 0;) continue;
  Words list = Words(words).subspan(open);
  return read_parameters(list, false);
}

// Each definition of a function of the kernel's name. Macros are not expanded.
std::vector<std::vector<Declared>> in_source(std::string_view kernel, std::string_view cuda) {
  const std::string qualified = cubin::short_name(kernel);
  const auto parts = words_of(std::string_view(qualified).substr(0, qualified.find('<')));
  const auto words = words_of(cuda);
  std::vector<std::vector<Declared>> definitions;
  for (std::size_t at = 0; !parts.empty() && at + 1 < words.size(); ++at) {
    if (words[at] != parts.back() || words[at + 1] != "(") continue;
    Words rest = Words(words).subspan(at + 1);
    auto parameters = read_parameters(rest, true);
    if (!rest.empty() && rest[0] == "{") definitions.push_back(std::move(parameters));
  }
  return definitions;
}

// Whether they could be one declaration, read two ways.
bool agree(const Declared& a, const Declared& b) { return !a.type || !b.type || a.type == b.type; }

}  // namespace

std::vector<Declared> find_declarations(std::string_view kernel, std::string_view cuda,
                                        const std::vector<u32>& sizes) {
  std::vector<Declared> declared = in_mangled_name(kernel);
  const bool is_mangled = fits(declared, sizes);
  if (!is_mangled) declared.assign(sizes.size(), {});
  for (auto& written : in_source(kernel, cuda)) {
    if (!fits(written, sizes) || !std::ranges::equal(written, declared, agree)) continue;
    if (!is_mangled) return written;
    for (std::size_t i = 0; i < declared.size(); ++i) declared[i].name = written[i].name;
    break;
  }
  return declared;
}

}  // namespace workbench::infer

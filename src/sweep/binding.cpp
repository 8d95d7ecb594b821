#include "sweep/binding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "infer/signature_declarations.hpp"
#include "toolchain/spec.hpp"
#include "workload/expression.hpp"
#include "workload/shape.hpp"

namespace workbench::sweep {
namespace {

using toolchain::Source;
using workload::Manifest;
using workload::mentions;
using workload::Overrides;

std::string* flag_named(std::string_view name, Overrides& call, std::string& toolchain) {
  const std::pair<std::string_view, std::string*> flags[] = {
      {"toolchain", &toolchain}, {"entry", &call.entry},         {"grid", &call.grid},
      {"block", &call.block},    {"shared", &call.shared_bytes}, {"cluster", &call.cluster}};
  for (const auto& [own, text] : flags)
    if (own == name) return text;
  return nullptr;
}

bool is_flag(const Axis& axis) {
  Overrides call;
  return !axis.is_only_size && flag_named(axis.name, call, call.entry) != nullptr;
}

std::string_view name_in(std::string_view definition) {
  return trim(definition.substr(0, definition.find('=')));
}

// From each __global__ to its body, or to the end of its declaration.
std::vector<std::string_view> kernel_heads(std::string_view text) {
  std::vector<std::string_view> heads;
  for (auto at = text.find("__global__"); at != text.npos; at = text.find("__global__", at + 1))
    heads.push_back(text.substr(at, text.find_first_of("{;", at) - at));
  return heads;
}

// Whether a word of that name is declared in the brackets that follow a __global__.
bool is_parameter(const Source& source, std::string_view name) {
  const std::string_view text = source.content;
  if (source.kind == Source::Kind::ptx)
    return std::ranges::any_of(split_lines(text), [&](std::string_view line) {
      return contains(line, ".param") && mentions(line, name);
    });
  for (const std::string_view head : kernel_heads(text)) {
    for (auto end = head.find_first_of(",)"); end != head.npos;
         end = head.find_first_of(",)", end + 1)) {
      const std::string_view before = trim(head.substr(0, end));
      if (!before.ends_with(name)) continue;
      const std::string_view type = before.substr(0, before.size() - name.size());
      // Before it stands a type, and not the start or an operator of __launch_bounds__.
      const bool is_in_last_brackets = head.find('(', end) == head.npos;
      if (is_in_last_brackets && contains(" \t\n*&", type.substr(type.size() - 1)) &&
          !trim(type).ends_with(',') &&
          std::ranges::count(type, '<') <= std::ranges::count(type, '>'))
        return true;
    }
  }
  return false;
}

// Whether the word at `at` follows a type. `a * N` is a product unless `a` is known to be a type.
bool follows_type(const std::vector<std::string_view>& words, std::size_t at) {
  bool is_indirect = false;
  while (at-- > 0) {
    const std::string_view word = words[at];
    if (word == "*" || word == "&")
      is_indirect = true;
    else if (!mentions("const volatile __restrict __restrict__", word))
      return workload::is_name(word) &&
             (is_indirect
                  ? mentions("void bool char short int long unsigned float double auto", word)
                  : !mentions("return else do sizeof new struct and or not xor", word));
  }
  return false;
}

// Whether the code declares the name, as in `int N`, and no directive treats it as a macro.
bool is_declared(std::string_view text, std::string_view name) {
  const auto words = infer::words_of(text);
  bool is_found = false;
  for (std::size_t at = 1; at + 1 < words.size(); ++at) {
    if (words[at] != name) continue;
    const std::string_view before = text.substr(0, words[at].data() - text.data());
    const auto line = infer::words_of(before.substr(before.rfind('\n') + 1));
    if (line.size() < 2 || line[0] != "#")
      is_found |= contains(",)=;[{>", words[at + 1]) && follows_type(words, at);
    else if (mentions("if ifdef ifndef elif", line[1]))
      return false;
  }
  return is_found;
}

// The texts that may use a size.
struct CallTexts {
  std::string arguments, others;

  CallTexts(const Manifest& manifest, const Overrides& call)
      : arguments(join(call.arguments, " ") + " " + join(call.buffers, " ")),
        others(join({call.grid, call.block, call.shared_bytes, call.cluster, join(call.sizes, " ")},
                    " ")) {
    const workload::Workload& workload = manifest.workload;
    for (const auto& buffer : workload.buffers) arguments += " " + buffer.spec.text;
    for (const auto& launch : workload.launches)
      for (const auto& spec : launch.arguments.value_or(std::vector<workload::Text>()))
        arguments += " " + spec.text;
    for (const auto& size : workload.sizes) others += " " + size.name;
  }
};

struct Role {
  bool is_macro = false, is_size = false, is_in_arguments = false, is_placeholder = false;
};

bool is_defined(const Source& source, std::string_view name) {
  return std::ranges::count(source.defines, name, name_in) > 0;
}

bool may_use(const Source& source, std::string_view name) {
  return mentions(source.content, name)
             ? !is_parameter(source, name) && !is_declared(source.content, name)
             : contains(source.content, "#include \"");
}

// A macro named like a size, such as N, would break a source that has the name for something else.
Role role_of(const Axis& axis, const Manifest& manifest, const Request& request) {
  const std::string& name = axis.name;
  const Source& source = manifest.source;
  const CallTexts texts(manifest, request.call);
  Role role{.is_in_arguments = mentions(texts.arguments, name)};
  const bool has_arguments =
      manifest.has_arguments() ||
      std::ranges::any_of(request.call.arguments,
                          [](const std::string& spec) { return contains(name_in(spec), ":"); });
  role.is_size = role.is_in_arguments || mentions(texts.others, name) ||
                 (!has_arguments && is_parameter(source, name));
  role.is_placeholder =
      contains(request.settings.toolchain + request.call.entry + manifest.entry, "{" + name + "}");
  role.is_macro =
      source.kind == Source::Kind::cuda && !axis.is_only_size &&
      (is_defined(source, name) ||
       (mentions(source.content, name) ? may_use(source, name) && !role.is_placeholder
                                       : !role.is_placeholder && !role.is_in_arguments &&
                                             (!role.is_size || may_use(source, name))));
  return role;
}

void define(Source& source, const std::string& name, const std::string& value) {
  std::erase_if(source.defines, [&](const std::string& old) { return name_in(old) == name; });
  source.defines.push_back(name + "=" + value);
}

void fill_in(std::string& text, const std::string& name, const std::string& value) {
  const std::string placeholder = "{" + name + "}";
  for (auto at = text.find(placeholder); at != text.npos;
       at = text.find(placeholder, at + value.size()))
    text.replace(at, placeholder.size(), value);
}

// A captured launch has no sizes of its own, so its shape is worked out here.
void evaluate_shape(Overrides& call, const std::vector<workload::Size>& sizes) {
  for (const char* flag : {"grid", "block", "cluster"})
    if (std::string& text = *flag_named(flag, call, call.entry); !text.empty())
      text = workload::format_dim3(workload::parse_dim3(text, fmt::format("--{}", flag), sizes));
  if (!call.shared_bytes.empty())
    call.shared_bytes = std::to_string(
        evaluate_geometry({.shared_bytes = workload::Text{call.shared_bytes, "--shared"}}, sizes)
            .shared_bytes.value());
}

void bind_name(Request& bound, const Request& request, const Axis& axis, const std::string& value) {
  const std::string& name = axis.name;
  bool is_flag_needed = false;
  for (std::size_t i = 0; i < bound.manifests.size(); ++i) {
    Manifest& manifest = bound.manifests[i];
    const Role role = role_of(axis, request.manifests[i], request);
    if (role.is_macro) define(manifest.source, name, value);
    fill_in(manifest.entry, name, value);
    if (!role.is_size || manifest.recording) continue;
    // --size is refused beside a .npy reference, though that holds for any shape of the launch.
    auto& sizes = manifest.workload.sizes;
    if (!manifest.expected.empty() && !role.is_in_arguments) {
      std::erase_if(sizes, [&](const auto& size) { return size.name == name; });
      sizes.push_back({name, {{value, "--vary"}}});
    } else {
      is_flag_needed = true;
    }
  }
  if (is_flag_needed) bound.call.sizes.push_back(name + "=" + value);
  fill_in(bound.settings.toolchain, name, value);
  fill_in(bound.call.entry, name, value);
}

// The varied flags may use the other names.
Request with_flags(Request request, const std::vector<Axis>& axes, const Values& values) {
  for (std::size_t i = 0; i < axes.size(); ++i)
    if (is_flag(axes[i]))
      *flag_named(axes[i].name, request.call, request.settings.toolchain) = values[i];
  return request;
}

}  // namespace

std::vector<workload::SizeValues> named_sizes(const Request& request) {
  std::vector<workload::SizeValues> sizes = request.manifests[0].workload.sizes;
  for (const std::string& text : request.call.sizes) {
    const workload::SizeValues size = workload::parse_size_flag(text);
    std::erase_if(sizes, [&](const auto& old) { return old.name == size.name; });
    sizes.push_back(size);
  }
  return sizes;
}

std::string describe_role(const std::vector<Axis>& axes, std::size_t index, const Request& given) {
  const std::string& name = axes[index].name;
  if (is_flag(axes[index])) return "the flag --" + name;
  if (name.starts_with("env:")) return "a variable of the toolchain";
  Values all;
  for (const Axis& axis : axes) all.push_back(join(axis.values, " "));
  const Request request = with_flags(given, axes, all);
  std::set<std::string> roles;
  for (const Manifest& manifest : request.manifests) {
    const Role role = role_of(axes[index], manifest, request);
    if (role.is_macro) roles.insert("a macro");
    if (role.is_size) roles.insert("a size");
    if (role.is_placeholder) roles.insert("a placeholder");
  }
  if (roles.empty())
    throw Error("--vary",
                fmt::format("{} would change nothing: it is no macro of {}, and the call has no "
                            "size of that name",
                            name, request.manifests[0].source.name),
                fmt::format("use it in --grid, --block or an --arg, or as {{{0}}} in --toolchain "
                            "or --entry; a constant of the source belongs under #ifndef {0}, and a "
                            "variable is env:{0}",
                            name));
  return join({roles.begin(), roles.end()}, " and ");
}

Request bind(const Request& given, const std::vector<Axis>& axes, const Values& values) {
  const Request request = with_flags(given, axes, values);
  Request bound = request;
  std::string variables;
  for (std::size_t i = 0; i < axes.size(); ++i)
    if (axes[i].name.starts_with("env:"))
      variables += fmt::format("{}={} ", axes[i].name.substr(4), shell_quote(values[i]));
    else if (!is_flag(axes[i]))
      bind_name(bound, request, axes[i], values[i]);
  if (bound.manifests[0].recording) evaluate_shape(bound.call, sizes_of(axes, values));

  // They come after the toolchain's own variables, and so override those.
  std::string& toolchain = bound.settings.toolchain;
  std::string_view rest = toolchain;
  toolchain::take_environment(rest);
  toolchain.insert(rest.data() - toolchain.data(), variables);
  bound.settings.rebuilds_captures |= toolchain != given.settings.toolchain;
  return bound;
}

bool has_macro_in_a_head(const Source& source) {
  for (const std::string_view head : kernel_heads(source.content))
    for (const std::string& definition : source.defines)
      if (!parse_double(split(definition, '=').back()) && mentions(head, name_in(definition)))
        return true;
  return false;
}

void bind_baseline(Source& source, const Source& candidate, const std::vector<Axis>& axes) {
  for (const std::string& definition : candidate.defines)
    if (const std::string name(name_in(definition));
        contains(definition, "=") && std::ranges::count(axes, name, &Axis::name) > 0 &&
        may_use(source, name))
      define(source, name, definition.substr(name.size() + 1));
}

}  // namespace workbench::sweep

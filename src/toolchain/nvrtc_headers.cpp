#include "toolchain/nvrtc_headers.hpp"

#include <fmt/core.h>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace workbench::toolchain {
namespace {

std::string define(std::string_view name, std::string_view value) {
  return fmt::format("#ifndef {}\n#define {} {}\n#endif\n", name.substr(0, name.find('(')), name,
                     value);
}

std::string into_std(std::string_view names) {
  std::string text = "namespace std {\n";
  for (const auto name : split(names, ' ')) text += fmt::format("using ::{};\n", name);
  return text + "}\n";
}

// NAME_MIN, NAME_MAX and UNAME_MAX.
std::string limits_of(std::string_view name, int bits, std::string_view long_suffix) {
  const u64 most = ~u64{0} >> (64 - bits);
  const std::string_view suffix = bits == 64 ? long_suffix : "";
  return define(fmt::format("{}_MAX", name), fmt::format("{}{}", most / 2, suffix)) +
         define(fmt::format("{}_MIN", name), fmt::format("(-{}{} - 1)", most / 2, suffix)) +
         define(fmt::format("U{}_MAX", name == "SCHAR" ? "CHAR" : name),
                fmt::format("{}{}{}", most, bits >= 32 ? "U" : "", suffix));
}

std::string stdint(bool long_long) {
  const char *widest = long_long ? "long long" : "long", *suffix = long_long ? "LL" : "L";
  std::string text;
  for (const auto& [name, type] :
       {std::pair{"8", "char"}, {"16", "short"}, {"32", "int"}, {"64", widest}, {"ptr", widest}})
    text +=
        fmt::format("typedef signed {1} int{0}_t; typedef unsigned {1} uint{0}_t;\n", name, type) +
        into_std(fmt::format("int{0}_t uint{0}_t", name));
  for (const int bits : {8, 16, 32, 64})
    text += limits_of(fmt::format("INT{}", bits), bits, suffix);
  return text + define("SIZE_MAX", "(~0UL)") + define("INT32_C(n)", "n") +
         define("UINT32_C(n)", "n##U") + define("INT64_C(n)", fmt::format("n##{}", suffix)) +
         define("UINT64_C(n)", fmt::format("n##U{}", suffix));
}

std::string limits() {
  return define("CHAR_BIT", "8") + limits_of("SCHAR", 8, "") + limits_of("SHRT", 16, "") +
         limits_of("INT", 32, "") + limits_of("LONG", 64, "L") + limits_of("LLONG", 64, "LL");
}

std::string float_limits() {
  return define("FLT_MAX", "3.40282347e+38f") + define("FLT_MIN", "1.17549435e-38f") +
         define("FLT_EPSILON", "1.19209290e-7f") + define("DBL_MAX", "1.7976931348623157e+308") +
         define("DBL_MIN", "2.2250738585072014e-308") +
         define("DBL_EPSILON", "2.2204460492503131e-16");
}

std::string math() {
  return define("INFINITY", "__builtin_bit_cast(float, 0x7f800000)") +
         define("NAN", "__builtin_bit_cast(float, 0x7fc00000)") +
         define("HUGE_VALF", "__builtin_bit_cast(float, 0x7f800000)") +
         define("HUGE_VAL", "((double)HUGE_VALF)") + define("M_E", "2.718281828459045") +
         define("M_LN2", "0.6931471805599453") + define("M_LOG2E", "1.4426950408889634") +
         define("M_PI", "3.141592653589793") + define("M_2_SQRTPI", "1.1283791670955126") +
         define("M_SQRT2", "1.4142135623730951") + define("M_SQRT1_2", "0.7071067811865476") +
         into_std(
             "abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp "
             "exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot isfinite isinf isnan ldexp "
             "lgamma log log10 log1p log2 lrint lround modf nearbyint nextafter pow remainder rint "
             "round scalbn signbit sin sinh sqrt tan tanh tgamma trunc");
}

}  // namespace

std::vector<Header> stand_in_headers(bool long_long) {
  const Header of_c[] = {
      {"stdint", stdint(long_long)},
      {"stddef", into_std("size_t ptrdiff_t") +
                     define("offsetof(type, field)", "((size_t)__INTADDR__(&((type*)0)->field))")},
      {"limits", limits()},
      {"float", float_limits()},
      {"math", math()},
      {"stdio", into_std("printf")},
      {"stdlib", into_std("abs malloc free")},
      {"string", into_std("memcpy memset")},
      {"assert", ""}};
  std::vector<Header> headers;
  for (const auto& [name, text] : of_c) {
    headers.push_back({name + ".h", "#pragma once\n" + text});
    headers.push_back({"c" + name, fmt::format("#include <{}.h>\n", name)});
  }
  return headers;
}

}  // namespace workbench::toolchain

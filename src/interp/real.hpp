#pragma once

#include "interp/value.hpp"

// Floats of every format, each held in a double, with arithmetic that is rounded exactly once.
namespace workbench::interp {

enum class Rounding : u8 { nearest, zero, down, up, nearest_away };
enum class Operation : u8 { add, multiply, multiply_add, divide, square_root };

double decode(Type format, u64 bits);
u64 encode(Type format, double real, Rounding rounding = Rounding::nearest);
inline double round_to(Type format, double real, Rounding rounding) {
  return decode(format, encode(format, real, rounding));
}
double round_integer_to(Type format, u64 magnitude, bool is_negative, Rounding rounding);
double round_to_integer(double real, Rounding rounding);

double compute(Operation operation, Type format, Rounding rounding, double a, double b, double c);

double least_normal(Type format);
double greatest_finite(Type format);

// As <, with -0 before +0.
bool precedes(double first, double second);

}  // namespace workbench::interp

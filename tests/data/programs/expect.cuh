#pragma once

#include <cstdio>
#include <cstdlib>

#define EXPECT(condition)                                 \
  do {                                                    \
    if (!(condition)) {                                   \
      std::printf("line %d: %s\n", __LINE__, #condition); \
      std::exit(1);                                       \
    }                                                     \
  } while (false)
#define OK(call) EXPECT((call) == 0)

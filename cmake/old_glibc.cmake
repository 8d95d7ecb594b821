# For packages: conda-forge's g++, which links against glibc 2.28 whatever this machine has. The
# other libraries are still the system's static ones.
set(CMAKE_CXX_COMPILER ${CMAKE_CURRENT_LIST_DIR}/../.tools/glibc-2.28/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_CXX_FLAGS_INIT "-idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu")
# Warnings are for the ordinary build. This g++ sees overruns in ordinary uses of std::vector.
string(APPEND CMAKE_CXX_FLAGS_INIT " -w")
set(CMAKE_LIBRARY_PATH /usr/lib/x86_64-linux-gnu)

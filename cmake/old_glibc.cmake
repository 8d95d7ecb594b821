# For packages: conda-forge's g++, which links against glibc 2.28 whatever this machine has. The
# other libraries are still the system's static ones.
set(root ${CMAKE_CURRENT_LIST_DIR}/../.tools/glibc-2.28)
set(CMAKE_CXX_COMPILER ${root}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_LIBRARY_PATH /usr/lib/x86_64-linux-gnu)

# Their headers alone: the C++ library would use any of a newer glibc's that it could see.
file(MAKE_DIRECTORY ${root}/libraries)
foreach(header CLI fmt libiberty lz4.h rapidjson stb toml++ utf8proc.h xxhash.h zstd.h
               x86_64-linux-gnu/lua5.4-deb-multiarch.h)
  cmake_path(GET header FILENAME name)
  file(CREATE_LINK /usr/include/${header} ${root}/libraries/${name} SYMBOLIC)
endforeach()

# Warnings are for the ordinary build. This g++ sees overruns in ordinary uses of std::vector.
set(CMAKE_CXX_FLAGS_INIT "-isystem \"${root}/libraries\" -w")

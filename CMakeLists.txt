cmake_minimum_required(VERSION 3.22)
project(workbench VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Checks, times and diffs GPU kernels, one toolchain against another")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)
# A warning that a later compiler invents must not keep a user from building.
if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14 OR DEFINED ENV{CI})
  add_compile_options(-Werror)
endif()
# References and the emulator must round exactly where their source says.
add_compile_options(-ffp-contract=off)

# g++ 12 sees overlapping copies in ordinary uses of std::string.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

include(cmake/layers.cmake)
include(cmake/embed.cmake)

find_package(Threads REQUIRED)
static_library(XXHASH xxhash)
static_library(UTF8PROC utf8proc)
static_library(ZSTD zstd)
static_library(LZ4 lz4)
static_library(IBERTY iberty)
static_library(STB stb)
static_library(LUA lua5.4-c++)
find_path(LUA_INCLUDE lua.h PATH_SUFFIXES lua5.4 REQUIRED)

# Reading these again for each file would be a third of the build.
set(common_headers <algorithm> <array> <atomic> <bit> <chrono> <cmath> <filesystem> <functional> <map>
                   <memory> <mutex> <optional> <set> <span> <string> <unordered_map> <vector>
                   <fmt/core.h>)

add_layer(base LINKS ${XXHASH} ${UTF8PROC} Threads::Threads ${CMAKE_DL_LIBS})
add_layer(cubin USES base LINKS ${ZSTD} ${LZ4} ${IBERTY})
add_layer(sass USES cubin LINKS ${ZSTD})
add_layer(ptx USES base)
add_layer(device USES cubin)
add_layer(gpu USES device)
add_layer(emu USES device sass)
add_layer(interp USES device ptx)
add_layer(toolchain USES cubin ptx)
add_layer(workload USES toolchain device LINKS ${LUA} ${ZSTD})
add_layer(artifact USES cubin)
add_layer(timing USES artifact device)
add_layer(verify USES artifact workload emu interp)
add_layer(variants USES verify)
add_layer(infer USES verify)
add_layer(suite USES infer variants timing gpu)
add_layer(forge USES suite)
add_layer(stress USES forge)
add_layer(reaction USES suite)
add_layer(prove USES suite)
add_layer(bisect USES suite)
add_layer(sweep USES suite)
add_layer(reduce USES suite)
add_layer(hunt USES reduce)
add_layer(exec USES suite)
add_layer(capture USES exec)
add_layer(report USES stress reaction prove bisect sweep capture hunt LINKS ${STB})
add_layer(cli USES report)

add_subdirectory(runtime)
get_property(runtime_libraries GLOBAL PROPERTY runtime_libraries)
embed_targets(exec runtime_files ${runtime_libraries})
embed_files(workload catalog_files kernels *.toml *.ptx *.cu *.lua)
embed_files(report page_files src/report/page *.html *.css *.js)
embed_files(workload forge_target_files forge-targets *.toml)
embed_files(workload reference_worker_files python/kernel_workbench
            reference_worker.py reference.py arguments.py arrays.py errors.py)
embed_files(toolchain python_files src/toolchain/python *.py)
embed_files(prove proof_files src/prove *.txt)
# The emulator reads no floating-point flag, and saying so lets its loops over lanes vectorise.
target_compile_options(emu PRIVATE -fno-trapping-math -fno-math-errno)
# The interpreter sets the rounding mode.
target_compile_options(interp PRIVATE -frounding-math)
# This is fmt's own code, in whose buffers g++ 13 sees overruns.
set_source_files_properties(src/base/fmt.cpp PROPERTIES COMPILE_OPTIONS -w SKIP_PRECOMPILE_HEADERS ON)
# Rows are aligned to 64 bytes, of which g++ would say that version 4.6 passed them otherwise.
target_compile_options(emu PRIVATE -Wno-psabi)
target_include_directories(workload SYSTEM PRIVATE ${LUA_INCLUDE})
set_property(SOURCE src/base/version.cpp PROPERTY COMPILE_DEFINITIONS
             WORKBENCH_VERSION="${PROJECT_VERSION}")

add_executable(workbench src/main.cpp)
target_link_libraries(workbench PRIVATE cli)
target_link_options(workbench PRIVATE -static-libstdc++ -static-libgcc)

add_executable(timing_trials EXCLUDE_FROM_ALL bench/gpu/trials.cpp)
add_executable(stall_distances EXCLUDE_FROM_ALL bench/gpu/stall_distances.cpp)
foreach(benchmark timing_trials stall_distances)
  target_link_libraries(${benchmark} PRIVATE prove)
  target_link_options(${benchmark} PRIVATE -static-libstdc++ -static-libgcc)
endforeach()

include(cmake/package.cmake)

add_executable(emulator_speed EXCLUDE_FROM_ALL bench/emulator/speed.cpp)
target_link_libraries(emulator_speed PRIVATE emu toolchain)
target_compile_options(emulator_speed PRIVATE -fno-tree-vectorize)
target_link_options(emulator_speed PRIVATE -static-libstdc++ -static-libgcc)

add_executable(emulator_census EXCLUDE_FROM_ALL bench/emulator/census.cpp)
target_link_libraries(emulator_census PRIVATE emu)
target_compile_options(emulator_census PRIVATE -Wno-psabi)

include(CTest)
if(BUILD_TESTING)
  add_subdirectory(tests)
endif()

find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# Tests spend their time in the product and in compilers, so optimising them only slows the build.
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC base GTest::gmock rapidcheck)
target_precompile_headers(test_support PRIVATE ${common_headers} <gtest/gtest.h>)
set_property(SOURCE support/paths.cpp PROPERTY COMPILE_DEFINITIONS
             WORKBENCH_SOURCE_DIR="${PROJECT_SOURCE_DIR}" WORKBENCH_BUILD_DIR="${PROJECT_BINARY_DIR}")

# tests/NAME/*.cpp becomes NAME_tests, which sees that layer. Those in tests/cli run the binary.
foreach(layer base cubin sass ptx device gpu emu interp toolchain workload artifact timing verify
              infer reaction prove bisect sweep hunt capture report cli)
  file(GLOB sources CONFIGURE_DEPENDS ${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_link_libraries(${layer}_tests PRIVATE test_support)
    target_precompile_headers(${layer}_tests REUSE_FROM test_support)
    set_property(TARGET ${layer}_tests PROPERTY RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
    if(layer MATCHES "toolchain|cli")
      add_dependencies(${layer}_tests workbench)
    endif()
    if(layer STREQUAL cli)
      target_link_libraries(cli_tests PRIVATE ${ZSTD})
    else()
      target_link_libraries(${layer}_tests PRIVATE ${layer})
    endif()
    gtest_discover_tests(${layer}_tests TEST_PREFIX ${layer}. DISCOVERY_MODE PRE_TEST
                         DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
  endif()
endforeach()

# NVIDIA's driver libraries, in name only. A test puts build/stand-in on LD_LIBRARY_PATH.
add_library(cuda_stand_in SHARED stand_in/cuda.cpp)
add_library(nvml_stand_in SHARED stand_in/nvml.cpp)
set_property(TARGET cuda_stand_in PROPERTY OUTPUT_NAME cuda)
set_property(TARGET nvml_stand_in PROPERTY OUTPUT_NAME nvidia-ml)
set_target_properties(cuda_stand_in nvml_stand_in PROPERTIES SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
add_dependencies(gpu_tests workbench cuda_stand_in)
add_dependencies(cli_tests cuda_stand_in nvml_stand_in)

# The quick part of the benchmark of edits. Its script needs tomllib.
find_package(Python3 3.11 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME bench.edits COMMAND Python3::Interpreter ${PROJECT_SOURCE_DIR}/bench/edits.py --quick
                                    --workbench $<TARGET_FILE:workbench>)
else()
  add_test(NAME bench.edits COMMAND ${CMAKE_COMMAND} -E echo "skipped: needs Python 3.11")
  set_property(TEST bench.edits PROPERTY SKIP_REGULAR_EXPRESSION "skipped: ")
endif()
set_tests_properties(bench.edits PROPERTIES TIMEOUT 600 COST 100
                     ENVIRONMENT WORKBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache)

# The Python package, with the interpreter that `./dev test` installs.
add_test(NAME python.pytest COMMAND ${PROJECT_SOURCE_DIR}/.tools/python/bin/python -B -m pytest -rs
                                    -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/python)
set(python_environment PYTHONPATH=${PROJECT_SOURCE_DIR}/python WORKBENCH_BINARY=$<TARGET_FILE:workbench>
                       WORKBENCH_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache
                       TRITON_CACHE_DIR=${PROJECT_BINARY_DIR}/test-cache-triton)
set_tests_properties(python.pytest PROPERTIES TIMEOUT 600 COST 100 ENVIRONMENT "${python_environment}")
add_custom_target(python_tests DEPENDS workbench cuda_stand_in)

# static_library(VAR name): finds libname.a, so that the binary runs on a machine without it.
function(static_library variable name)
  find_library(${variable} NAMES lib${name}.a REQUIRED)
endfunction()

# add_layer(name [USES layer...] [LINKS library...]): a library of all the sources in src/name.
# Its include path holds a link to its own folder alone, so including a header of a layer that it
# does not use, directly or through another, fails to compile.
function(add_layer name)
  cmake_parse_arguments(PARSE_ARGV 1 layer "" "" "USES;LINKS")
  set(folder ${PROJECT_SOURCE_DIR}/src/${name})
  set(include_root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${folder} ${include_root}/${name} SYMBOLIC)

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  if(NOT sources)
    add_library(${name} INTERFACE)
    target_include_directories(${name} INTERFACE ${include_root})
    target_link_libraries(${name} INTERFACE ${layer_USES})
    return()
  endif()
  add_library(${name} STATIC ${sources})
  if(name MATCHES "^(base|emu|interp)$")  # the last two have flags of their own
    target_precompile_headers(${name} PRIVATE ${common_headers})
  else()
    target_precompile_headers(${name} REUSE_FROM base)
  endif()
  target_include_directories(${name} PUBLIC ${include_root})
  target_link_libraries(${name} PUBLIC ${layer_USES} PRIVATE ${layer_LINKS})
endfunction()

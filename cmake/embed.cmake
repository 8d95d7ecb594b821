# embed(layer function root path...): compiles the files into the layer, named from `root`. Declare
# `std::span<const EmbeddedFile> function();` in the layer's namespace to read them.
function(embed layer function root)
  set(index 0)
  foreach(path IN LISTS ARGN)
    file(RELATIVE_PATH name ${root} ${path})
    set(symbol ${function}_${index})
    string(APPEND assembly "${symbol}: .incbin \"${path}\"\n${symbol}_end:\n")
    string(APPEND symbols "extern \"C\" const char ${symbol}[], ${symbol}_end[];\n")
    string(APPEND entries "    {\"${name}\", {${symbol}, ${symbol}_end}},\n")
    math(EXPR index "${index} + 1")
  endforeach()

  set(output ${PROJECT_BINARY_DIR}/embedded/${function}.cpp)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/embedded.cpp.in ${output} @ONLY)
  set_property(SOURCE ${output} PROPERTY OBJECT_DEPENDS ${ARGN})
  target_sources(${layer} PRIVATE ${output})
endfunction()

# embed_files(layer function folder glob...): the matching files under a folder of the sources.
function(embed_files layer function folder)
  set(root ${PROJECT_SOURCE_DIR}/${folder})
  list(TRANSFORM ARGN PREPEND ${root}/ OUTPUT_VARIABLE globs)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS ${globs})
  embed(${layer} ${function} ${root} ${paths})
endfunction()

# embed_targets(layer function target...): the libraries that `add_runtime_library` builds.
function(embed_targets layer function)
  set(root ${PROJECT_BINARY_DIR}/runtime/lib)
  foreach(target IN LISTS ARGN)
    get_target_property(name ${target} OUTPUT_NAME)
    list(APPEND paths ${root}/${name})
    add_dependencies(${layer} ${target})
  endforeach()
  embed(${layer} ${function} ${root} ${paths})
endfunction()

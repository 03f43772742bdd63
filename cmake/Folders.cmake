# brood_folder(NAME [USES folder...] [PACKAGES pkg-config name...])
#
# Makes the library brood_NAME from the current folder's sources. A folder sees the headers of
# itself and of what it USES, and no others: that is how dependencies are kept pointing one way.
function(brood_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES;PACKAGES")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.c$")
  add_library(brood_${name} STATIC ${sources})

  set(include_root ${CMAKE_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_root}/${name} SYMBOLIC)
  target_include_directories(brood_${name} PUBLIC ${include_root})

  list(TRANSFORM arg_USES PREPEND brood_)
  target_link_libraries(brood_${name} PUBLIC ${arg_USES})
  if(arg_PACKAGES)
    pkg_check_modules(${name}_packages REQUIRED IMPORTED_TARGET GLOBAL ${arg_PACKAGES})
    target_link_libraries(brood_${name} PUBLIC PkgConfig::${name}_packages)
  endif()
endfunction()

# brood_embed(NAME FILE...)
#
# Builds each file into brood_NAME as `const char embedded_<file name>[]`, ended by a NUL that
# `const size_t embedded_<file name>_size` does not count. Dots in the name become underscores.
function(brood_embed name)
  foreach(path IN LISTS ARGN)
    get_filename_component(path ${path} ABSOLUTE)
    get_filename_component(symbol ${path} NAME)
    string(MAKE_C_IDENTIFIER embedded_${symbol} symbol)
    set(source ${CMAKE_CURRENT_BINARY_DIR}/${symbol}.c)
    configure_file(${PROJECT_SOURCE_DIR}/cmake/embed.c.in ${source} @ONLY)
    set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${path})
    target_sources(brood_${name} PRIVATE ${source})
  endforeach()
endfunction()

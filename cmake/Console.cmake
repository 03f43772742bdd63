# brood_embed_console(NAME)
#
# Builds web/ and embeds the result in brood_NAME. Only `make lint` installs the linters.
function(brood_embed_console name)
  find_program(NPM npm REQUIRED)
  set(web ${PROJECT_SOURCE_DIR}/web)
  set(installed ${web}/node_modules/.package-lock.json)
  add_custom_command(
    OUTPUT ${installed}
    COMMAND ${NPM} ci --omit=dev --silent
    DEPENDS ${web}/package-lock.json
    WORKING_DIRECTORY ${web}
    COMMENT "Installing the console's packages")

  set(files index.html icon.svg inter.woff2 console.js console.js.gz console.css console.css.gz)
  list(TRANSFORM files PREPEND ${CMAKE_BINARY_DIR}/console/)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${web}/src/*)
  add_custom_command(
    OUTPUT ${files}
    COMMAND ${NPM} run --silent build -- --outDir ${CMAKE_BINARY_DIR}/console
    DEPENDS ${installed} ${sources} ${web}/index.html ${web}/vite.config.ts ${web}/tsconfig.json
    WORKING_DIRECTORY ${web}
    COMMENT "Building the console")
  brood_embed(${name} ${files})
endfunction()

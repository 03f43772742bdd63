# What `make install` and the packages hold. The programs find one another, and libduckdb, relative
# to themselves, so the tree works under any prefix.
set_target_properties(brood-duckling PROPERTIES INSTALL_RPATH $ORIGIN/../../lib/brood)
install(TARGETS brood DESTINATION bin)
install(TARGETS brood-duckling brood-sync DESTINATION libexec/brood)
install(FILES ${CMAKE_BINARY_DIR}/lib/brood/libduckdb.so DESTINATION lib/brood)
install(FILES ${samples} DESTINATION share/brood)
install(FILES packaging/brood.service DESTINATION lib/systemd/system)
install(FILES LICENSE DESTINATION share/doc/brood RENAME copyright)
install(FILES ${BROOD_DUCKDB_DIR}/LICENSE DESTINATION share/doc/brood RENAME copyright.duckdb
        OPTIONAL)
install(DIRECTORY docs/ DESTINATION share/doc/brood)

# Installs what `brood WORD...` prints, as share/PATH.
function(install_printed path)
  get_filename_component(folder ${path} DIRECTORY)
  set(output ${CMAKE_BINARY_DIR}/share/${path})
  file(MAKE_DIRECTORY ${CMAKE_BINARY_DIR}/share/${folder})
  add_custom_command(OUTPUT ${output} COMMAND brood ${ARGN} > ${output} DEPENDS brood)
  string(MAKE_C_IDENTIFIER print_${path} target)
  add_custom_target(${target} ALL DEPENDS ${output})
  install(FILES ${output} DESTINATION share/${folder})
endfunction()

install_printed(man/man1/brood.1 man)
install_printed(bash-completion/completions/brood completion bash)
install_printed(zsh/site-functions/_brood completion zsh)
install_printed(fish/vendor_completions.d/brood.fish completion fish)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${CMAKE_BINARY_DIR}/packages)
set(CPACK_PACKAGE_FILE_NAME brood-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "Brood maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "DuckDB as a server, with shares and read replicas")
set(CPACK_PACKAGE_DESCRIPTION
    "Serves DuckDB databases over the Postgres protocol and HTTP. Includes libduckdb.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS postgresql-client)
include(CPack)

# A .deb and a tarball of the one binary, its manual, and the notices of what is linked into it.
include(GNUInstallDirs)
install(TARGETS workbench)
# conda-forge's compiler writes its own folder into the binary as a search path.
install(CODE [[file(RPATH_REMOVE FILE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/bin/workbench")]])
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

foreach(package libcli11-dev libfmt-dev libtomlplusplus-dev liblua5.4-dev libzstd-dev liblz4-dev
                libxxhash-dev libutf8proc-dev rapidjson-dev libstb-dev libiberty-dev)
  install(FILES /usr/share/doc/${package}/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR}/notices
          RENAME ${package}.txt OPTIONAL)
endforeach()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "workbench maintainers")
set(CPACK_PACKAGE_FILE_NAME workbench-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DESCRIPTION
    "Building kernels needs NVIDIA's ptxas, and emulating them needs nvdisasm.
`workbench doctor` says how to get both.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= 2.28)")
include(CPack)

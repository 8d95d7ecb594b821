# A .deb, a tarball and a wheel of the one binary, with the notices of what is linked into it.
include(GNUInstallDirs)

# install_workbench(binary_folder notices_folder [option of install...])
function(install_workbench binary_folder notices_folder)
  install(TARGETS workbench DESTINATION ${binary_folder} ${ARGN})
  # conda-forge's compiler writes its own folder into the binary as a search path.
  install(CODE "get_filename_component(folder \"${binary_folder}\" ABSOLUTE
                                       BASE_DIR \"\${CMAKE_INSTALL_PREFIX}\")
                file(RPATH_REMOVE FILE \"\$ENV{DESTDIR}\${folder}/workbench\")" ${ARGN})
  foreach(package libcli11-dev libfmt-dev libtomlplusplus-dev liblua5.4-dev libzstd-dev liblz4-dev
                  libxxhash-dev libutf8proc-dev rapidjson-dev libstb-dev libiberty-dev)
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${notices_folder}
            RENAME ${package}.txt OPTIONAL ${ARGN})
  endforeach()
endfunction()

install_workbench(${CMAKE_INSTALL_BINDIR} ${CMAKE_INSTALL_DOCDIR}/notices)
install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
if(SKBUILD)
  install_workbench(${SKBUILD_SCRIPTS_DIR} ${SKBUILD_METADATA_DIR}/licenses
                    COMPONENT wheel EXCLUDE_FROM_ALL)
endif()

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

# Built without POSENC_ARCH_FLAGS, so that the installed command runs on any machine of this architecture.
add_executable(posenc_command main.cpp load.cpp explain.cpp json_commands.cpp plot.cpp)
set_target_properties(posenc_command PROPERTIES OUTPUT_NAME posenc)
target_link_libraries(posenc_command PRIVATE posenc::posenc nlohmann_json::nlohmann_json CLI11::CLI11)
target_compile_definitions(posenc_command PRIVATE POSENC_COMMAND_VERSION="${PROJECT_VERSION}")
target_compile_options(posenc_command PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O0>)  # CLI11 is slow to optimise.

if(POSENC_INSTALL)
  install(TARGETS posenc_command OPTIONAL)
endif()

posenc_add_test(command
  SOURCES analysis_test.cpp diff_library_test.cpp diff_test.cpp extend_test.cpp inspect_test.cpp manual_test.cpp
          output_test.cpp plot_test.cpp rotate_test.cpp
  LIBRARIES posenc_readers
  OPTIONS -fno-exceptions -fno-rtti)
target_compile_definitions(command_test PRIVATE POSENC_COMMAND="$<TARGET_FILE:posenc_command>")
add_dependencies(command_test posenc_command)

if(POSENC_QUICK)  # The engine is an example.
  return()
endif()
set_directory_properties(PROPERTIES LABELS more)
posenc_add_test(engine SOURCES engine_test.cpp model_files_test.cpp LIBRARIES posenc_llama)

add_test(NAME engine.command.generates COMMAND posenc_engine generate "And the LO" --tokens 20 --capacity 16)
set_tests_properties(engine.command.generates PROPERTIES PASS_REGULAR_EXPRESSION "^And the LORD ")
add_test(NAME engine.command.takes_a_format COMMAND posenc_engine generate "And the LO" --tokens 20 --format q8_0)
set_tests_properties(engine.command.takes_a_format PROPERTIES PASS_REGULAR_EXPRESSION "^And the LORD ")
add_test(NAME engine.command.compares_formats COMMAND posenc_engine formats --bytes 8)
set_tests_properties(engine.command.compares_formats PROPERTIES PASS_REGULAR_EXPRESSION "q4_0 +[0-9]")
add_test(NAME engine.command.names_a_missing_model COMMAND posenc_engine generate And --model nowhere)
set_tests_properties(engine.command.names_a_missing_model PROPERTIES PASS_REGULAR_EXPRESSION "posenc_engine: nowhere")

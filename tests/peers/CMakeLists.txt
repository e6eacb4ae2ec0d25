set_directory_properties(PROPERTIES LABELS peers)
set(python ${PROJECT_SOURCE_DIR}/build/peers/venv/bin/python)

if(TARGET posenc_ggml)
  posenc_add_test(ggml SOURCES ggml_test.cpp ggml_format_test.cpp LIBRARIES posenc_ggml posenc_tiny_gguf)
endif()

# These spend their time in other people's libraries, which the sanitizers cannot see into.
if(TARGET posenc_libllama AND NOT POSENC_SANITIZE)
  posenc_add_test(llama SOURCES llama_architectures_test.cpp llama_test.cpp llama_run.cpp
    LIBRARIES posenc_tiny_gguf posenc_libllama)
endif()

if(TARGET posenc_onnxruntime AND EXISTS ${python} AND NOT POSENC_SANITIZE)
  set(script ${PROJECT_SOURCE_DIR}/tools/peers/onnx_cases.py)
  set(cases ${CMAKE_CURRENT_BINARY_DIR}/onnx_cases.json)
  add_custom_command(OUTPUT ${cases} COMMAND ${python} ${script} ${cases} DEPENDS ${script})
  posenc_add_test(onnx SOURCES onnx_test.cpp onnxruntime_test.cpp ${cases}
    LIBRARIES posenc_onnxruntime nlohmann_json::nlohmann_json)
  target_compile_definitions(onnx_test PRIVATE POSENC_ONNX_CASES="${cases}")
endif()

# What ./dev peers builds. Unlike `all`, it fails if a part is missing.
add_custom_target(posenc_peers)
foreach(program api_ggml_test ggml_test llama_test onnx_test)
  if(TARGET ${program})
    add_dependencies(posenc_peers ${program})
  else()
    add_custom_command(TARGET posenc_peers POST_BUILD
      COMMAND ${CMAKE_COMMAND} -E echo "${program} lacks a library: unset ggml_ROOT, or delete build/peers, and run ./dev peers"
      COMMAND ${CMAKE_COMMAND} -E false VERBATIM)
  endif()
endforeach()
if(TARGET posenc_ggml AND NOT POSENC_QUICK)
  add_dependencies(posenc_peers example_ggml_rope)
endif()

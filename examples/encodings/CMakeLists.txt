foreach(encoding sinusoidal learned alibi t5 shaw nope)
  posenc_add_example(${encoding} SOURCES ${encoding}.cpp)
endforeach()

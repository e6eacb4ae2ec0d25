// Runs a small Llama past its trained length under each scaling, then measures the kernel.
#include <cstdio>
#include <exception>

#include "kernel_report.hpp"
#include "study/studies.hpp"

int main() {
  try {
    engine::print_length_study(8);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "posenc_demo: %s\n", error.what());
    return 1;
  }
  std::printf("\ndocs/extending-context.md explains these figures.\n\n");
  print_kernel_report();
}

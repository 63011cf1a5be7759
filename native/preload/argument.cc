// Preloaded into a program that takes a secret only as an argument. It replaces the argument
// TEECOST_SECRET by that variable of the environment, which other users cannot read. The command
// line that the kernel shows stays as it was.
#include <cstdlib>
#include <cstring>

namespace {

// glibc hands a library's constructors the arguments of main.
[[gnu::constructor]] void ReplaceArgument(int count, char** arguments) {
  constexpr char kName[] = "TEECOST_SECRET";
  char* const secret = std::getenv(kName);
  for (int index = 1; secret && index < count; ++index) {
    if (std::strcmp(arguments[index], kName) == 0) arguments[index] = secret;
  }
}

}  // namespace

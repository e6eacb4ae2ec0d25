#include "errors.hpp"

#include <cstddef>
#include <exception>
#include <new>

namespace posenc::c {
namespace {

constexpr std::size_t room = sizeof(posenc_error::message) - 1;

bool continues_character(char byte) noexcept { return (static_cast<unsigned char>(byte) & 0xC0) == 0x80; }

}  // namespace

posenc_status fail(posenc_status code, std::string_view message, posenc_error* error) noexcept {
  if (error == nullptr) return code;
  error->code = code;
  char* end = error->message;
  // A reader's message starts with the path and ends with the cause, so the middle goes. UTF-8 stays whole.
  if (message.size() > room) {
    constexpr std::string_view gap = "...";
    std::size_t head = room / 4;
    std::size_t tail = message.size() - (room - head - gap.size());
    while (head > 0 && continues_character(message[head])) --head;
    while (tail < message.size() && continues_character(message[tail])) ++tail;
    end += message.copy(end, head);
    end += gap.copy(end, gap.size());
    message.remove_prefix(tail);
  }
  end[message.copy(end, message.size())] = '\0';
  return code;
}

posenc_status fail(const Status& status, posenc_error* error) noexcept {
  return fail(status.code() == StatusCode::out_of_memory ? POSENC_OUT_OF_MEMORY : POSENC_INVALID_ARGUMENT,
              detail::StatusAccess::text(status), error);
}

posenc_status fail_with_current_exception(posenc_error* error) noexcept {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return fail(POSENC_OUT_OF_MEMORY, "there is no memory left", error);
  } catch (const std::exception& exception) {
    return fail(POSENC_INTERNAL_ERROR, exception.what(), error);
  } catch (...) {
    return fail(POSENC_INTERNAL_ERROR, "an unknown exception was thrown", error);
  }
}

}  // namespace posenc::c

#include "record.hpp"

namespace posenc::python {
namespace {

nb::tuple values_of(nb::handle self) {
  nb::list values;
  for (const nb::handle name : self.attr("_fields")) {
    const nb::object value = nb::getattr(self, name);
    values.append(nb::isinstance<nb::list>(value) ? nb::tuple(value) : value);  // So that it has a hash.
  }
  return nb::tuple(values);
}

nb::str describe_record(nb::handle self) {
  const nb::object shorten = nb::module_::import_("reprlib").attr("repr");
  nb::list parts;
  for (const nb::handle name : self.attr("_fields")) {
    if (nb::str(name).c_str()[0] == '_') continue;
    const nb::object value = nb::getattr(self, name);
    parts.append(nb::str("{}={}").format(name, nb::isinstance<nb::list>(value) ? shorten(value) : nb::repr(value)));
  }
  return nb::str("{}({})").format(class_name(self), nb::str(", ").attr("join")(parts));
}

}  // namespace

void add_value_methods(nb::handle type, const std::vector<const char*>& fields) {
  type.attr("_fields") = nb::tuple(nb::cast(fields));
  const auto add = [type](const char* name, auto method) {
    nb::cpp_function_def(method, nb::scope(type), nb::name(name), nb::is_method());
  };
  add("__repr__", describe_record);
  add("__hash__", [](nb::handle self) { return nb::hash(values_of(self)); });
  add("__reduce__", [](nb::handle self) { return nb::make_tuple(self.type(), values_of(self)); });
  nb::cpp_function_def(
      [](nb::handle self, nb::handle other) {
        return self.type().is(other.type()) && values_of(self).equal(values_of(other));
      },
      nb::scope(type), nb::name("__eq__"), nb::is_method(), "other"_a.none(),
      nb::sig("def __eq__(self, other: object, /) -> bool"));
}

}  // namespace posenc::python

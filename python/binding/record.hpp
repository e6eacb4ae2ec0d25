// Binds a plain struct as an immutable value, like a frozen dataclass whose defaults are the struct's own.
#pragma once

#include "common.hpp"

namespace posenc::python {

template <class Owner, class T>
struct Field {
  const char* name;
  T Owner::* member;
};

#define POSENC_FIELD(Owner, name) \
  Field<Owner, decltype(Owner::name)> { #name, &Owner::name }

// Gives a class with these attributes a repr, equality, a hash and pickling.
void add_value_methods(nb::handle type, const std::vector<const char*>& fields);

// `Bound` is the struct, or a class that is made from it.
template <class Bound, class... Base, class Struct, class... T>
nb::class_<Bound, Base...> record(nb::handle scope, const char* name, const char* doc,
                                  const Field<Struct, T>&... fields) {
  nb::class_<Bound, Base...> type(scope, name, doc);
  const Struct defaults{};
  type.def(
      "__init__",
      [fields...](Bound* self, T... values) {  // NOLINT(performance-unnecessary-value-param): they are moved.
        Struct made{};
        ((made.*fields.member = std::move(values)), ...);
        new (self) Bound(std::move(made));
      },
      (nb::arg(fields.name) = defaults.*fields.member)...);
  (type.def_prop_ro(fields.name, [member = fields.member](const Bound& self) -> T { return self.*member; }), ...);
  add_value_methods(type, {fields.name...});
  return type;
}

}  // namespace posenc::python

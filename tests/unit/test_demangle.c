#include "backend/symbols/demangle.h"
#include "tests/unit/support/unit.h"

#include <glib.h>

static void names_are_spelt_as_in_their_source(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"_ZN5shape6MatrixIdE8multiplyEi", "shape::Matrix<double>::multiply"},
        {"_ZN4demo5parse17h0123456789abcdefE", "demo::parse"},
        {"_ZN4demo13Tree$LT$T$GT$3get17h0123456789abcdefE", "demo::Tree<T>::get"},
        {"_RNvNtCs9aZ_4demo5Shape12area_of_2_AZ", "demo::Shape::area_of_2_AZ"},
        {"_RNCNvC4demo4main0B3_", "demo::main::{closure#0}"},
        {"_RNvC4demou9gre_6ka8i", "demo::größe"},
        {"main", "main"},
        {"i", "i"},
        {"_Z", "_Z"},
        {"_Rnothing", "_Rnothing"},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(names_are_spelt_as_in_their_source)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

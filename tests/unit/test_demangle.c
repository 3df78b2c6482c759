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

/* Each of its types is a pair of the one before, so its name has a billion parts. */
static void a_name_of_any_length_stays_mangled(void **state G_GNUC_UNUSED)
{
    g_autoptr(GString) symbol = g_string_new("_Z1fI1PIiiE");
    for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTU"; *last; last++) {
        g_string_append_printf(symbol, "S0_IS%c_S%c_E", *last, *last);
        if (*last == '1') {
            g_autofree char *start = g_strconcat(symbol->str, "Evv", NULL);
            g_autofree char *name = demangle(start);
            assert_string_equal(name, "f<P<int, int>, P<P<int, int>, P<int, int> > >");
        }
    }
    g_autofree char *name = demangle(g_string_append(symbol, "Evv")->str);
    assert_string_equal(name, symbol->str);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(names_are_spelt_as_in_their_source),
                                       cmocka_unit_test(a_name_of_any_length_stays_mangled)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

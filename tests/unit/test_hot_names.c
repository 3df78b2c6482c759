#include "tests/unit/support/unit.h"

#include "tui/views/hot/hot.h"

static void assert_shortened(const char *name, int width, const char *expected)
{
    g_autofree char *text = hot_shorten(name, width);
    assert_string_equal(text, expected);
}

static void long_names_lose_template_arguments_and_then_namespaces(void **state G_GNUC_UNUSED)
{
    const char *name = "std::map<std::vector<int>, int>::find";
    assert_shortened(name, 37, name);
    assert_shortened(name, 36, "std::map<…>::find");
    assert_shortened(name, 12, "map<…>::find");
    assert_shortened(name, 0, "find");
    assert_shortened("std::operator<< <char, traits<char> >", 20, "std::operator<< <…>");
    assert_shortened("less<a::operator> >::operator->", 25, "less<…>::operator->");
    assert_shortened("[unknown] 0x4290", 10, "0x4290");
    assert_shortened("<Vec<T, A> as Drop>::drop", 24, "<Vec<…> as Drop>::drop");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_names_lose_template_arguments_and_then_namespaces),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

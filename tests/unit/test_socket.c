#include "net/socket.h"
#include "unit.h"

static bool leads_to(const char *peer_text, const char *local_text)
{
    wj_peer peer, local;
    wj_error error;
    assert_int_equal(wj_peer_parse(peer_text, AF_UNSPEC, &peer, &error), WJ_OK);
    assert_int_equal(wj_peer_parse(local_text, AF_UNSPEC, &local, &error), WJ_OK);
    return wj_peer_leads_to(&peer, &local);
}

static void a_wildcard_is_reached_by_any_address_of_this_machine(void **state)
{
    (void)state;
    assert_true(leads_to("127.0.0.1:9000", "127.0.0.1:9000"));
    assert_true(leads_to("127.0.0.2:9000", "0.0.0.0:9000"));
    assert_false(leads_to("127.0.0.2:9000", "127.0.0.1:9000"));
    assert_false(leads_to("127.0.0.1:9001", "0.0.0.0:9000"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wildcard_is_reached_by_any_address_of_this_machine)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

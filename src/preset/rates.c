#include "preset/rates.h"

#include "base/message.h"

#include <inttypes.h>

enum { MAX_RATES = 1 << 17 }; // twice the files that one node can have

static wj_phrase key_of(uint64_t digest)
{
    wj_phrase key;
    snprintf(key.text, sizeof key.text, "%016" PRIx64, digest);
    return key;
}

double wj_rates_find(const json_t *rates, uint64_t digest, double otherwise_hz)
{
    const json_t *rate = json_object_get(rates, key_of(digest).text);
    return rate ? json_number_value(rate) : otherwise_hz;
}

// An object keeps its order, so the response that has gone unplayed for longest is the first.
wj_status wj_rates_record(json_t *rates, const wj_rate_use *uses, uint64_t *added, wj_error *error)
{
    for (const wj_rate_use *use = uses; use; use = use->next) {
        const wj_phrase key = key_of(use->digest);
        *added += json_object_del(rates, key.text) != 0;
        if (json_object_set_new(rates, key.text, json_real(use->rate_hz)) != 0)
            return wj_out_of_memory(error);
        if (json_object_size(rates) > MAX_RATES)
            json_object_del(rates, json_object_iter_key(json_object_iter(rates)));
    }
    return WJ_OK;
}

wj_status wj_rates_check(const json_t *rates, wj_error *error)
{
    const char *key = NULL;
    json_t *rate = NULL;
    bool is_good = json_is_object(rates);
    json_object_foreach ((json_t *)rates, key, rate)
        is_good &= json_number_value(rate) >= 1;
    return is_good ? WJ_OK : wj_fail(error, WJ_BAD_INPUT, "'rates' must be an object of sample rates");
}

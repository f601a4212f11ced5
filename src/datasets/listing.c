#include "datasets/datasets.h"

#include <string.h>

void wj_listing_add(wj_listing *listing, const char *name, const size_t *dims, size_t rank)
{
    char shape[128] = "", item[sizeof listing->text];
    bool is_candidate = !dims;
    for (size_t i = 0; dims && i < rank; i++) {
        const size_t at = strlen(shape);
        snprintf(shape + at, sizeof shape - at, "%s%zu", i ? " x " : "", dims[i]);
        is_candidate |= dims[i] > 1;
    }
    listing->count++;
    listing->candidates += is_candidate;
    if (is_candidate || listing->count == 1)
        snprintf(listing->choice, sizeof listing->choice, "%s", name);

    // Instruments note hundreds of single numbers, which must leave room for the arrays.
    const size_t used = strlen(listing->text), room = sizeof listing->text / (is_candidate ? 1 : 4);
    const int length = snprintf(item, sizeof item, "%s'%s' (%s)", used ? ", " : "", name,
                                !dims  ? "a link"
                                : rank ? shape
                                       : "1");
    if (used + (size_t)length < room) {
        memcpy(listing->text + used, item, (size_t)length + 1);
        listing->shown++;
    }
}

void wj_listing_refuse(const wj_listing *listing, const char *cause)
{
    if (listing->count == 0)
        wj_give_up("the file holds no array of numbers");
    if (listing->shown < listing->count)
        wj_give_up("%s; the file holds %s and %zu more", cause, listing->text,
                   listing->count - listing->shown);
    wj_give_up("%s; the file holds %s", cause, listing->text);
}

const char *wj_listing_choose(const wj_listing *listing)
{
    if (listing->candidates != 1 && listing->count != 1)
        wj_listing_refuse(listing, "name one array, as in FILE:/NAME");
    return listing->choice;
}

#include "plugins/tomography/tomo/losses.h"

#include <inttypes.h>

// Gives the share of the lost views from `first` to `end` to the view on either side of them.
static wj_status make_up_for(wj_node *node, wj_scan *self, size_t first, size_t end)
{
    const wj_tomo_setup *setup = node->setup;
    size_t sides[2], side_count = 0;
    if (first > 0)
        sides[side_count++] = first - 1;
    if (end < self->places)
        sides[side_count++] = end;
    float share = 0;
    for (size_t view = first; view < end; view++)
        share += setup->views[view].weight;
    for (const size_t *side = sides; side < sides + side_count; side++) {
        wj_tomo_view again = setup->views[*side];
        again.weight = share / (float)side_count;
        self->kept[*side].weight += again.weight;
        if (!wj_scan_seeks_center(node, self)) // else all is drawn anew
            WJ_TRY(wj_scan_add(node, self, self->history + *side * wj_shape_elements(node->in_shape), &again,
                               1));
    }
    self->made_up += end - first;
    self->emitted = 0;
    return WJ_OK;
}

// A view can stand in for a few that were to come next to it, if the history still has it.
static wj_status make_up_for_short_gaps(wj_node *node, wj_scan *self)
{
    const wj_tomo_setup *setup = node->setup;
    const size_t longest = setup->view_count < 60 ? 1 : setup->view_count / 60;
    if (setup->views_per_kept > 1 || self->made_up > 0)
        return WJ_OK;
    for (size_t first = 0, end = 0; first < self->places; first = ++end) {
        while (end < self->places && self->kept[end].weight == 0)
            end++;
        if (end > first && end - first <= longest)
            WJ_TRY(make_up_for(node, self, first, end));
    }
    return WJ_OK;
}

bool wj_losses_are_slight(const wj_tomo_setup *setup, const wj_scan *self)
{
    return self->taken + self->made_up + setup->view_count / 200 >= setup->view_count;
}

// Live, a faint volume is better than none. But one that was cut short
// must not take the place of a whole one, as it would at each stop of a rig that repeats.
wj_status wj_losses_handle(wj_node *node, wj_scan *self, bool *is_left_out)
{
    const wj_tomo_setup *setup = node->setup;
    WJ_TRY(make_up_for_short_gaps(node, self));
    const bool is_faint = !wj_losses_are_slight(setup, self);
    const bool is_leftover =
        self->has_been_whole && self->next_index < self->first_index + (int64_t)setup->view_count;
    *is_left_out =
        is_faint && (node->offline || is_leftover) && !setup->emit_every && !setup->accepts_missing_views;
    const wj_loss loss = *is_left_out                     ? WJ_LOSS_LEFT_OUT
                         : is_faint || self->made_up == 0 ? WJ_LOSS_DRAWN
                                                          : WJ_LOSS_MADE_UP;
    static const char *const outcomes[] = {[WJ_LOSS_MADE_UP] = "; their neighbours stand in for the others",
                                           [WJ_LOSS_DRAWN] = "",
                                           [WJ_LOSS_LEFT_OUT] = ", so it gives no volume"};
    if (!self->told_of_loss[loss])
        node->host->warn(node, "only %" PRIu64 " of the scan's %zu views came%s", self->taken,
                         setup->view_count, outcomes[loss]);
    self->told_of_loss[loss] = true;
    return WJ_OK;
}

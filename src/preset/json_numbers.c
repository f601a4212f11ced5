#include "preset/json_numbers.h"

// Choices go by name, since their numbers may change in another release.
static json_t *number_to_json(const wj_param *param, double number)
{
    const char *word = wj_param_word(param, number);
    return word ? json_string(word) : json_real(number);
}

json_t *wj_numbers_to_json(const wj_param *param, const wj_value *value)
{
    if (wj_numbers_agree(value->numbers, value->count) && !param->length && !(param->flags & WJ_LIST))
        return number_to_json(param, value->numbers[0]);
    json_t *list = json_array();
    for (size_t i = 0; i < value->count; i++)
        json_array_append_new(list, number_to_json(param, value->numbers[i]));
    if (json_array_size(list) == value->count)
        return list;
    json_decref(list);
    return NULL;
}

// NULL only if there is no memory.

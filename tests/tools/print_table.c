// Prints what the table reader makes of each file, as a line of JSON, so that tests can try thousands.
//
//     print_table taps|angles|mics|xml|track FILE...
#include "formats/acoular.h"
#include "formats/angles.h"
#include "formats/fir/coefficients.h"
#include "preset/json_text.h"

#include <stdlib.h>
#include <string.h>

static wj_status load_taps(const char *path, json_t *values, json_t *result, wj_error *error)
{
    wj_coefficients filter;
    WJ_TRY(wj_coefficients_load(path, &filter, error));
    for (size_t i = 0; i < filter.channels * filter.count; i++)
        json_array_append_new(values, json_real(filter.taps[i]));
    json_object_set_new(result, "rows", json_integer((json_int_t)filter.channels));
    json_object_set_new(result, "rate_hz", json_real(filter.rate_hz));
    free(filter.taps);
    return WJ_OK;
}

static wj_status load(const char *kind, const char *path, json_t *result, wj_error *error)
{
    json_t *values = json_array();
    json_object_set_new(result, "values", values);
    if (strcmp(kind, "taps") == 0)
        return load_taps(path, values, result, error);

    const size_t columns = strcmp(kind, "angles") == 0 ? 1 : strcmp(kind, "track") == 0 ? 4 : 3;
    const wj_table_layout layout = {(const char *[]){"x", "y", "z", "reference_range"}, columns, columns - 1,
                                    WJ_METRES};
    wj_table table = {0};
    wj_angles angles = {0};
    const wj_status status = columns == 1               ? wj_angles_load(path, 1000, 0, &angles, error)
                             : strcmp(kind, "xml") == 0 ? wj_acoular_load_mics(path, &table, error)
                                                        : wj_table_load(path, layout, &table, error);
    table = columns == 1 ? (wj_table){angles.degrees, angles.count} : table;
    for (size_t i = 0; status == WJ_OK && i < table.rows * columns; i++)
        json_array_append_new(values, json_real(table.cells[i]));
    json_object_set_new(result, "rows", json_integer((json_int_t)table.rows));
    free(table.cells);
    return status;
}

int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++) {
        wj_error error = {0};
        json_t *result = json_object();
        if (load(argv[1], argv[i], result, &error) != WJ_OK)
            json_object_set_new(result, "refusal", wj_text_to_json(error.message));
        json_dumpf(result, stdout, JSON_ENSURE_ASCII);
        puts("");
        json_decref(result);
    }
    return EXIT_SUCCESS;
}

// MATLAB's files of versions 4 to 7, through matio. A variable has at most 2 GB there, and is read whole.
#include "datasets/datasets.h"

#include "datasets/sizes.h"

#include <errno.h>
#include <matio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_DEPTH = 32, USUAL_PACKING = 10 };

static matvar_t *root; // the variable that is the array, or holds it
static const matvar_t *array;

// matio often goes on after a fault, with what it has.
static void hear_fault(int level, char *message) // NOLINT(readability-non-const-parameter): matio's type
{
    if (level & (MATIO_LOG_LEVEL_ERROR | MATIO_LOG_LEVEL_CRITICAL))
        wj_give_up("the file is damaged or too large for memory ('%s')", message);
}

static void check_sizes(const char *path, enum mat_ft version)
{
    FILE *file = fopen(path, "rb");
    const char *fault =
        !file ? strerror(errno) : (version == MAT_FT_MAT4 ? wj_find_mat4_fault : wj_find_mat5_fault)(file);
    if (fault)
        wj_give_up("%s", fault);
    fclose(file);
}

static bool is_numeric(const matvar_t *variable)
{
    return variable->class_type >= MAT_C_DOUBLE && variable->class_type <= MAT_C_UINT64;
}

static bool is_single_struct(const matvar_t *variable)
{
    return variable->class_type == MAT_C_STRUCT && variable->rank == 2 && variable->dims[0] == 1 &&
           variable->dims[1] == 1;
}

static void list(wj_listing *listing, matvar_t *variable, const char *parent, const char *name, int depth)
{
    char path[PATH_MAX];
    if (!variable || !name || !*name || depth > MAX_DEPTH) // the variable without a name is MATLAB's own
        return;
    snprintf(path, sizeof path, "%s/%s", parent, name);
    if (is_numeric(variable) && variable->rank >= 2 && variable->dims[0] > 0 && variable->dims[1] > 0)
        wj_listing_add(listing, path, variable->dims, (size_t)variable->rank);
    for (unsigned i = 0; is_single_struct(variable) && i < Mat_VarGetNumberOfFields(variable); i++)
        list(listing, Mat_VarGetStructFieldByIndex(variable, i, 0), path,
             Mat_VarGetStructFieldnames(variable)[i], depth + 1);
}

static const wj_listing *list_file(mat_t *file)
{
    static wj_listing listing;
    listing = (wj_listing){0};
    Mat_Rewind(file);
    for (matvar_t *variable; (variable = Mat_VarReadNextInfo(file)); Mat_VarFree(variable))
        list(&listing, variable, "", variable->name, 0);
    return &listing;
}

static const matvar_t *find(mat_t *file, const char *name)
{
    char parts[PATH_MAX], *rest = NULL;
    snprintf(parts, sizeof parts, "%s", name);
    const char *part = strtok_r(parts, "/", &rest);
    matvar_t *variable = root = part ? Mat_VarRead(file, part) : NULL;
    if (part && !variable && Mat_VarReadInfo(file, part))
        wj_give_up("the file is cut short or damaged");
    while (variable && is_single_struct(variable) && (part = strtok_r(NULL, "/", &rest)))
        variable = Mat_VarGetStructFieldByName(variable, part, 0);
    if (!variable)
        wj_listing_refuse(list_file(file), "there is no such array");
    if (!is_numeric(variable) || strtok_r(NULL, "/", &rest))
        wj_listing_refuse(list_file(file), WJ_MATLAB_TAKES);
    return variable;
}

static wj_scalar find_part(const matvar_t *variable)
{
    const enum matio_classes class = variable->class_type;
    const bool is_signed =
        class == MAT_C_INT8 || class == MAT_C_INT16 || class == MAT_C_INT32 || class == MAT_C_INT64;
    const bool is_float = class == MAT_C_DOUBLE || class == MAT_C_SINGLE;
    return (wj_scalar){(char)(variable->isLogical && class == MAT_C_UINT8 ? 'b'
                              : is_float                                  ? 'f'
                              : is_signed                                 ? 'i'
                                                                          : 'u'),
                       Mat_SizeOfClass((int)class)};
}

static bool is_number(const matvar_t *variable)
{
    return is_numeric(variable) && !variable->isComplex && variable->rank == 2 && variable->dims[0] == 1 &&
           variable->dims[1] == 1;
}

// A field is one of `root`, which has been read. Another variable may be large, so its header comes first.
static bool find_number(void *file, const char *path, double *number)
{
    char parts[PATH_MAX], *rest = NULL;
    snprintf(parts, sizeof parts, "%s", path);
    const char *first = strtok_r(parts, "/", &rest), *part = strtok_r(NULL, "/", &rest);
    matvar_t *variable = part ? root : Mat_VarReadInfo(file, first);
    if (!part && variable && is_number(variable))
        variable = Mat_VarRead(file, first);
    for (; variable && part; part = strtok_r(NULL, "/", &rest))
        variable = is_single_struct(variable) ? Mat_VarGetStructFieldByName(variable, part, 0) : NULL;
    if (variable && is_number(variable) && variable->data && variable->nbytes == find_part(variable).bytes)
        *number = wj_scalar_decode(find_part(variable), variable->data);
    return variable;
}

void wj_matlab_open(const char *path, const char *name, wj_dataset_layout *layout)
{
    struct stat info = {0};
    stat(path, &info);
    wj_allow_work((double)info.st_size * USUAL_PACKING);
    mat_t *file = Mat_Open(path, MAT_ACC_RDONLY);
    if (!file || Mat_GetVersion(file) == MAT_FT_MAT73)
        wj_give_up("it is not a MATLAB file, or is damaged; from Octave, save it with -v7");
    Mat_LogInitFunc(WJ_DATASET_PROGRAM, hear_fault);
    check_sizes(path, Mat_GetVersion(file));
    char chosen[PATH_MAX];
    snprintf(chosen, sizeof chosen, "%s", *name ? name : wj_listing_choose(list_file(file)));
    for (char *dot = chosen; (dot = strchr(dot, '.'));) // as MATLAB parts fields
        *dot = '/';
    array = find(file, chosen);
    if (array->rank > WJ_ARRAY_MAX_RANK)
        wj_give_up("it has more than %d axes", WJ_ARRAY_MAX_RANK);

    *layout = (wj_dataset_layout){(size_t)array->rank, .part = find_part(array),
                                  .is_complex = array->isComplex, .is_matlab = true};
    double bytes = (double)layout->part.bytes;
    for (size_t i = 0; i < layout->rank; i++) {
        layout->dims[layout->rank - 1 - i] = array->dims[i];
        bytes *= (double)array->dims[i];
    }
    if (layout->rank < 2 || (bytes > 0 && (!array->data || bytes != (double)array->nbytes)))
        wj_give_up("the file is damaged");
    wj_note_rate(chosen, find_number, file, &layout->notes);
}

void wj_matlab_read(const wj_dataset_layout *layout, wj_slab slab, void *out)
{
    const size_t size = layout->part.bytes;
    size_t runs = 1, index_bytes = size;
    for (size_t i = 0; i < layout->rank; i++) {
        runs *= i < slab.axis ? layout->dims[i] : 1;
        index_bytes *= i > slab.axis ? layout->dims[i] : 1;
    }
    wj_allow_work((double)array->nbytes);
    const mat_complex_split_t *parts = array->data;
    for (size_t run = 0; run < runs; run++) {
        const size_t first = (run * layout->dims[slab.axis] + slab.first) * index_bytes;
        if (!layout->is_complex)
            out = mempcpy(out, (const char *)array->data + first, slab.count * index_bytes);
        for (size_t at = first; layout->is_complex && at < first + slab.count * index_bytes; at += size) {
            out = mempcpy(out, (const char *)parts->Re + at, size);
            out = mempcpy(out, (const char *)parts->Im + at, size);
        }
    }
}

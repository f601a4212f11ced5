// The datasets of an HDF5 file, with the customs of h5py, MATLAB 7.3, DXchange, Acoular and SOFA.
#include "datasets/storage.h"
#include "formats/sofa_names.h"

#include <string.h>
#include <strings.h>

static const char scan_name[] = "/exchange/data", recording_name[] = "/time_data";

static hid_t dataset, memory_type;

static bool has_attribute(hid_t object, const char *name)
{
    static hid_t checked;
    if (object != checked)
        wj_hdf5_check_attributes(object);
    checked = object;
    return wj_hdf5_must(H5Aexists(object, name)) > 0;
}

static hid_t open_attribute(hid_t object, const char *name)
{
    if (!has_attribute(object, name))
        return H5I_INVALID_HID;
    const hid_t attribute = wj_hdf5_must(H5Aopen(object, name, H5P_DEFAULT)), space = H5Aget_space(attribute);
    const bool is_single = H5Sget_simple_extent_npoints(space) == 1;
    H5Sclose(space);
    if (!is_single)
        H5Aclose(attribute);
    return is_single ? attribute : H5I_INVALID_HID;
}

// Empty if there is no such attribute, or it is no single text.
static wj_phrase read_text(hid_t object, const char *name)
{
    wj_phrase phrase = {""};
    const hid_t attribute = open_attribute(object, name);
    if (attribute < 0)
        return phrase;
    const hid_t type = wj_hdf5_must(H5Aget_type(attribute));
    char *text = NULL;
    if (H5Tis_variable_str(type) > 0) {
        wj_hdf5_must(H5Aread(attribute, type, &text));
        snprintf(phrase.text, sizeof phrase.text, "%s", text ? text : "");
        H5free_memory(text);
    } else if (H5Tget_class(type) == H5T_STRING) {
        const hid_t padded = wj_hdf5_must(H5Tcopy(type));
        wj_hdf5_must(H5Tset_size(padded, sizeof phrase.text - 1));
        wj_hdf5_must(H5Tset_strpad(padded, H5T_STR_NULLPAD));
        wj_hdf5_must(H5Aread(attribute, padded, phrase.text));
        H5Tclose(padded);
    }
    H5Tclose(type);
    H5Aclose(attribute);
    return phrase;
}

// The type in memory for real numbers of a type in the file; negative if they are none.
static hid_t choose_real_type(hid_t type, wj_scalar *part)
{
    const H5T_class_t class = H5Tget_class(type);
    if (class == H5T_FLOAT) {
        *part = (wj_scalar){'f', H5Tget_size(type) <= sizeof(float) ? sizeof(float) : sizeof(double)};
        return H5Tcopy(part->bytes == sizeof(float) ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
    }
    const bool is_boolean =
        class == H5T_ENUM && H5Tget_size(type) == 1 && H5Tget_member_index(type, "TRUE") >= 0;
    if (class != H5T_INTEGER && !is_boolean)
        return H5I_INVALID_HID;
    const hid_t native = H5Tget_native_type(type, H5T_DIR_ASCEND);
    *part = (wj_scalar){(char)(is_boolean                          ? 'b'
                               : H5Tget_sign(type) == H5T_SGN_NONE ? 'u'
                                                                   : 'i'),
                        H5Tget_size(native)};
    return native;
}

// A complex number is a pair of members, which are found by name.
static hid_t choose_complex_type(hid_t type, wj_scalar *part)
{
    static const char *const pairs[][2] = {{"r", "i"}, {"real", "imag"}, {"re", "im"}, {"Real", "Imag"}};
    hid_t pair = H5I_INVALID_HID;
    for (size_t i = 0; pair < 0 && H5Tget_nmembers(type) == 2 && i < sizeof pairs / sizeof *pairs; i++) {
        if (H5Tget_member_index(type, pairs[i][0]) < 0 || H5Tget_member_index(type, pairs[i][1]) < 0)
            continue;
        const hid_t first = H5Tget_member_type(type, 0), second = H5Tget_member_type(type, 1);
        const hid_t half = H5Tequal(first, second) > 0 ? choose_real_type(first, part) : H5I_INVALID_HID;
        if (half >= 0) {
            pair = wj_hdf5_must(H5Tcreate(H5T_COMPOUND, 2 * part->bytes));
            wj_hdf5_must(H5Tinsert(pair, pairs[i][0], 0, half));
            wj_hdf5_must(H5Tinsert(pair, pairs[i][1], part->bytes, half));
            H5Tclose(half);
        }
        H5Tclose(first);
        H5Tclose(second);
    }
    return pair;
}

// MATLAB keeps texts, objects, the parts of sparse matrices and the sizes of empty arrays as integers too.
static bool is_matlab_array(hid_t object, wj_scalar *part)
{
    const wj_phrase class = read_text(object, "MATLAB_class");
    if (strcmp(class.text, "logical") == 0)
        part->kind = 'b';
    const bool is_numeric = part->kind == 'b' || strcmp(class.text, "double") == 0 ||
                            strcmp(class.text, "single") == 0 ||
                            strncmp(class.text + (class.text[0] == 'u'), "int", 3) == 0;
    return is_numeric && !has_attribute(object, "MATLAB_empty") &&
           !has_attribute(object, "MATLAB_object_decode");
}

// Negative unless the object is an array of numbers.
static hid_t choose_type(hid_t object, wj_dataset_layout *layout)
{
    if (H5Iget_type(object) != H5I_DATASET)
        return H5I_INVALID_HID;
    const hid_t stored = wj_hdf5_must(H5Dget_type(object));
    layout->is_complex = H5Tget_class(stored) == H5T_COMPOUND;
    const hid_t type = (layout->is_complex ? choose_complex_type : choose_real_type)(stored, &layout->part);
    H5Tclose(stored);
    if (type < 0 || !layout->is_matlab || is_matlab_array(object, &layout->part))
        return type;
    H5Tclose(type);
    return H5I_INVALID_HID;
}

// Returns the rank. A dataset without any value is a vector of none.
static size_t read_dims(hid_t object, bool reversed, size_t dims[H5S_MAX_RANK])
{
    hsize_t stored[H5S_MAX_RANK] = {0};
    const hid_t space = wj_hdf5_must(H5Dget_space(object));
    const size_t rank = H5Sget_simple_extent_type(space) == H5S_NULL
                            ? 1
                            : (size_t)wj_hdf5_must(H5Sget_simple_extent_dims(space, stored, NULL));
    for (size_t i = 0; i < rank; i++)
        dims[reversed ? rank - 1 - i : i] = stored[i];
    H5Sclose(space);
    return rank;
}

typedef struct survey {
    wj_listing listing;
    bool is_matlab;
} survey;

// A soft link is only another name, and what starts with # is MATLAB's own.
static herr_t list_link(hid_t file, const char *name, const H5L_info_t *link, void *context)
{
    survey *self = context;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/%s", name);
    if (link->type == H5L_TYPE_EXTERNAL)
        wj_listing_add(&self->listing, path, NULL, 0);
    if (link->type != H5L_TYPE_HARD || (self->is_matlab && name[0] == '#'))
        return 0;
    const hid_t object = wj_hdf5_open_object(file, path);
    const hid_t type = choose_type(object, &(wj_dataset_layout){.is_matlab = self->is_matlab});
    if (type >= 0) {
        size_t dims[H5S_MAX_RANK] = {0};
        const size_t rank = read_dims(object, self->is_matlab, dims);
        wj_listing_add(&self->listing, path, dims, rank);
        H5Tclose(type);
    }
    return H5Oclose(object);
}

static const wj_listing *list_file(hid_t file, bool is_matlab)
{
    static survey found;
    hsize_t bytes = 0;
    H5Fget_filesize(file, &bytes);
    wj_allow_work(fmin((double)bytes, 1e8));
    found = (survey){.is_matlab = is_matlab};
    wj_hdf5_must(H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, list_link, &found));
    return &found.listing;
}

static bool has_member(hid_t file, const char *group, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", group, name);
    return wj_hdf5_exists(file, path);
}

// A DXchange file may have several groups of data: exchange, exchange_2 and so on.
static void note_scan(hid_t file, const char *name, bool was_named, wj_array_notes *notes)
{
    const char *last = strrchr(name, '/');
    if (strncmp(name, "/exchange", strlen("/exchange")) != 0 || strcmp(last, "/data") != 0 ||
        (size_t)(last - name) >= sizeof notes->scan_group)
        return;
    const wj_phrase axes = read_text(dataset, "axes");
    if (strstr(axes.text, ":theta") || strstr(axes.text, "x:y")) {
        if (!was_named)
            wj_give_up("its axes are '%s', and a scan needs the views first, then y, then x", axes.text);
        notes->is_not_by_view = true;
        return;
    }
    memcpy(notes->scan_group, name, (size_t)(last - name));
    notes->has_darks = has_member(file, notes->scan_group, "data_dark");
    notes->has_flats = has_member(file, notes->scan_group, "data_white");
    notes->has_angles = has_member(file, notes->scan_group, "theta");
}

static void note_recording(const char *name, wj_array_notes *notes)
{
    const hid_t rate = open_attribute(dataset, "sample_freq");
    if (rate >= 0)
        wj_hdf5_check_type(wj_hdf5_must(H5Aget_type(rate)));
    if (rate >= 0 && (H5Aread(rate, H5T_NATIVE_DOUBLE, &notes->rate_hz) < 0 ||
                      !(notes->rate_hz > 0 && isfinite(notes->rate_hz))))
        wj_give_up("its sample_freq is not a rate");
    notes->has_samples_first = rate >= 0 || strcmp(name, recording_name) == 0;
}

typedef struct rate_search {
    hid_t file;
    const char *array;
    bool is_matlab;
} rate_search;

static bool find_dataset(const rate_search *search, const char *path, double *number)
{
    if (strcmp(path, search->array) == 0 || !wj_hdf5_exists(search->file, path))
        return false;
    wj_dataset_layout layout = {.is_matlab = search->is_matlab};
    const hid_t object = wj_hdf5_open_object(search->file, path);
    if (choose_type(object, &layout) >= 0 && !layout.is_complex) {
        wj_hdf5_check_storage(object, &layout);
        if (H5Sget_simple_extent_npoints(H5Dget_space(object)) == 1)
            wj_hdf5_must(H5Dread(object, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, number));
    }
    return true;
}

static bool find_attribute(hid_t object, const char *name, double *number)
{
    const hid_t attribute = open_attribute(object, name);
    if (attribute >= 0) {
        wj_hdf5_check_type(wj_hdf5_must(H5Aget_type(attribute)));
        if (H5Aread(attribute, H5T_NATIVE_DOUBLE, number) < 0)
            *number = NAN;
    }
    return has_attribute(object, name);
}

// The last name of the path is an attribute of what comes before it, or a dataset in that group.
static bool find_number(void *context, const char *path, double *number)
{
    const rate_search *search = context;
    const char *name = strrchr(path, '/') + 1;
    char owner[PATH_MAX];
    snprintf(owner, sizeof owner, "%.*s", name == path + 1 ? 1 : (int)(name - path - 1), path);
    if (strcmp(owner, search->array) == 0)
        return find_attribute(dataset, name, number);
    double stated = NAN;
    const bool is_dataset = find_dataset(search, path, number);
    if (search->is_matlab || !find_attribute(wj_hdf5_open_object(search->file, owner), name, &stated))
        return is_dataset;
    *number = is_dataset && *number != stated ? NAN : stated;
    return true;
}

// With a slash behind its name, the search begins at the dataset's own attributes.
static void note_rate(hid_t file, const char *name, wj_dataset_layout *layout)
{
    char start[PATH_MAX + 1];
    snprintf(start, sizeof start, "%s/", name);
    wj_note_rate(start, find_number, &(rate_search){file, name, layout->is_matlab}, &layout->notes);
}

static void note_unit(wj_array_notes *notes)
{
    const wj_phrase unit = read_text(dataset, has_attribute(dataset, "units") ? "units" : "unit");
    snprintf(notes->unit, sizeof notes->unit, "%s", unit.text);
}

// A damaged file may have anything here, and it ends up on the user's terminal.
static void copy_label(hid_t object, const char *name, char *label, size_t size)
{
    const wj_phrase phrase = read_text(object, name);
    size_t length = 0;
    for (; length + 1 < size && phrase.text[length]; length++)
        label[length] =
            (char)(phrase.text[length] >= ' ' && phrase.text[length] <= '~' ? phrase.text[length] : '?');
    while (length > 0 && label[length - 1] == ' ')
        length--;
    label[length] = '\0';
}

// Describes the file if `name` is its responses, and refuses a convention that has none. Returns whether
// `name` is one of the variables beside them.
static bool note_sofa(hid_t file, const char *name, wj_array_notes *notes)
{
    bool is_variable = false;
    for (wj_sofa_variable which = 0; which < WJ_SOFA_VARIABLES; which++)
        is_variable |= strcmp(name + 1, wj_sofa_variable_name(which)) == 0;
    if (strcmp(name, "/Data.IR") != 0)
        return is_variable;
    copy_label(wj_hdf5_open_object(file, "/"), "SOFAConventions", notes->sofa_convention,
               sizeof notes->sofa_convention);
    if (*notes->sofa_convention && !wj_hdf5_exists(file, name))
        wj_give_up("the file has the convention %s and no such array; " WJ_SOFA_TAKES,
                   notes->sofa_convention);
    for (wj_sofa_variable which = 0; which < WJ_SOFA_VARIABLES; which++)
        notes->sofa_variables |= (uint32_t)has_member(file, "", wj_sofa_variable_name(which)) << which;
    return false;
}

void wj_hdf5_open(const char *path, const char *name, bool is_matlab, wj_dataset_layout *layout)
{
    const hid_t file = wj_hdf5_open_file(path);
    char chosen[PATH_MAX];
    snprintf(chosen, sizeof chosen, "%s",
             *name                                           ? name
             : !is_matlab && wj_hdf5_exists(file, scan_name) ? scan_name
             : !is_matlab && wj_hdf5_exists(file, recording_name)
                 ? recording_name
                 : wj_listing_choose(list_file(file, is_matlab)));
    for (char *dot = chosen; is_matlab && (dot = strchr(dot, '.'));)
        *dot = '/';
    const bool is_of_sofa = !is_matlab && note_sofa(file, chosen, &layout->notes);
    if (!wj_hdf5_exists(file, chosen))
        wj_listing_refuse(list_file(file, is_matlab), "there is no such array");
    dataset = wj_hdf5_open_object(file, chosen);
    layout->is_matlab = is_matlab;
    memory_type = choose_type(dataset, layout);
    if (memory_type < 0)
        wj_listing_refuse(list_file(file, is_matlab),
                          is_matlab ? WJ_MATLAB_TAKES : "it is not an array of numbers");

    // Before its size is asked for, which may open the sources of a virtual dataset.
    size_t dims[H5S_MAX_RANK] = {0};
    wj_hdf5_check_storage(dataset, layout);
    const size_t chunk_rank = layout->rank;
    layout->rank = read_dims(dataset, false, dims);
    if (chunk_rank != layout->rank)
        memset(layout->chunk, 0, sizeof layout->chunk);
    if (layout->rank > WJ_ARRAY_MAX_RANK)
        wj_give_up("it has more than %d axes", WJ_ARRAY_MAX_RANK);
    memcpy(layout->dims, dims, sizeof layout->dims);
    if (!is_matlab) {
        note_unit(&layout->notes);
        note_recording(chosen, &layout->notes);
        note_scan(file, chosen, *name, &layout->notes);
    }
    if (is_of_sofa) {
        copy_label(dataset, "Type", layout->notes.sofa_type, sizeof layout->notes.sofa_type);
        copy_label(dataset, "Units", layout->notes.unit, sizeof layout->notes.unit);
    }
    if (layout->notes.rate_hz == 0)
        note_rate(file, chosen, layout);
}

void wj_hdf5_read(const wj_dataset_layout *layout, wj_slab slab, void *out)
{
    hsize_t start[WJ_ARRAY_MAX_RANK] = {0}, count[WJ_ARRAY_MAX_RANK] = {0};
    double unpacked_bytes = (double)H5Tget_size(memory_type);
    for (size_t i = 0; i < layout->rank; i++) {
        start[i] = i == slab.axis ? slab.first : 0;
        count[i] = i == slab.axis ? slab.count : layout->dims[i];
        unpacked_bytes *= fmin((double)count[i] + 2 * (double)layout->chunk[i], (double)layout->dims[i]);
    }
    wj_allow_work(unpacked_bytes);
    const hid_t stored = wj_hdf5_must(H5Dget_space(dataset));
    const hid_t wanted = wj_hdf5_must(H5Screate_simple((int)layout->rank, count, NULL));
    if (layout->rank > 0)
        wj_hdf5_must(H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL));
    wj_hdf5_must(H5Dread(dataset, memory_type, wanted, stored, H5P_DEFAULT, out));
    H5Sclose(wanted);
    H5Sclose(stored);
}

#include "datasets/storage.h"

#include <errno.h>
#include <limits.h>
#include <lzf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_NESTING = 8 };

static herr_t keep_cause(unsigned depth, const H5E_error2_t *fault, void *cause)
{
    if (depth == 0)
        snprintf(((wj_phrase *)cause)->text, sizeof(wj_phrase), "%s", fault->desc);
    return 0;
}

int64_t wj_hdf5_must(int64_t result)
{
    wj_phrase cause = {""};
    if (result >= 0)
        return result;
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_cause, &cause);
    if (strstr(cause.text, "file signature not found"))
        wj_give_up("it is not an HDF5 file, or its start is damaged");
    if (strstr(cause.text, "truncated file"))
        wj_give_up("the file is cut short");
    if (strstr(cause.text, "already open for write"))
        wj_give_up("the file is still being written, or its writer died; h5clear mends that");
    if (strstr(cause.text, "bad version number"))
        wj_give_up("the file is damaged, or needs a newer HDF5 than %d.%d ('%s'); save it with h5py's "
                   "libver=(\"v110\", \"v110\")",
                   H5_VERS_MAJOR, H5_VERS_MINOR, cause.text);
    wj_give_up("the file is damaged%s ('%s')", strstr(cause.text, "alloc") ? " or too large for memory" : "",
               cause.text);
}

// h5py has this filter built in, so its files come with no plugin. The third setting is the size of a chunk,
// which a filter before this one may have added to.
static size_t unpack_lzf(unsigned flags, size_t count, const unsigned settings[], size_t bytes, size_t *room,
                         void **data)
{
    (void)flags;
    for (size_t size = count > 2 && settings[2] ? settings[2] : bytes + 1; size <= UINT_MAX; size *= 2) {
        void *out = H5allocate_memory(size, false);
        errno = 0;
        const size_t unpacked = out ? lzf_decompress(*data, (unsigned)bytes, out, (unsigned)size) : 0;
        const bool needs_more = errno == E2BIG;
        H5free_memory(unpacked ? *data : out);
        if (unpacked) {
            *data = out;
            *room = size;
        }
        if (unpacked || !needs_more)
            return unpacked;
    }
    return 0;
}

hid_t wj_hdf5_open_file(const char *path)
{
    // Unlike a property list, the environment also holds for the files that libhdf5 opens by itself.
    setenv("HDF5_USE_FILE_LOCKING", "FALSE", 1);
    unsetenv("HDF5_EXT_PREFIX");
    unsetenv("HDF5_VDS_PREFIX");
    unsetenv("HDF5_EXTFILE_PREFIX");
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    wj_hdf5_must(H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, WJ_LZF_FILTER, .decoder_present = 1,
                                             .name = "lzf", .filter = unpack_lzf}));
    return wj_hdf5_must(H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT));
}

static void find_folder(const char *file, char folder[PATH_MAX])
{
    const char *slash = strrchr(file, '/');
    snprintf(folder, PATH_MAX, "%.*s", slash ? (int)(slash - file) + 1 : 0, file);
}

static void find_own_folder(hid_t object, char folder[PATH_MAX])
{
    char file[PATH_MAX] = "";
    wj_hdf5_must(H5Fget_name(object, file, sizeof file));
    find_folder(file, folder);
}

static void admit(const char *folder, const char *name, char path[PATH_MAX])
{
    if (strstr(name, "://"))
        wj_give_up("it leads to '%s', and no URL is followed", name);
    if (snprintf(path, PATH_MAX, "%s%s", name[0] == '/' ? "" : folder, name) >= PATH_MAX)
        wj_give_up("it leads to a file whose name is too long");
    wj_ask_for_file(path);
}

// Opens the file that libhdf5 tries first, so that it goes on to no other. Where an absolute path is gone, as
// when a scan has been copied from the instrument, that is the file of its name in `folder`.
static hid_t open_inner_file(const char *folder, const char *name)
{
    char path[PATH_MAX];
    const bool has_moved = name[0] == '/' && access(name, F_OK) != 0;
    admit(folder, has_moved ? strrchr(name, '/') + 1 : name, path);
    const hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    if (file < 0)
        wj_give_up("it leads to '%s', which is damaged, being written or no HDF5 file", name);
    return file;
}

// NOLINTBEGIN(readability-non-const-parameter): libhdf5's type
static herr_t follow_link(const char *parent, const char *group, const char *file, const char *object,
                          unsigned *flags, hid_t access, void *context)
// NOLINTEND(readability-non-const-parameter)
{
    (void)group, (void)object, (void)flags, (void)access, (void)context;
    char folder[PATH_MAX];
    find_folder(parent, folder);
    return H5Fclose(open_inner_file(folder, file));
}

static hid_t link_access(void)
{
    static hid_t list;
    if (!list) {
        list = wj_hdf5_must(H5Pcreate(H5P_DATASET_ACCESS));
        wj_hdf5_must(H5Pset_elink_cb(list, follow_link, NULL));
    }
    return list;
}

bool wj_hdf5_exists(hid_t file, const char *name)
{
    return H5Lexists(file, name, link_access()) > 0;
}

hid_t wj_hdf5_open_object(hid_t file, const char *name)
{
    const hid_t object = H5Oopen(file, name, link_access());
    H5L_info_t link;
    if (object >= 0)
        return object;
    const hid_t faults = H5Eget_current_stack();
    if (H5Lget_info(file, name, &link, link_access()) >= 0 && link.type != H5L_TYPE_HARD)
        wj_give_up("the link '%s' leads to nothing that can be read", name);
    H5Eset_current_stack(faults);
    return wj_hdf5_must(object);
}

static void check_filters(hid_t creation)
{
    for (int i = 0, count = (int)wj_hdf5_must(H5Pget_nfilters(creation)); i < count; i++) {
        char name[64] = "";
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, (unsigned)i, NULL, &(size_t){0}, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail((H5Z_filter_t)wj_hdf5_must(filter)) <= 0)
            wj_give_up("it is packed with the HDF5 filter %d ('%s'), whose plugin is not installed; "
                       "HDF5_PLUGIN_PATH may name its folder",
                       filter, name);
    }
}

static hsize_t count_points(hid_t space)
{
    return (hsize_t)wj_hdf5_must(H5Sget_select_npoints(space));
}

// libhdf5 looks for raw files in the working directory, so all that are read together must start from one.
static void enter(const char *folder)
{
    static char entered[PATH_MAX];
    if ((*entered && strcmp(entered, folder) != 0) || chdir(folder) != 0)
        wj_give_up("its raw files are named from several folders");
    snprintf(entered, sizeof entered, "%s", folder);
}

static void check_raw_files(hid_t dataset, hid_t creation, const char *folder)
{
    const hid_t space = wj_hdf5_must(H5Dget_space(dataset)), type = wj_hdf5_must(H5Dget_type(dataset));
    hsize_t left = count_points(space) * H5Tget_size(type);
    for (int i = 0, count = H5Pget_external_count(creation); i < count && left > 0; i++) {
        char name[PATH_MAX] = "", path[PATH_MAX];
        off_t offset = 0;
        hsize_t bytes = 0;
        struct stat info;
        wj_hdf5_must(H5Pget_external(creation, (unsigned)i, sizeof name - 1, name, &offset, &bytes));
        admit(folder, name, path);
        if (name[0] != '/')
            enter(folder);
        bytes = bytes < left ? bytes : left;
        left -= bytes;
        if (stat(path, &info) != 0 || info.st_size < offset || (hsize_t)(info.st_size - offset) < bytes)
            wj_give_up("its raw file '%s' is cut short", name);
    }
    H5Sclose(space);
    H5Tclose(type);
}

// In the names of a virtual source, %% is a percent sign and %b counts.
static void unescape(char *name)
{
    for (char *at = strchr(name, '%'); at; at = strchr(at + 1, '%')) {
        if (at[1] != '%')
            wj_give_up("its sources are a numbered series, '%s', in which a missing one cannot be seen",
                       name);
        memmove(at, at + 1, strlen(at));
    }
}

static bool covers_mapping(hid_t source, hid_t creation, size_t mapping)
{
    const hid_t target = wj_hdf5_must(H5Pget_virtual_vspace(creation, mapping));
    const hssize_t wanted = H5Sget_select_npoints(target);
    if (wanted < 0)
        wj_give_up("it grows with its sources, so a part that is missing cannot be seen");
    const hid_t taken = wj_hdf5_must(H5Pget_virtual_srcspace(creation, mapping));
    const hid_t present = wj_hdf5_must(H5Dget_space(source));
    hsize_t dims[H5S_MAX_RANK], first[H5S_MAX_RANK], last[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(present, dims, NULL);
    bool covers = true;
    if (H5Sget_select_type(taken) == H5S_SEL_ALL) {
        covers = count_points(present) == (hsize_t)wanted;
    } else if (wanted > 0) {
        covers = H5Sget_simple_extent_ndims(taken) == rank && H5Sget_select_bounds(taken, first, last) >= 0;
        for (int i = 0; covers && i < rank; i++)
            covers = last[i] < dims[i];
    }
    H5Sclose(target);
    H5Sclose(taken);
    H5Sclose(present);
    return covers;
}

static void check_storage(hid_t dataset, wj_dataset_layout *layout, int nesting);

static void check_source(hid_t dataset, hid_t creation, size_t mapping, wj_dataset_layout *layout,
                         int nesting)
{
    char folder[PATH_MAX], file_name[PATH_MAX] = "", name[PATH_MAX] = "";
    find_own_folder(dataset, folder);
    wj_hdf5_must(H5Pget_virtual_filename(creation, mapping, file_name, sizeof file_name - 1));
    wj_hdf5_must(H5Pget_virtual_dsetname(creation, mapping, name, sizeof name - 1));
    unescape(file_name);
    unescape(name);
    const hid_t file = strcmp(file_name, ".") == 0 ? wj_hdf5_must(H5Iget_file_id(dataset))
                                                   : open_inner_file(folder, file_name);
    if (!wj_hdf5_exists(file, name))
        wj_give_up("its source '%s' is missing from '%s'", name, file_name);
    const hid_t source = wj_hdf5_open_object(file, name);
    check_storage(source, layout, nesting + 1);
    if (!covers_mapping(source, creation, mapping))
        wj_give_up("its source '%s' in '%s' does not have the size that is expected", name, file_name);
    H5Oclose(source);
    H5Fclose(file);
}

static void check_storage(hid_t dataset, wj_dataset_layout *layout, int nesting)
{
    char folder[PATH_MAX];
    if (nesting > MAX_NESTING)
        wj_give_up("its virtual sources lead round in a circle, or more than %d deep", MAX_NESTING);
    const hid_t creation = wj_hdf5_must(H5Dget_create_plist(dataset));
    size_t mappings = 0;
    if (H5Pget_layout(creation) == H5D_VIRTUAL)
        wj_hdf5_must(H5Pget_virtual_count(creation, &mappings));
    for (size_t i = 0; i < mappings; i++) {
        if (nesting == 0)
            wj_allow_work(0);
        check_source(dataset, creation, i, layout, nesting);
    }
    check_filters(creation);
    find_own_folder(dataset, folder);
    check_raw_files(dataset, creation, folder);
    wj_hdf5_check_sizes(dataset, creation, nesting > 0);

    // A virtual dataset is read by the chunks of its sources.
    hsize_t chunk[H5S_MAX_RANK];
    if (H5Pget_layout(creation) == H5D_CHUNKED) {
        layout->rank = (size_t)wj_hdf5_must(H5Pget_chunk(creation, H5S_MAX_RANK, chunk));
        for (size_t i = 0; i < layout->rank && i < WJ_ARRAY_MAX_RANK; i++)
            layout->chunk[i] = chunk[i];
    }
    H5Pclose(creation);
}

void wj_hdf5_check_storage(hid_t dataset, wj_dataset_layout *layout)
{
    check_storage(dataset, layout, 0);
}

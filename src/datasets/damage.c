// Most HDF5 files have no checksums. But they say much twice, and these checks hold the two against each
// other.
#include "datasets/storage.h"

#include "datasets/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { CHECKSUM_BYTES = 4, MAX_UNPACKED_BYTES = 64 << 20 };
enum { MAX_EMPTY_PLACES = 1 << 18 }; // after which the search of a sparse dataset ends
// libhdf5 tells where a chunk lies, and which filters it has skipped, only by going through all chunks before
// it.
enum { MAX_CLOSE_LOOKS = 1024 };

static void require(bool holds, const char *fault)
{
    if (!holds)
        wj_give_up("the file is damaged: %s", fault);
}

void wj_hdf5_check_attributes(hid_t object)
{
    char path[PATH_MAX] = "";
    hobj_ref_t address = 0;
    hsize_t base = 0;
    wj_hdf5_file file = {0};
    const hid_t owner = wj_hdf5_must(H5Iget_file_id(object)),
                creation = wj_hdf5_must(H5Fget_create_plist(owner));
    wj_hdf5_must(H5Fget_name(object, path, sizeof path));
    wj_hdf5_must(H5Rcreate(&address, object, ".", H5R_OBJECT, H5I_INVALID_HID));
    wj_hdf5_must(H5Pget_userblock(creation, &base));
    wj_hdf5_must(H5Pget_sizes(creation, &file.address_bytes, &file.length_bytes));
    file.base = base;
    file.fd = open(path, O_RDONLY);
    if (file.fd < 0)
        wj_give_up("%s", strerror(errno));
    const char *fault = wj_find_attribute_fault(&file, address);
    require(!fault, fault);
    close(file.fd);
    H5Pclose(creation);
    H5Fclose(owner);
}

// Whatever its width, a float has a mantissa, an exponent that is centred on 1 and a sign, with no gap.
static bool is_sound_float(hid_t type, size_t offset, size_t precision)
{
    size_t sign = 0, exponent = 0, exponent_bits = 0, mantissa = 0, mantissa_bits = 0;
    wj_hdf5_must(H5Tget_fields(type, &sign, &exponent, &exponent_bits, &mantissa, &mantissa_bits));
    return mantissa == offset && exponent == mantissa + mantissa_bits && sign == exponent + exponent_bits &&
           sign + 1 == offset + precision && exponent_bits > 1 && exponent_bits < 32 &&
           H5Tget_ebias(type) + 1 == (size_t)1 << (exponent_bits - 1) &&
           (H5Tget_norm(type) == H5T_NORM_IMPLIED) ==
               (precision != 80); // x86's long double stores its leading 1
}

void wj_hdf5_check_type(hid_t type)
{
    const H5T_class_t class = H5Tget_class(type);
    const size_t bytes = H5Tget_size(type);
    if (class == H5T_INTEGER || class == H5T_FLOAT) {
        const size_t offset = (size_t)wj_hdf5_must(H5Tget_offset(type)), precision = H5Tget_precision(type);
        require(precision > 0 && offset + precision <= 8 * bytes && bytes <= 16 &&
                    (class == H5T_INTEGER || is_sound_float(type, offset, precision)),
                "the bits of its numbers do not add up");
    }
    for (int i = 0; class == H5T_COMPOUND && i < H5Tget_nmembers(type); i++) {
        const hid_t member = wj_hdf5_must(H5Tget_member_type(type, (unsigned)i));
        require(H5Tget_member_offset(type, (unsigned)i) + H5Tget_size(member) <= bytes,
                "the parts of its numbers do not add up");
        wj_hdf5_check_type(member);
        H5Tclose(member);
    }
}

typedef struct chunking {
    hid_t dataset;
    int rank, filter_count;
    hsize_t dims[H5S_MAX_RANK], chunk[H5S_MAX_RANK];
    hsize_t bytes; // of a chunk, unpacked
    H5Z_filter_t filters[H5Z_MAX_NFILTERS];
} chunking;

static const char wrong_chunks[] = "its chunks do not have the size that it gives them";

// Two filters keep a size among their settings.
static void read_filters(chunking *self, hid_t creation, size_t number_bytes)
{
    self->filter_count = (int)wj_hdf5_must(H5Pget_nfilters(creation));
    require(self->filter_count <= H5Z_MAX_NFILTERS, "it has too many filters");
    for (int i = 0; i < self->filter_count; i++) {
        unsigned settings[3] = {0};
        self->filters[i] = H5Pget_filter2(creation, (unsigned)i, NULL, &(size_t){3}, settings, 0, NULL, NULL);
        require(self->filters[i] != H5Z_FILTER_SHUFFLE || settings[0] == number_bytes, wrong_chunks);
        require(self->filters[i] != WJ_LZF_FILTER || !settings[2] || settings[2] == self->bytes,
                wrong_chunks);
    }
}

// The size of a chunk behind its first filters, of which `skipped` has a bit each. 0 if one of them packs it.
static hsize_t size_behind(const chunking *self, int filters, unsigned skipped)
{
    hsize_t bytes = self->bytes;
    for (int i = 0; i < filters; i++) {
        if (skipped >> i & 1 || self->filters[i] == H5Z_FILTER_SHUFFLE)
            continue;
        if (self->filters[i] != H5Z_FILTER_FLETCHER32)
            return 0;
        bytes += CHECKSUM_BYTES;
    }
    return bytes;
}

// All chunks unpack to one size, so one of them shows whether the stated shape is theirs.
static void check_gzip(const chunking *self, const hsize_t *place, hsize_t stored_bytes)
{
    int gzip = self->filter_count - 1;
    gzip -= gzip > 0 && self->filters[gzip] == H5Z_FILTER_FLETCHER32;
    const hsize_t wanted =
        gzip >= 0 && self->filters[gzip] == H5Z_FILTER_DEFLATE ? size_behind(self, gzip, 0) : 0;
    if (wanted == 0 || wanted > MAX_UNPACKED_BYTES || stored_bytes > MAX_UNPACKED_BYTES)
        return;
    unsigned char *room = malloc(stored_bytes + wanted);
    if (!room)
        wj_give_up("%s", strerror(errno));
    wj_allow_work((double)wanted);
    uint32_t skipped = 0;
    uLongf bytes = wanted;
    wj_hdf5_must(H5Dread_chunk(self->dataset, H5P_DEFAULT, place, &skipped, room));
    require(skipped ||
                (uncompress(room + stored_bytes, &bytes, room, stored_bytes) == Z_OK && bytes == wanted),
            "a chunk does not unpack to its size");
    free(room);
}

static bool step(const chunking *self, hsize_t *place)
{
    for (int i = self->rank; i-- > 0; place[i] = 0)
        if ((place[i] += self->chunk[i]) < self->dims[i])
            return true;
    return false;
}

typedef struct extent {
    haddr_t address;
    hsize_t bytes;
} extent;

static int compare_addresses(const void *first, const void *second)
{
    const extent *a = first, *b = second;
    return (a->address > b->address) - (a->address < b->address);
}

static void check_overlap(extent *chunks, size_t count)
{
    qsort(chunks, count, sizeof *chunks, compare_addresses);
    for (size_t i = 1; i < count; i++)
        require(chunks[i].address - chunks[i - 1].address >= chunks[i - 1].bytes,
                "two of its chunks overlap");
}

// A chunk that is in the index, but is not found in its place, would read as one that was never written.
static void check_index(const chunking *self, bool is_source)
{
    extent first[MAX_CLOSE_LOOKS];
    size_t seen = 0;
    hsize_t place[H5S_MAX_RANK] = {0}, left = H5Dget_storage_size(self->dataset);
    for (size_t places = 0, empty = 0; left > 0 && empty < MAX_EMPTY_PLACES; places++) {
        hsize_t bytes = 0;
        unsigned skipped = 0;
        if (places % 1024 == 0)
            wj_allow_work(0);
        if (H5Dget_chunk_storage_size(self->dataset, place, &bytes) >= 0 && bytes > 0) {
            if (seen == 0 && !is_source) // there may be thousands of those
                check_gzip(self, place, bytes);
            if (seen < MAX_CLOSE_LOOKS) {
                first[seen].bytes = bytes;
                wj_hdf5_must(
                    H5Dget_chunk_info_by_coord(self->dataset, place, &skipped, &first[seen++].address, NULL));
            }
            const hsize_t wanted = size_behind(self, self->filter_count, skipped);
            require(bytes <= left && (wanted == 0 || bytes == wanted), wrong_chunks);
            left -= bytes;
        } else {
            empty++;
        }
        require(step(self, place) || left == 0, "some of its chunks are out of place");
    }
    check_overlap(first, seen);
}

void wj_hdf5_check_sizes(hid_t dataset, hid_t creation, bool is_source)
{
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout == H5D_VIRTUAL)
        return;
    const hid_t space = wj_hdf5_must(H5Dget_space(dataset)), type = wj_hdf5_must(H5Dget_type(dataset));
    const size_t number_bytes = H5Tget_size(type);
    wj_hdf5_check_type(type);
    chunking self = {dataset, .bytes = number_bytes};
    hsize_t most[H5S_MAX_RANK];
    self.rank = (int)wj_hdf5_must(H5Sget_simple_extent_dims(space, self.dims, most));
    for (int i = 0; i < self.rank; i++)
        require(self.dims[i] <= most[i], "it is larger than it may ever be");
    if (layout == H5D_CHUNKED) {
        require(H5Pget_chunk(creation, H5S_MAX_RANK, self.chunk) == self.rank, wrong_chunks);
        for (int i = 0; i < self.rank; i++) {
            require(self.chunk[i] > 0 && (self.chunk[i] <= most[i] || most[i] == 0), wrong_chunks);
            self.bytes *= self.chunk[i];
        }
        read_filters(&self, creation, number_bytes);
        H5D_chunk_index_t index = H5D_CHUNK_IDX_BTREE;
        wj_hdf5_must(H5Dget_chunk_index_type(dataset, &index));
        if (index == H5D_CHUNK_IDX_BTREE) // the later kinds have checksums
            check_index(&self, is_source);
    } else if (H5Pget_external_count(creation) == 0) {
        const hsize_t bytes = H5Dget_storage_size(dataset);
        require(bytes == 0 || bytes == (hsize_t)H5Sget_simple_extent_npoints(space) * number_bytes,
                "its numbers do not have the size that it gives them");
    }
    H5Tclose(type);
    H5Sclose(space);
}

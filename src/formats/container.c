#include "formats/container.h"

#include <string.h>
#include <unistd.h>

enum { SURE_BYTES = 4 }; // raw samples may begin with a shorter mark by chance

typedef struct container {
    const char *mark;
    const char *name; // of one that cannot be read
    size_t offset;
} container;

// clang-format off
static const container containers[] = {
    {"ftyp", "an M4A or MP4", 4}, {"AVI ", "an AVI", 8},    {"\x1a\x45\xdf\xa3", "a WebM or Matroska"},
    {"\x30\x26\xb2\x75", "a WMA"}, {"\xff\xf1", "an AAC"},  {"\xff\xf9", "an AAC"},
    {"\x0b\x77", "an AC-3"},       {"wvpk", "a WavPack"},   {"\x7f\xfe\x80\x01", "a DTS"},
    {"MAC ", "a Monkey's Audio"},  {"MPCK", "a Musepack"},  {"TTA1", "a True Audio"},
    {"DSD ", "a DSD"},             {"FRM8", "a DSD"},       {"#!AMR", "an AMR"},
    {"RIFF"}, {"RIFX"}, {"RF64"}, {"riff"}, {"FORM"}, {"fLaC"}, {"caff"}, {"OggS"}, {".snd"},
};
// clang-format on

static const container *identify(const char *path)
{
    int fd = -1;
    uint64_t bytes = 0;
    unsigned char start[12] = {0};
    wj_error unread = {0}; // whichever reader comes next reports it
    if (wj_input_open(path, &fd, &bytes, &unread) != WJ_OK)
        return NULL;
    (void)wj_input_read(fd, path, start, sizeof start, 0, &unread);
    if (memcmp(start, "ID3", 3) ==
        0) { // a tag of ten bytes, and as many more as four digits of seven bits say
        const uint64_t tag_bytes = 10 + (start[6] << 21 | start[7] << 14 | start[8] << 7 | start[9]);
        (void)wj_input_read(fd, path, start, sizeof start, tag_bytes, &unread);
    }
    close(fd);
    for (const container *each = containers; each < containers + sizeof containers / sizeof *containers;
         each++)
        if (memcmp(start + each->offset, each->mark, strlen(each->mark)) == 0)
            return each;
    return NULL;
}

bool wj_has_sound_header(const char *path)
{
    const container *found = identify(path);
    return found && strlen(found->mark) >= SURE_BYTES;
}

wj_status wj_check_container(const char *path, wj_error *error)
{
    const container *found = identify(path);
    if (!found || !found->name)
        return WJ_OK;
    return wj_fail(
        error, WJ_BAD_INPUT,
        "%s is %s file, which warpjack does not read; convert it with: ffmpeg -i FILE -c:a pcm_f32le NEW.wav",
        path, found->name);
}

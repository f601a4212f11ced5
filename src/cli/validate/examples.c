// The files that the example of a plugin may name.
#include "cli/validate/validate.h"

#include "dsp/random.h"
#include "formats/npy.h"
#include "formats/sound.h"

enum { FRAMES = 37, ROWS = 11, COLUMNS = 53, SAMPLES = FRAMES * ROWS * COLUMNS };

wj_status wj_write_example_files(wj_error *error)
{
    static float noise[SAMPLES];
    for (size_t i = 0; i < SAMPLES; i++)
        noise[i] = wj_random(2, i);

    wj_sound_writer sound;
    if (wj_sound_create(&sound, "example.wav", 2, SAMPLES / 2, 48000, 0, error) == WJ_OK &&
        wj_sound_write(&sound, noise, SAMPLES / 2, SAMPLES / 2, error) == WJ_OK)
        (void)wj_output_finish(&sound.output, wj_sound_flush(&sound, error), error);
    wj_sound_discard(&sound);
    WJ_TRY(error->status);

    WJ_TRY(wj_output_save_text("example.csv", "x,y,z\n-0.05,0.01,0\n0.05,0.04,0.02", error));
    return wj_npy_save_floats("example.npy", noise, 3, (size_t[]){FRAMES, ROWS, COLUMNS}, error);
}

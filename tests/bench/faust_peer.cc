// Times Faust's own C++ for one program, which is program.h: INSTANCES THREADS LOWEST HIGHEST.
//
// It gets the best case. Each thread sums its share of the instances, and never waits for the others.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>
#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

// What Faust's class needs of its architecture files.
struct dsp {
    virtual ~dsp() = default;
};
struct Meta {
    void declare(const char *, const char *)
    {
    }
};
struct UI {
    float *zone = nullptr;
    void openVerticalBox(const char *)
    {
    }
    void closeBox()
    {
    }
    void addHorizontalSlider(const char *, float *slider, float, float, float, float)
    {
        zone = slider;
    }
};

#include "program.h"

constexpr int frames = 64, rate = 48000, warm_periods = 32, periods = 200;

static volatile float heard;

static double microseconds_per_period(int count, float lowest, float highest)
{
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040); // no subnormals
#endif
    std::unique_ptr<mydsp[]> instances(new mydsp[count]);
    for (int n = 0; n < count; n++) {
        UI controls;
        instances[n].instanceInit(rate);
        instances[n].buildUserInterface(&controls);
        *controls.zone = lowest + (highest - lowest) * static_cast<float>(n) / static_cast<float>(count);
    }
    auto start = std::chrono::steady_clock::now();
    for (int period = -warm_periods; period < periods; period++) {
        float samples[frames], sum[frames] = {}, *out = samples;
        if (period == 0)
            start = std::chrono::steady_clock::now();
        for (int n = 0; n < count; n++) {
            instances[n].mydsp::compute(frames, nullptr, &out);
            for (int i = 0; i < frames; i++)
                sum[i] += samples[i];
        }
        heard = sum[period & (frames - 1)];
    }
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() /
           periods;
}

int main(int count, char **arguments)
{
    if (count != 5)
        return EXIT_FAILURE;
    const int instances = std::atoi(arguments[1]), thread_count = std::atoi(arguments[2]);
    std::vector<double> times(thread_count);
    std::vector<std::thread> threads;
    mydsp::classInit(rate);
    for (double &time : times)
        threads.emplace_back([&] {
            time = microseconds_per_period(instances / thread_count, std::strtof(arguments[3], nullptr),
                                           std::strtof(arguments[4], nullptr));
        });
    for (std::thread &thread : threads)
        thread.join();
    std::sort(times.begin(), times.end());
    std::printf("%.1f\n", times[times.size() / 2]);
}

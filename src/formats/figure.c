#include "formats/figure.h"

#include "base/message.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

// In pixels. The margins lie around the area of the plot.
enum { WIDTH = 640, HEIGHT = 440, LEFT = 90, TOP = 40, BOTTOM = 56, RIGHT = 40, BAR_ROOM = 90, LETTER = 7 };
enum { LEGEND_ROOM = 130, LEGEND_LINE = 18 };
// A larger picture is shrunk, since some readers refuse an attribute of over 10 MB.
enum { MOST_PIXELS = 2048, BAR_STOPS = 16 };

typedef struct drawing {
    FILE *text;
    wj_figure figure;
    double width, height; // of the area
    char suffix[24];      // of its ids, which must differ from those of the figures above it
    unsigned char colors[WJ_PICTURE_LEVELS][3];
} drawing;

// What XML cannot hold becomes the replacement character.
static void add_words(FILE *text, const char *words)
{
    for (const utf8proc_uint8_t *at = (const utf8proc_uint8_t *)words; *at;) {
        utf8proc_int32_t letter = 0;
        const utf8proc_ssize_t bytes = utf8proc_iterate(at, -1, &letter);
        if (bytes < 1 || (letter < ' ' && !strchr("\t\n\r", letter)) || letter == 0xfffe || letter == 0xffff)
            fputs("\uFFFD", text);
        else if (letter == '<' || letter == '>' || letter == '&')
            fputs(letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : "&amp;", text);
        else
            fwrite(at, 1, (size_t)bytes, text);
        at += bytes < 1 ? 1 : bytes;
    }
}

static void add_base64(FILE *text, const unsigned char *bytes, size_t count)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < count; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < count ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc_unlocked(at + i <= count ? digits[group >> (18 - 6 * i) & 63] : '=', text);
    }
}

static double share(const wj_figure_axis *axis, double value)
{
    if (axis->is_logarithmic)
        return log(value / axis->low) / log(axis->high / axis->low);
    return (value - axis->low) / (axis->high - axis->low);
}

static double across(const drawing *self, double x)
{
    return self->width * share(&self->figure.x, x);
}

static double down(const drawing *self, double y)
{
    return self->height * (1 - share(&self->figure.y, y));
}

static void include(wj_figure_axis *axis, double value)
{
    axis->low = fmin(axis->low, value);
    axis->high = fmax(axis->high, value);
}

// Adds a share of its length at each end. An axis with no length gets some.
static void widen(wj_figure_axis *axis, double by)
{
    if (!(axis->high >= axis->low && isfinite(axis->high - axis->low)))
        axis->low = axis->high = 0;
    const double length = axis->high - axis->low, size = fmax(fabs(axis->low), fabs(axis->high));
    const double more = length > 1e-11 * size ? by * length : size > 0 ? size / 10 : 1;
    axis->low -= more;
    axis->high += more;
}

static void fit_to_curves(wj_figure *figure)
{
    figure->x.low = figure->y.low = figure->bar.low = INFINITY;
    figure->x.high = figure->y.high = figure->bar.high = -INFINITY;
    for (const wj_figure_curve *curve = figure->curves; curve < figure->curves + figure->curve_count; curve++)
        for (const wj_figure_point *point = curve->points; point < curve->points + curve->count; point++) {
            include(&figure->x, point->x);
            include(&figure->y, point->y);
            include(&figure->bar, point->level);
        }
}

// To scale, curves get more room along one axis, and a picture a smaller area, unless that leaves only a
// strip.
static void lay_out(drawing *self)
{
    wj_figure *figure = &self->figure;
    const wj_figure_axis given_x = figure->x;
    if (figure->picture)
        wj_picture_span(figure->picture, figure->style, &figure->bar.low, &figure->bar.high);
    else
        fit_to_curves(figure);
    widen(&figure->x, figure->picture ? 0 : 0.04);
    widen(&figure->y, figure->picture ? 0 : 0.04);
    widen(&figure->bar, 0);
    if (given_x.is_logarithmic)
        figure->x = given_x;
    self->width = WIDTH;
    self->height = HEIGHT;
    const double excess =
        (figure->x.high - figure->x.low) / (figure->y.high - figure->y.low) * HEIGHT / WIDTH;
    if (figure->is_to_scale && !figure->picture) {
        widen(excess > 1 ? &figure->y : &figure->x, (fmax(excess, 1 / excess) - 1) / 2);
    } else if (figure->is_to_scale && excess > 0.25 && excess < 4) {
        self->width *= fmin(excess, 1);
        self->height /= fmax(excess, 1);
    }
}

// Round numbers along an axis.
typedef struct ticks {
    double first, step; // the first is counted in steps
    int count;
    int exponent; // of ten, which all their labels share; 0 for plain numbers
} ticks;

static ticks find_ticks(const wj_figure_axis *axis, double most)
{
    const double rough = (axis->high - axis->low) / fmax(most, 2), power = pow(10, floor(log10(rough)));
    const double step = power * (rough <= power ? 1 : rough <= 2 * power ? 2 : rough <= 5 * power ? 5 : 10);
    const double first = ceil(axis->low / step - 1e-9), size = fmax(fabs(axis->low), fabs(axis->high));
    const bool is_plain = size >= 1e-3 && size < 1e5;
    return (ticks){first, step, (int)(floor(axis->high / step + 1e-9) - first) + 1,
                   is_plain ? 0 : 3 * (int)floor(log10(size) / 3)};
}

static double tick_at(ticks all, int i)
{
    return (all.first + i) * all.step + 0.0; // never -0
}

// All of an axis are written alike: 0.5 and 1.0, or 0.5e6 and 1.0e6.
static wj_phrase label_of(ticks all, int i)
{
    const double unit = pow(10, all.exponent), value = tick_at(all, i) / unit;
    const int decimals = (int)fmax(ceil(-log10(all.step / unit) - 1e-9), 0);
    wj_phrase label = {"0"};
    if (all.exponent == 0)
        snprintf(label.text, sizeof label.text, "%.*f", decimals, value);
    else if (value != 0)
        snprintf(label.text, sizeof label.text, "%.*fe%d", decimals, value, all.exponent);
    return label;
}

static void add_name(FILE *text, const wj_figure_axis *axis, double x, double y, bool is_upright)
{
    fprintf(text, "<text transform=\"translate(%.1f %.1f)%s\" text-anchor=\"middle\" font-size=\"14\">", x, y,
            is_upright ? " rotate(-90)" : "");
    add_words(text, axis->name);
    fputs(*axis->unit ? " (" : "", text);
    add_words(text, axis->unit);
    fputs(*axis->unit ? ")</text>\n" : "</text>\n", text);
}

static void add_x_tick(const drawing *self, double value, wj_phrase label)
{
    const double x = across(self, value);
    fprintf(self->text, "<path d=\"M%.2f %.2fv5\" stroke=\"#000\"/><text x=\"%.2f\" y=\"%.2f\">%s</text>\n",
            x, self->height, x, self->height + 19, label.text);
    if (!self->figure.picture)
        fprintf(self->text, "<path d=\"M%.2f 0V%.2f\" stroke=\"#e4e4e4\"/>\n", x, self->height);
}

static void add_even_ticks(const drawing *self, const wj_figure_axis *axis)
{
    ticks all = find_ticks(axis, self->width / 55);
    const double letters =
        fmax((double)strlen(label_of(all, 0).text), (double)strlen(label_of(all, all.count - 1).text));
    all = find_ticks(axis, self->width / fmax(55, LETTER * (letters + 3)));
    for (int i = 0; i < all.count; i++)
        add_x_tick(self, tick_at(all, i), label_of(all, i));
}

static void add_decade_ticks(const drawing *self, const wj_figure_axis *axis)
{
    static const double steps[] = {1, 2, 5};
    for (int decade = (int)floor(log10(axis->low)); pow(10, decade) <= axis->high; decade++)
        for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
            if (steps[i] * pow(10, decade) >= axis->low && steps[i] * pow(10, decade) <= axis->high)
                add_x_tick(self, steps[i] * pow(10, decade), wj_say_number(steps[i] * pow(10, decade)));
}

static void add_x_axis(const drawing *self)
{
    const wj_figure_axis *axis = &self->figure.x;
    fprintf(self->text, "<g id=\"x%s\" text-anchor=\"middle\">\n", self->suffix);
    (axis->is_logarithmic ? add_decade_ticks : add_even_ticks)(self, axis);
    add_name(self->text, axis, self->width / 2, self->height + 42, false);
    fputs("</g>\n", self->text);
}

// The y axis, with its numbers on the left of `x`, or the bar's, with them on the right.
static void add_upright_axis(const drawing *self, const wj_figure_axis *axis, double x)
{
    const bool is_bar = axis == &self->figure.bar;
    const int side = is_bar ? 1 : -1;
    const ticks all = find_ticks(axis, self->height / 36);
    int letters = 0;
    fprintf(self->text, "<g id=\"%s%s\" text-anchor=\"%s\">\n", is_bar ? "bar" : "y", self->suffix,
            is_bar ? "start" : "end");
    for (int i = 0; i < all.count; i++) {
        const double y = self->height * (1 - share(axis, tick_at(all, i)));
        fprintf(self->text,
                "<path d=\"M%.2f %.2fh%d\" stroke=\"#000\"/><text x=\"%.2f\" y=\"%.2f\" dy=\"4\">", x, y,
                5 * side, x + 8 * side, y);
        const int written = fprintf(self->text, "%s", label_of(all, i).text);
        letters = written > letters ? written : letters;
        fputs("</text>\n", self->text);
        if (!is_bar && !self->figure.picture)
            fprintf(self->text, "<path d=\"M0 %.2fH%.2f\" stroke=\"#e4e4e4\"/>\n", y, self->width);
    }
    add_name(self->text, axis, x + side * fmin(22 + LETTER * letters, LEFT - 10) + 5, self->height / 2, true);
    fputs("</g>\n", self->text);
}

static unsigned color_at(const drawing *self, double part)
{
    const unsigned char *rgb = self->colors[lround(part * (WJ_PICTURE_LEVELS - 1))];
    return (unsigned)rgb[0] << 16 | (unsigned)rgb[1] << 8 | rgb[2];
}

static void add_bar(const drawing *self)
{
    fputs("<linearGradient id=\"levels\" x1=\"0\" y1=\"1\" x2=\"0\" y2=\"0\">", self->text);
    for (int i = 0; i <= BAR_STOPS; i++)
        fprintf(self->text, "<stop offset=\"%g\" stop-color=\"#%06x\"/>", (double)i / BAR_STOPS,
                color_at(self, (double)i / BAR_STOPS));
    fprintf(self->text,
            "</linearGradient>\n"
            "<rect x=\"%.2f\" width=\"16\" height=\"%.2f\" fill=\"url(#levels)\" stroke=\"#000\"/>\n",
            self->width + 16, self->height);
    add_upright_axis(self, &self->figure.bar, self->width + 32);
}

static wj_status add_picture(const drawing *self, wj_error *error)
{
    const wj_picture *picture = self->figure.picture;
    unsigned char *png = NULL;
    size_t bytes = 0;
    WJ_TRY(wj_picture_encode(picture, self->figure.style, MOST_PIXELS, &png, &bytes, error));
    // Sharp cells would lose a point target wherever they are smaller than a pixel.
    const bool is_coarse = (double)picture->columns <= self->width && (double)picture->rows <= self->height;
    fprintf(self->text,
            "<image width=\"%.2f\" height=\"%.2f\" preserveAspectRatio=\"none\"%s "
            "xlink:href=\"data:image/png;base64,",
            self->width, self->height,
            is_coarse ? " image-rendering=\"optimizeSpeed\" style=\"image-rendering:pixelated\"" : "");
    add_base64(self->text, png, bytes);
    fputs("\"/>\n", self->text);
    free(png);
    return WJ_OK;
}

// What tells one curve from another.
typedef struct pen {
    unsigned color;
    const char *dashes, *sample; // for the line, and for the legend
} pen;

static pen choose_pen(size_t number)
{
    // Okabe and Ito's, which the colour-blind can tell apart.
    static const unsigned colors[] = {0x0072b2, 0xd55e00, 0x009e73, 0xcc79a7, 0xe69f00, 0x56b4e9, 0x000000};
    static const char *const styles[][2] = {{"none", ""}, {"7 3", " - -"}, {"1.5 3", " ..."}};
    const size_t color_count = sizeof colors / sizeof *colors;
    const char *const *style = styles[number / color_count % (sizeof styles / sizeof *styles)];
    return (pen){colors[number % color_count], style[0], style[1]};
}

static void add_dots(const drawing *self, const wj_figure_curve *curve, unsigned color)
{
    fputs("<g stroke=\"#000\" stroke-width=\"0.3\">\n", self->text);
    for (const wj_figure_point *point = curve->points; point < curve->points + curve->count; point++)
        fprintf(self->text, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.5\" fill=\"#%06x\"/>\n",
                across(self, point->x), down(self, point->y),
                self->figure.bar.name ? color_at(self, share(&self->figure.bar, point->level)) : color);
    fputs("</g>\n", self->text);
}

// Of the points that follow each other within a quarter of a pixel across, only the lowest and the highest
// are drawn. So a long curve makes a small file, and keeps its peaks.
static void add_line(const drawing *self, const wj_figure_curve *curve, pen with)
{
    const wj_figure_point *point = curve->points, *end = point + curve->count;
    fprintf(self->text,
            "<polyline fill=\"none\" stroke=\"#%06x\" stroke-dasharray=\"%s\" stroke-width=\"1.5\" "
            "stroke-linejoin=\"round\" points=\"",
            with.color, with.dashes);
    while (point < end) {
        const wj_figure_point *lowest = point, *highest = point;
        for (const double x = across(self, point->x); point < end && fabs(across(self, point->x) - x) < 0.25;
             point++) {
            lowest = point->y < lowest->y ? point : lowest;
            highest = point->y > highest->y ? point : highest;
        }
        const wj_figure_point *both[] = {lowest < highest ? lowest : highest,
                                         lowest < highest ? highest : lowest};
        for (int i = lowest == highest; i < 2; i++)
            fprintf(self->text, "%.2f,%.2f ", across(self, both[i]->x), down(self, both[i]->y));
    }
    fputs("\"/>\n", self->text);
}

static void add_to_legend(const drawing *self, const char *words, size_t line, pen with)
{
    fprintf(self->text, "<text x=\"%.1f\" y=\"%zu\" fill=\"#%06x\">", self->width + 14,
            (line + 1) * LEGEND_LINE, with.color);
    add_words(self->text, words);
    fprintf(self->text, "%s</text>\n", with.sample);
}

static void add_curve(const drawing *self, const wj_figure_curve *curve, size_t number)
{
    const pen with = choose_pen(number);
    if (curve->is_dots)
        add_dots(self, curve, with.color);
    else
        add_line(self, curve, with);
    const size_t last_line = HEIGHT / LEGEND_LINE;
    if (self->figure.legend && number < last_line)
        add_to_legend(self, number + 1 < last_line ? curve->label : "...", number + 1, with);
    if (!*curve->label || curve->count == 0 || self->figure.legend)
        return;
    const double x = across(self, curve->points[curve->count - 1].x),
                 y = down(self, curve->points[curve->count - 1].y);
    fprintf(self->text,
            "<g fill=\"#%06x\"><circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\"/><text x=\"%.1f\" y=\"%.1f\">",
            with.color, x, y, x + 5, y - 4);
    add_words(self->text, curve->label);
    fputs("</text></g>\n", self->text);
}

static wj_status draw(const drawing *self, double top, wj_error *error)
{
    const wj_figure *figure = &self->figure;
    fprintf(self->text, "<g transform=\"translate(%d %g)\">\n", LEFT, top + TOP);
    if (figure->legend)
        add_to_legend(self, figure->legend, 0, (pen){.sample = ""});
    if (figure->title) {
        fprintf(self->text,
                "<text id=\"title\" x=\"%.1f\" y=\"-14\" text-anchor=\"middle\" font-size=\"16\">",
                self->width / 2);
        add_words(self->text, figure->title);
        fputs("</text>\n", self->text);
    }
    add_x_axis(self);
    add_upright_axis(self, &figure->y, 0);
    if (figure->bar.name)
        add_bar(self);
    if (figure->picture)
        WJ_TRY(add_picture(self, error));
    for (size_t i = 0; i < figure->curve_count; i++)
        add_curve(self, &figure->curves[i], i);
    fprintf(self->text, "<rect width=\"%.2f\" height=\"%.2f\" fill=\"none\" stroke=\"#000\"/>\n</g>\n",
            self->width, self->height);
    return WJ_OK;
}

static drawing begin_drawing(FILE *text, const wj_figure *figure, size_t place)
{
    drawing self = {text, *figure};
    if (place > 0)
        snprintf(self.suffix, sizeof self.suffix, "%zu", place + 1);
    wj_picture_colors(figure->style, self.colors);
    lay_out(&self);
    return self;
}

static wj_status draw_stack(FILE *text, const drawing *drawings, size_t count, wj_error *error)
{
    double width = 0, height = 0, top = 0;
    for (const drawing *each = drawings; each < drawings + count; each++) {
        const int beside = each->figure.bar.name ? BAR_ROOM : each->figure.legend ? LEGEND_ROOM : 0;
        width = fmax(width, ceil(LEFT + each->width + RIGHT + beside));
        height += ceil(TOP + each->height + BOTTOM);
    }
    fprintf(
        text,
        "<svg xmlns=\"http://www.w3.org/2000/svg\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" width=\"%g\" "
        "height=\"%g\" viewBox=\"0 0 %g %g\" font-family=\"sans-serif\" font-size=\"12\">\n"
        "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n",
        width, height, width, height);
    for (const drawing *each = drawings; each < drawings + count; each++) {
        WJ_TRY(draw(each, top, error));
        top += ceil(TOP + each->height + BOTTOM);
    }
    fputs("</svg>\n", text);
    return ferror(text) ? wj_out_of_memory(error) : WJ_OK;
}

wj_status wj_figure_write(wj_output *output, const wj_figure *figure, wj_error *error)
{
    return wj_figure_write_stack(output, figure, 1, error);
}

wj_status wj_figure_write_stack(wj_output *output, const wj_figure *figures, size_t count, wj_error *error)
{
    char *text = NULL;
    size_t bytes = 0;
    drawing *drawings = calloc(count, sizeof *drawings);
    FILE *stream = drawings ? open_memstream(&text, &bytes) : NULL;
    for (size_t i = 0; stream && i < count; i++)
        drawings[i] = begin_drawing(stream, &figures[i], i);
    wj_status status = stream ? draw_stack(stream, drawings, count, error) : wj_out_of_memory(error);
    free(drawings);
    if (stream && fclose(stream) != 0)
        status = wj_out_of_memory(error);
    if (status == WJ_OK)
        status = wj_output_append(output, text, bytes, error);
    free(text);
    return status;
}

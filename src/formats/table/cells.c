#include "formats/table/cells.h"

#include "formats/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define BLANKS " \t"

enum { NUMBER_BYTES = 400 }; // printf's %f of the largest double fits

bool wj_cells_make(wj_cells *cells, size_t bytes, size_t breaks)
{
    // There is one more cell than there are breaks, and a header may get another for an index.
    *cells = (wj_cells){malloc(bytes + 1), calloc(breaks + 2, sizeof(char *))};
    return cells->text && cells->at;
}

void wj_cells_free(wj_cells *cells)
{
    free(cells->text);
    free(cells->at);
}

// A stray quote, or one that means inches, must not swallow what follows it. So the text may hold nothing
// like a cell with a number, and no colon of a command.
static bool is_wrapped_text(const char *start, const char *end)
{
    bool has_letter = false;
    for (const char *at = start; at < end; at++) {
        if (*at == ':' || (strchr("\n\t,;|", *at) && isdigit((unsigned char)at[1 + strspn(at + 1, " +-.")])))
            return false;
        has_letter |= isalpha((unsigned char)*at) || *at & 0x80;
    }
    return has_letter && !strchr("\n\t,;", *start);
}

void wj_join_quoted_lines(char *text)
{
    for (char *open = text; (open = strchr(open, '"')); open++) {
        if (open > text && !strchr("\n\t,;", open[-1]))
            continue;
        char *close = strchr(open + 1, '"');
        while (close && close[1] == '"') // a doubled quote stands for one
            close = strchr(close + 2, '"');
        if (!close)
            return;
        if (!strchr("\n\t,;", close[1]) || !is_wrapped_text(open + 1, close)) {
            open = close - 1;
            continue;
        }
        for (; open < close; open++)
            *open = (char)(*open == '\n' ? WJ_INNER_BREAK : *open);
    }
}

size_t wj_count_joined_lines(const char *line)
{
    size_t count = 1;
    for (; (line = strchr(line, WJ_INNER_BREAK)); line++)
        count++;
    return count;
}

bool wj_is_spreadsheet_error(const char *text)
{
    const size_t length = strspn(text, "#ABCDEFGHIJKLMNOPQRSTUVWXYZ0/!?");
    if (text[0] != '#' || length < 4 || (text[length] && !strchr(",;|\"" BLANKS, text[length])))
        return false;
    return strchr("!?", text[length - 1]) || strncmp(text, "#N/A", 4) == 0 ||
           (strspn(text, "#") == length && text[length] && strchr(",;|", text[length]));
}

// Markdown's stars around a number, or around the label before one: **0.5**, or **left**,60,0
static bool is_row_with_emphasis(const char *line)
{
    const size_t stars = strspn(line, "*"), length = strcspn(line + stars, "*");
    const char *text = line + stars, *end = text + length;
    if (strspn(end, "*") != stars || strchr(BLANKS, *text) || strchr(BLANKS, end[-1]))
        return false;
    double number = 0;
    const char *next = end + stars + strspn(end + stars, BLANKS ",;|\"");
    const char *rest = wj_parse_number_prefix(next, &number);
    return (strspn(text, DIGITS "+-.,eE") == length && strcspn(text, DIGITS) < length) ||
           (rest && (!isalpha((unsigned char)*rest) || strcspn(end, "\t,;|") == stars));
}

bool wj_is_comment(const char *line)
{
    line += strspn(line, BLANKS);
    line += *line == '"';
    if (line[0] == ';') { // or else a row whose first cell is empty
        double number = 0;
        for (const char *cell = line; cell; cell = strchr(cell + 1, ';')) {
            const char *rest = wj_parse_number_prefix(cell + 1, &number);
            if (rest && (!*rest || strchr(",;", *rest)))
                return false;
        }
        return true;
    }
    if (line[0] == '*')
        return !is_row_with_emphasis(line);
    return (line[0] == '#' && !wj_is_spreadsheet_error(line)) || line[0] == '%' ||
           strncmp(line, "//", 2) == 0 || strncmp(line, "```", 3) == 0 || strncmp(line, "sep=", 4) == 0;
}

// `at` is not the start of its line.
static bool starts_remark(const char *at)
{
    return strncmp(at, "//", 2) == 0 ||
           (*at == '#' && strchr(BLANKS ",;\"", at[-1]) && !wj_is_spreadsheet_error(at));
}

static size_t length_without_remark(const char *line)
{
    const size_t length = strspn(line, DIGITS BLANKS "+-.eE,;\"−");
    const bool has_remark = strcspn(line, DIGITS) < length && starts_remark(line + length);
    return has_remark ? length : length + strlen(line + length);
}

void wj_blank_remarks_behind_messages(char *text)
{
    for (char *rest = text, *line = NULL; (line = strsep(&rest, "\n"));) {
        char *at = wj_is_comment(line) ? NULL : strchr(line, '/');
        while (at && (at = strpbrk(at + 1, "#/")) && !(strchr(BLANKS ",;\"", at[-1]) && starts_remark(at))) {
        }
        if (at)
            memset(at, ' ', strcspn(at, (const char[]){WJ_INNER_BREAK, '\0'}));
        if (rest)
            rest[-1] = '\n';
    }
}

// "h = [0.5," has the first value of a program's array, unlike the title "size = [512 512]".
static char *without_assignment(char *line)
{
    char *bracket = strchr(line, '=');
    if (!bracket)
        return line;
    bracket += 1 + strspn(bracket + 1, BLANKS);
    const bool is_open = (*bracket == '[' || *bracket == '{') && !strpbrk(bracket, "]}");
    return is_open && strpbrk(bracket, DIGITS) ? bracket : line;
}

static char *unwrap(char *line, char separator)
{
    line = without_assignment(line);
    char *first = line + strspn(line, BLANKS);
    if (*first == '[' || *first == '{' || (*first == '|' && separator == '|'))
        line = first + (*first == '|' ? 1 : strspn(first, "[{ "));
    size_t length = strlen(line);
    while (length > 0 && strchr(BLANKS ",;", line[length - 1]))
        length--;
    const bool opens_again = strpbrk(line, "[{"); // as in "x [mm]"
    while (length > 0 && !opens_again && strchr("]}", line[length - 1]))
        line[--length] = '\0';
    return line;
}

// Between blanks, a unit stays with its number or its name: "60 mm", "x (mm)".
static bool is_before_unit(const char *blanks)
{
    const char *next = blanks + strspn(blanks, BLANKS);
    if (!isdigit((unsigned char)blanks[-1]))
        return (*next == '(' || *next == '[') && !strchr(")]", blanks[-1]);
    char word[WJ_WORD_BYTES] = "";
    const size_t length = strcspn(next, BLANKS);
    return length < sizeof word && !isdigit((unsigned char)*next) && wj_unit_find(memcpy(word, next, length));
}

static bool is_cell_end(const char *at, char separator)
{
    if (separator == ' ')
        return strchr(BLANKS, *at) && (!*at || (!strchr(BLANKS, at[-1]) && !is_before_unit(at)));
    if (separator == WJ_WIDE_GAPS)
        return !*at || *at == '\t' || (*at == ' ' && at[1] == ' ');
    return !*at || *at == separator;
}

// Ends the cell at `*rest`, and moves that on to the next one, or to NULL.
static char *cut_cell(char **rest, char separator)
{
    char *start = *rest + strspn(*rest, separator == '\t' ? " " : BLANKS);
    char *from = start, *to = start;
    if (*from == '"') {
        for (from++; *from && (*from != '"' || *++from == '"'); from++) // a doubled quote stands for one
            *to++ = (char)(*from == WJ_INNER_BREAK ? ' ' : *from);
    }
    char *end = from;
    while (!is_cell_end(end, separator))
        end++;
    *rest = *end ? end + 1 : NULL;
    memmove(to, from, (size_t)(end - from));
    to[end - from] = '\0';
    return wj_trim(start, BLANKS, BLANKS ",;");
}

void wj_cells_split(wj_cells *cells, const char *line, char separator)
{
    *(char *)mempcpy(cells->text, line, length_without_remark(line)) = '\0';
    char *rest = unwrap(cells->text, separator);
    cells->count = 0;
    for (size_t column = 0; rest; column++) {
        cells->at[column] = cut_cell(&rest, separator);
        if (*cells->at[column])
            cells->count = column + 1;
    }
}

// Takes the marks out of 1,234.5, 1.234,5, 1 234,5 and 1'234.5, where the decimal mark shows what they are,
// and out of a whole number that has the `known` mark. Returns the mark, or 0.
static char drop_thousands_marks(char *digits, char known)
{
    char *const first = digits + strspn(digits, DIGITS), *end = first;
    if (first == digits || first - digits > 3 || *digits == '0' || !*first || !strchr(",.' ", *first))
        return 0;
    while (*end == *first && strspn(end + 1, DIGITS) == 3)
        end += 4;
    const bool has_decimals = (*end == ',' || (*end == '.' && *first != ' ')) && *end != *first;
    if (end == first || (!has_decimals && *first != known))
        return 0;
    const char mark = *first;
    char *kept = first;
    for (const char *at = first; at < end; at++)
        if (*at != mark)
            *kept++ = *at;
    memmove(kept, end, strlen(end) + 1);
    return mark;
}

bool wj_cell_read(const char *cell, wj_figure *figure)
{
    return wj_cell_read_grouped(cell, 0, figure);
}

bool wj_cell_read_grouped(const char *cell, char thousands_mark, wj_figure *figure)
{
    char text[NUMBER_BYTES];
    *figure = (wj_figure){0};
    if (!memccpy(text, cell, '\0', sizeof text))
        return false;
    wj_fold_to_ascii(text);
    char *digits = text + (*text == '+' || *text == '-');
    figure->thousands_mark = drop_thousands_marks(digits, thousands_mark);
    char *mark = digits + strspn(digits, DIGITS);
    if (*mark == '.' || *mark == ',') {
        figure->mark = *mark;
        figure->is_doubtful = *mark == ',' && *digits != '0' && mark > digits && mark - digits <= 3 &&
                              strspn(mark + 1, DIGITS) == 3 && tolower((unsigned char)mark[4]) != 'e';
        *mark = '.';
    }
    const char *rest = wj_parse_number_prefix(text, &figure->value);
    figure->unit = rest ? wj_unit_find(rest) : NULL;
    return rest && (!*rest || figure->unit);
}

bool wj_cell_read_clock(const char *cell, double *seconds)
{
    const char *colon = cell + strspn(cell, DIGITS);
    double minutes = strtod(cell, NULL);
    if (colon == cell || *colon != ':')
        return false;
    if (strspn(colon + 1, DIGITS) == 2 && colon[1] < '6' && colon[3] == ':') {
        minutes = 60 * minutes + strtod(colon + 1, NULL);
        colon += 3;
    }
    wj_figure rest;
    if (strspn(colon + 1, DIGITS) != 2 || !wj_cell_read(colon + 1, &rest) || rest.unit || rest.value >= 60)
        return false;
    *seconds = 60 * minutes + rest.value;
    return true;
}

wj_cell_kind wj_cell_classify(const char *cell)
{
    wj_figure figure;
    if (!*cell)
        return WJ_CELL_EMPTY;
    if (wj_cell_read(cell, &figure))
        return WJ_CELL_NUMBER;
    if (wj_is_spreadsheet_error(cell) ||
        wj_is_among(cell + strspn(cell, "+-"),
                    "nan inf infinity ∞ na n/a n.a. <na> null none missing error ?"))
        return WJ_CELL_BROKEN;

    size_t letters = 0; // in the longest run
    for (size_t i = 0, run = 0; cell[i]; i++) {
        const unsigned char c = cell[i];
        run = isalpha(c) || (c >= 0xc3 && c != 0xe2) ? run + 1
              : c >= 0x80                            ? run
                                                     : 0; // e2 leads UTF-8's dashes
        letters = run > letters ? run : letters;
    }
    const char *extension = strrchr(cell, '.');
    const bool is_file_or_time = strchr(cell, ':') || (extension && isalpha((unsigned char)extension[1]));
    const bool is_short_name = isalpha((unsigned char)*cell) && !strpbrk(cell, ".,"); // h1, M 2
    if (!strpbrk(cell, DIGITS) || is_file_or_time || is_short_name)
        return WJ_CELL_WORDS;
    return letters < 2 || wj_parse_number_prefix(cell, &figure.value) ? WJ_CELL_BROKEN : WJ_CELL_WORDS;
}

size_t wj_cells_count(const wj_cells *cells, wj_cell_kind kind)
{
    size_t count = 0;
    for (size_t column = 0; column < cells->count; column++)
        count += wj_cell_classify(cells->at[column]) == kind;
    return count;
}

/* strftime as GNU has it. musl formats the single fields; this adds the flags
 * ^ and #, widths on every field, %k, %l and %P, and copies what it does not
 * know. */
#define _GNU_SOURCE
#include "locale_impl.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

/* From musl's strftime.c. */
hidden const char *__strftime_fmt_1(char (*)[100], size_t *, int,
                                    const struct tm *, locale_t, int);

struct Field {
  int padding; /* '-', '_', '0', or 0 for the field's default. */
  int upper, otherCase;
  size_t width;
  int letter;
};

/* Reads what follows a percent sign, up to the conversion's letter. */
static const char *parse(const char *format, struct Field *field) {
  for (; *format && strchr("-_0^#", *format); ++format) {
    if (*format == '^')
      field->upper = 1;
    else if (*format == '#')
      field->otherCase = 1;
    else
      field->padding = (unsigned char)*format;
  }
  for (; isdigit(*format); ++format)
    if (field->width < INT_MAX / 10)
      field->width = field->width * 10 + (*format - '0');
  if (*format == 'E' || *format == 'O')
    ++format;
  field->letter = (unsigned char)*format;
  return format;
}

/* A field's text before any width is applied, or null for an unknown field. */
static const char *render(char (*buffer)[100], size_t *length,
                          struct Field *field, const struct tm *time,
                          locale_t locale) {
  int letter = field->letter;
  if (!field->padding && strchr("ekl", letter))
    field->padding = '_';
  if (letter == 'Y' || letter == 'Z') {
    const char *zone = time->tm_zone;
    if (letter == 'Y')
      snprintf(*buffer, sizeof *buffer, "%lld", time->tm_year + 1900LL);
    else if (!zone && time->tm_isdst >= 0)
      zone = (tzset(), tzname[time->tm_isdst != 0]);
    const char *text = letter == 'Y' ? *buffer : zone ? zone : "";
    *length = strlen(text);
    return text;
  }
  letter = letter == 'k' ? 'H' : letter == 'l' ? 'I' : letter;
  return __strftime_fmt_1(buffer, length, letter == 'P' ? 'p' : letter, time,
                          locale, field->padding);
}

static int recase(const struct Field *field, int c) {
  if (field->letter == 'P' || (field->otherCase && strchr("pZ", field->letter)))
    return tolower(c);
  if (field->upper || (field->otherCase && strchr("aAbBh", field->letter)))
    return toupper(c);
  return c;
}

static size_t formatTime(char *restrict out, size_t size,
                         const char *restrict format,
                         const struct tm *restrict time, locale_t locale) {
  size_t used = 0;
  for (; *format && used < size; ++format) {
    if (*format != '%') {
      out[used++] = *format;
      continue;
    }
    const char *start = format, *text = 0;
    struct Field field = {0};
    char buffer[100];
    size_t length;
    format = parse(format + 1, &field);
    if (field.letter)
      text = render(&buffer, &length, &field, time, locale);
    else
      --format;
    if (!text) {
      text = start;
      length = format + 1 - start;
    }
    int isNumber = field.letter && strchr("CdeGgHIjklMmSUuVWwYy", field.letter);
    char fill =
        field.padding == '0' || (isNumber && !field.padding) ? '0' : ' ';
    for (size_t i = length; i < field.width && used < size; ++i)
      out[used++] = fill;
    for (size_t i = 0; i < length && used < size; ++i)
      out[used++] = (char)recase(&field, (unsigned char)text[i]);
  }
  if (used < size) {
    out[used] = 0;
    return used;
  }
  if (size)
    out[size - 1] = 0;
  return 0;
}
weak_alias(formatTime, strftime_l);

size_t strftime(char *restrict out, size_t size, const char *restrict format,
                const struct tm *restrict time) {
  return formatTime(out, size, format, time, CURRENT_LOCALE);
}

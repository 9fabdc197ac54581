// RUN: %S/Inputs/compare %s %t
// Calendar time: every conversion of strftime with its flags, zones, strptime.
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void show(const char *Format, const struct tm *Time) {
  char Text[200];
  size_t Length = strftime(Text, sizeof Text, Format, Time);
  printf("%s=%.*s|", Format, (int)Length, Text);
}

int main(void) {
  static const char *const Flags[] = {"", "-", "_", "0", "^", "#", "12"};
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
  printf("%s %s %ld %d\n", tzname[0], tzname[1], timezone, daylight);
  for (time_t Now = 86400 + 3723; Now < 1900000000; Now += 331234567) {
    struct tm Local = *localtime(&Now);
    for (const char *Letter = "aAbBcCdDeFgGhHIjklmMpPrRSTuUVwWxXyYZ%Q"; *Letter;
         ++Letter) {
      for (size_t I = 0; I < sizeof Flags / sizeof Flags[0]; ++I) {
        char Format[8];
        snprintf(Format, sizeof Format, "%%%s%c", Flags[I], *Letter);
        show(Format, &Local);
      }
      putchar('\n');
    }
    show("%s %z %Ey %Od%n%t%", &Local);
    show("%c %Z", gmtime(&Now));
    Local.tm_mday += 200;
    Local.tm_isdst = -1;
    printf("%.0f %s", difftime(mktime(&Local), Now), ctime(&Now));
  }
  struct tm Read = {0};
  puts(strptime("2024-02-29  7:05:09 PM -03:30 rest", "%F %l:%M:%S %p %z",
                &Read));
  printf("%d %d %d %ld\n", Read.tm_hour, Read.tm_wday, Read.tm_yday,
         Read.tm_gmtoff);
  printf("%ld\n", (long)timegm(&Read));
  char Small[4];
  printf("%zu\n", strftime(Small, sizeof Small, "%Y", &Read));
  return 0;
}

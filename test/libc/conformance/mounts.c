// RUN: %S/Inputs/compare %s %t
// Mount tables: what is written, and what is read from a seeded jumble.
#define _GNU_SOURCE
#include <fcntl.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>

static void show(const struct mntent *M) {
  printf("[%s] [%s] [%s] [%s] %d %d", M->mnt_fsname, M->mnt_dir, M->mnt_type,
         M->mnt_opts, M->mnt_freq, M->mnt_passno);
  const char *Options[] = {"ro", "atime", "uid"};
  for (int I = 0; I < 3; ++I) {
    const char *Found = hasmntopt(M, Options[I]);
    printf(" %td", Found ? Found - M->mnt_opts : -1);
  }
  puts("");
}

int main(void) {
  FILE *Table = setmntent("table", "w+");
  printf("%d\n", fcntl(fileno(Table), F_GETFD));
  struct mntent Mount = {"a b", "/c\td\n\\", "t", "errors=remount-ro,uid=5", 1,
                         2};
  printf("%d\n", addmntent(Table, &Mount));
  char Line[200];
  FILE *Reader = fopen("table", "r");
  puts(fgets(Line, sizeof Line, Reader));
  fclose(Reader);

  const char *Pieces[] = {" ",     " ",    " a ",   "\t",  "ro",     ",",
                          "uid=5", "\\",   "\\040", "#",   " 1",     " 2 ",
                          "\\134", "\\01", "\\012", "/b ", "noatime"};
  for (int I = 0; I < 1000; ++I) {
    for (long Count = random() % 14; Count; --Count)
      fputs(Pieces[random() % (sizeof Pieces / sizeof *Pieces)], Table);
    fputs("\n", Table);
  }
  fputs("auto /a autofs rw,ignore 0 0\nlast /no newline ro 3 4", Table);
  fseek(Table, 0, SEEK_SET);
  for (struct mntent *M; (M = getmntent(Table));)
    show(M);
  fseek(Table, 0, SEEK_SET);
  while (getmntent_r(Table, &Mount, Line, 20))
    show(&Mount);
  printf("%d %d\n", endmntent(Table), setmntent("absent", "r") == NULL);
}

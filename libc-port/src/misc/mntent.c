/* <mntent.h>, with the escapes that the kernel and glibc use for white space.
 * Neither diet libc's nor musl's has them. */
#define _GNU_SOURCE
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char special[] = " \t\n\\", blanks[] = " \t";
static const char *const escapes[] = {"\\040", "\\011", "\\012", "\\134"};

weak FILE *setmntent(const char *path, const char *mode) {
  char closing[8];
  snprintf(closing, sizeof closing, "%.6se", mode);
  return fopen(path, closing);
}

weak int endmntent(FILE *file) {
  if (file)
    fclose(file);
  return 1;
}

static char *findOption(const struct mntent *mount, const char *name) {
  size_t length = strlen(name);
  for (char *option = mount->mnt_opts;; ++option) {
    if (!strncmp(option, name, length) && strchr(",=", option[length]))
      return option;
    option = strchr(option, ',');
    if (!option)
      return 0;
  }
}

weak_alias(findOption, hasmntopt);

/* Takes one character, or its escape, off `text`. */
static char decode(char **text) {
  for (size_t index = 0; special[index]; ++index)
    if (!strncmp(*text, escapes[index], 4)) {
      *text += 4;
      return special[index];
    }
  *text += !strncmp(*text, "\\\\", 2);
  return *(*text)++;
}

static char *takeField(char **line) {
  char *field = *line, *end = field;
  while (!strchr(blanks, **line))
    *end++ = decode(line);
  *line += strspn(*line, blanks);
  *end = 0;
  return field;
}

/* Returns 0 for a line that is no entry. */
static int parse(char *line, struct mntent *mount) {
  *strchrnul(line, '\n') = 0;
  line += strspn(line, blanks);
  if (!*line || *line == '#')
    return 0;
  mount->mnt_fsname = takeField(&line);
  mount->mnt_dir = takeField(&line);
  mount->mnt_type = takeField(&line);
  mount->mnt_opts = takeField(&line);
  mount->mnt_freq = (int)strtol(line, &line, 10);
  mount->mnt_passno = (int)strtol(line, 0, 10);
  return strcmp(mount->mnt_type, "autofs") != 0 || !findOption(mount, "ignore");
}

weak struct mntent *getmntent(FILE *file) {
  static struct mntent mount;
  static char *line;
  static size_t size;
  while (getline(&line, &size, file) >= 0)
    if (parse(line, &mount))
      return &mount;
  return 0;
}

/* As in glibc, what does not fit in the buffer is dropped. */
weak struct mntent *getmntent_r(FILE *file, struct mntent *mount, char *line,
                                int size) {
  while (size > 1 && fgets(line, size, file)) {
    for (int last = strchr(line, '\n') ? '\n' : 0; last != '\n' && last != EOF;)
      last = getc(file);
    if (parse(line, mount))
      return mount;
  }
  return 0;
}

static void putField(FILE *file, const char *field) {
  for (; *field; ++field) {
    const char *found = strchr(special, *field);
    if (found)
      fputs(escapes[found - special], file);
    else
      putc(*field, file);
  }
  putc(' ', file);
}

weak int addmntent(FILE *file, const struct mntent *mount) {
  if (fseek(file, 0, SEEK_END))
    return 1;
  flockfile(file);
  putField(file, mount->mnt_fsname);
  putField(file, mount->mnt_dir);
  putField(file, mount->mnt_type);
  putField(file, mount->mnt_opts);
  fprintf(file, "%d %d\n", mount->mnt_freq, mount->mnt_passno);
  funlockfile(file);
  return fflush(file) || ferror(file);
}

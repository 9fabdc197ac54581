/* getopt and getopt_long with GNU's behaviour and messages: options may follow
 * operands, which are moved to the end of argv as the scan passes them. */
#define _GNU_SOURCE
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Weak, for programs that bring a getopt of their own. */
weak char *optarg;
weak int optind = 1, opterr = 1, optopt = '?';

static struct {
  int started;
  char order;    /* '+' stops at an operand, '-' returns it, 0 passes it. */
  char *cluster; /* The rest of a word like -abc. */
  int passedBegin, passedEnd; /* The operands passed so far, in argv. */
} scan;

struct Request {
  int argc;
  char **argv;
  const char *shorts;
  const struct option *longs;
  int *longIndex;
  int longOnly;
};

static int verbose(const struct Request *request) {
  return opterr && request->shorts[0] != ':';
}

static int missingArgument(const struct Request *request) {
  return request->shorts[0] == ':' ? ':' : '?';
}

static int isOperand(const char *word) { return word[0] != '-' || !word[1]; }

static const char *findShort(const struct Request *request, int letter) {
  return letter == ':' || letter == ';' ? 0 : strchr(request->shorts, letter);
}

/* Moves the words that were read since the passed operands in front of them. */
static void gatherOperands(char **argv) {
  for (; scan.passedEnd < optind; ++scan.passedBegin, ++scan.passedEnd) {
    char *word = argv[scan.passedEnd];
    if (scan.passedBegin == scan.passedEnd)
      continue;
    for (int i = scan.passedEnd; i > scan.passedBegin; --i)
      argv[i] = argv[i - 1];
    argv[scan.passedBegin] = word;
  }
}

/* Advances optind to the next word of interest; returns 0 if there is none. */
static int findWord(int argc, char **argv) {
  if (scan.passedEnd > optind)
    scan.passedEnd = optind;
  if (scan.passedBegin > optind)
    scan.passedBegin = optind;
  gatherOperands(argv);
  while (!scan.order && optind < argc && isOperand(argv[optind]))
    scan.passedEnd = ++optind;
  if (optind < argc && strcmp(argv[optind], "--") != 0)
    return scan.order != '+' || !isOperand(argv[optind]);
  if (optind < argc) {
    ++optind;
    gatherOperands(argv);
  }
  optind = scan.passedBegin;
  return 0;
}

static int shortOption(const struct Request *request) {
  /* glibc returns a letter beyond ASCII as a negative number. */
  // NOLINTNEXTLINE(bugprone-signed-char-misuse)
  int letter = *scan.cluster++;
  char *rest = scan.cluster;
  const char *rule = findShort(request, letter);
  int takesArgument = rule && rule[1] == ':';
  if (!*rest || takesArgument) {
    ++optind;
    scan.cluster = 0;
  }
  if (!rule) {
    if (verbose(request))
      fprintf(stderr, "%s: invalid option -- '%c'\n", request->argv[0], letter);
    optopt = letter;
    return '?';
  }
  if (takesArgument && *rest) {
    optarg = rest;
  } else if (takesArgument && rule[2] != ':') {
    if (optind >= request->argc) {
      if (verbose(request))
        fprintf(stderr, "%s: option requires an argument -- '%c'\n",
                request->argv[0], letter);
      optopt = letter;
      return missingArgument(request);
    }
    optarg = request->argv[optind++];
  }
  return letter;
}

static int sameMeaning(const struct option *a, const struct option *b) {
  return a->has_arg == b->has_arg && a->flag == b->flag && a->val == b->val;
}

/* The option with this name, or else the first whose name starts so. */
static const struct option *findLong(const struct Request *request,
                                     const char *name, int *ambiguous) {
  size_t length = strcspn(name, "=");
  const struct option *first = 0;
  for (const struct option *next = request->longs; next->name; ++next) {
    if (strncmp(next->name, name, length) != 0)
      continue;
    if (!next->name[length]) {
      *ambiguous = 0;
      return next;
    }
    if (!first)
      first = next;
    else if (request->longOnly || !sameMeaning(first, next))
      *ambiguous = 1;
  }
  return first;
}

static void reportAmbiguous(const struct Request *request, const char *dashes,
                            const char *name, const struct option *first) {
  fprintf(stderr,
          "%s: option '%s%s' is ambiguous; possibilities:", request->argv[0],
          dashes, name);
  for (const struct option *next = first; next->name; ++next)
    if (strncmp(next->name, name, strcspn(name, "=")) == 0 &&
        (next == first || request->longOnly || !sameMeaning(first, next)))
      fprintf(stderr, " '%s%s'", dashes, next->name);
  fputc('\n', stderr);
}

static int longOption(const struct Request *request, const char *dashes) {
  const char *program = request->argv[0];
  char *name = request->argv[optind++] + strlen(dashes);
  char *equals = strchr(name, '=');
  int ambiguous = 0;
  const struct option *found = findLong(request, name, &ambiguous);
  if (!found || ambiguous) {
    if (verbose(request) && found)
      reportAmbiguous(request, dashes, name, found);
    else if (verbose(request))
      fprintf(stderr, "%s: unrecognized option '%s%s'\n", program, dashes,
              name);
    optopt = 0;
    return '?';
  }
  if (equals && found->has_arg == no_argument) {
    if (verbose(request))
      fprintf(stderr, "%s: option '%s%s' doesn't allow an argument\n", program,
              dashes, found->name);
    optopt = found->val;
    return '?';
  }
  if (equals) {
    optarg = equals + 1;
  } else if (found->has_arg == required_argument) {
    if (optind >= request->argc) {
      if (verbose(request))
        fprintf(stderr, "%s: option '%s%s' requires an argument\n", program,
                dashes, found->name);
      optopt = found->val;
      return missingArgument(request);
    }
    optarg = request->argv[optind++];
  }
  if (request->longIndex)
    *request->longIndex = (int)(found - request->longs);
  if (!found->flag)
    return found->val;
  *found->flag = found->val;
  return 0;
}

/* For getopt_long_only: whether a word with one dash is a long option. */
static int readsAsLong(const struct Request *request, const char *name) {
  int ambiguous = 0;
  return !strchr(request->shorts, name[0]) ||
         (name[1] && findLong(request, name, &ambiguous));
}

static int nextOption(struct Request request) {
  if (request.argc < 1)
    return -1;
  char order = 0;
  if (request.shorts[0] == '+' || request.shorts[0] == '-')
    order = *request.shorts++;
  if (!scan.started || optind == 0) {
    optind += optind == 0;
    scan.started = 1;
    scan.order = !order && getenv("POSIXLY_CORRECT") ? '+' : order;
    scan.cluster = 0;
    scan.passedBegin = scan.passedEnd = optind;
  }
  optarg = 0;
  if (!scan.cluster) {
    if (optind > request.argc || !findWord(request.argc, request.argv))
      return -1;
    char *word = request.argv[optind];
    if (isOperand(word)) {
      optarg = request.argv[optind++];
      return 1;
    }
    if (request.longs && word[1] == '-')
      return longOption(&request, "--");
    if (request.longs && request.longOnly && readsAsLong(&request, word + 1))
      return longOption(&request, "-");
    scan.cluster = word + 1;
  }
  return shortOption(&request);
}

weak int getopt(int argc, char *const argv[], const char *shorts) {
  return nextOption((struct Request){argc, (char **)argv, shorts, 0, 0, 0});
}

weak int getopt_long(int argc, char *const *argv, const char *shorts,
                     const struct option *longs, int *index) {
  return nextOption(
      (struct Request){argc, (char **)argv, shorts, longs, index, 0});
}

weak int getopt_long_only(int argc, char *const *argv, const char *shorts,
                          const struct option *longs, int *index) {
  return nextOption(
      (struct Request){argc, (char **)argv, shorts, longs, index, 1});
}

// A program with one hot loop: the local alignment of two random sequences,
// with a table of scores and affine gaps. Usage: kernel SEED LENGTH

#include <stdio.h>
#include <stdlib.h>

enum { Letters = 20, GapOpen = 11, GapExtend = 1 };

static unsigned State;

static unsigned below(unsigned Limit) {
  State = State * 1664525U + 1013904223U;
  return (State >> 16) % Limit;
}

static int max(int A, int B) { return A > B ? A : B; }

/// Advances the alignment by one letter, whose scores are \p Scores.
__attribute__((noinline)) static int alignRow(const int *Scores,
                                              const unsigned char *Text,
                                              int *Best, int *Gap, int Length) {
  int Diagonal = 0, Left = 0, LeftGap = 0, Top = 0;
  for (int I = 0; I < Length; ++I) {
    int Above = Best[I];
    Gap[I] = max(Gap[I] - GapExtend, Above - GapOpen);
    LeftGap = max(LeftGap - GapExtend, Left - GapOpen);
    Left = max(max(0, Diagonal + Scores[Text[I]]), max(Gap[I], LeftGap));
    Best[I] = Left;
    Diagonal = Above;
    Top = max(Top, Left);
  }
  return Top;
}

int main(int Count, char **Words) {
  if (Count != 3)
    return 2;
  State = strtoul(Words[1], NULL, 10);
  int Length = (int)strtol(Words[2], NULL, 10);
  static int Scores[Letters][Letters];
  for (int A = 0; A < Letters; ++A)
    for (int B = 0; B < Letters; ++B)
      Scores[A][B] = A == B ? 4 + (int)below(8) : 1 - (int)below(6);
  unsigned char *Text = malloc(Length);
  int *Best = calloc(Length, sizeof *Best);
  int *Gap = calloc(Length, sizeof *Gap);
  for (int I = 0; I < Length; ++I)
    Text[I] = below(Letters);

  long Sum = 0;
  for (int Row = 0; Row < Length; ++Row)
    Sum += alignRow(Scores[below(Letters)], Text, Best, Gap, Length);
  printf("%ld\n", Sum);
  free(Text);
  free(Best);
  free(Gap);
}

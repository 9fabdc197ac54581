/* Two processes move money between the accounts of one database in WAL mode,
 * and check in between that none is lost. Arguments: DATABASE TRANSFERS */

#include "sqlite3.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static int checkTotal(void *Unused, int Count, char **Values, char **Names) {
  return strtol(Values[0], NULL, 10) != 0;
}

int main(int Argc, char **Argv) {
  pid_t Child = fork();
  int Who = Child == 0, Status = 0;
  sqlite3 *Database;
  if (Argc != 3 || Child < 0 || sqlite3_open(Argv[1], &Database) != SQLITE_OK)
    return 1;
  sqlite3_busy_timeout(Database, 600000);
  for (long I = strtol(Argv[2], NULL, 10); I > 0; --I) {
    char *Text = sqlite3_mprintf(
        "PRAGMA synchronous = OFF; BEGIN IMMEDIATE;"
        "INSERT INTO entries VALUES (%d, %ld), (%d, -%ld); COMMIT;"
        "SELECT sum(amount) FROM entries",
        Who, I, Who + 2, I);
    if (sqlite3_exec(Database, Text, checkTotal, NULL, NULL) != SQLITE_OK) {
      fprintf(stderr, "%s\n", sqlite3_errmsg(Database));
      return 1;
    }
    sqlite3_free(Text);
  }
  return sqlite3_close(Database) != SQLITE_OK ||
         (Child && (waitpid(Child, &Status, 0) != Child || Status != 0));
}

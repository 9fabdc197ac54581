// Users, groups, mounts, password hashes, names and files, against known answers.
// RUN: %flavours %s %t -lcrypt && %on-each %t %t.scratch
#include "Inputs/expect.h"

#include <arpa/inet.h>
#include <crypt.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <mntent.h>
#include <netdb.h>
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

static int same(const char *left, const char *right) {
  return left && strcmp(left, right) == 0;
}

static void testAccounts(void) {
  EXPECT(same(getpwuid(0)->pw_name, "root") && getpwnam("root")->pw_gid == 0);
  EXPECT(same(getgrgid(0)->gr_name, "root") && getgrnam("root")->gr_gid == 0);
  EXPECT(!getpwnam("no such user") && !getgrnam("no such group"));

  for (struct group *each; (each = getgrent());)
    for (char **member = each->gr_mem; *member; ++member)
      EXPECT(**member);
  EXPECT(getgrnam("root"));

  struct passwd user, *foundUser;
  struct group group, *foundGroup;
  char buffer[4096];
  EXPECT(getpwnam_r("root", &user, buffer, sizeof buffer, &foundUser) == 0);
  EXPECT(foundUser == &user && user.pw_uid == 0);
  EXPECT(getpwnam_r("no such", &user, buffer, sizeof buffer, &foundUser) == 0);
  EXPECT(!foundUser);
  EXPECT(getpwuid_r(0, &user, buffer, 2, &foundUser) == ERANGE && !foundUser);
  EXPECT(getgrnam_r("no such", &group, buffer, sizeof buffer, &foundGroup) ==
         0);
  EXPECT(!foundGroup);
}

static void testMounts(const char *path) {
  FILE *table = setmntent(path, "w+");
  fputs("# A comment\n/dev/a /b ext4 rw,noatime 1 2\n", table);
  EXPECT(fseek(table, 0, SEEK_SET) == 0);
  struct mntent *mount = getmntent(table);
  EXPECT(same(mount->mnt_dir, "/b") && mount->mnt_passno == 2);
  EXPECT(hasmntopt(mount, "noatime") && !getmntent(table));
  endmntent(table);
}

// The answers are glibc's.
static void testHashes(void) {
  EXPECT(same(crypt("upward", "ab"), "abtwip0joHGMc"));
  EXPECT(same(crypt("upward", "$1$salt$"), "$1$salt$kkF4/n1T3IXg6lispjcGw."));
  EXPECT(same(crypt("upward", "$5$salt$"),
              "$5$salt$og8krSJn4s.qh7isQjoKgh.ZTkmJUaUMO099j8uyal9"));
  EXPECT(same(crypt("upward", "$6$salt$"),
              "$6$salt$Qiax4FslTrVW3ERrJBAqeQROcoaRwtEuAUFbooizuEKIyE569J/"
              "7bTz7a3EFzP6z8QnNofosmXQgZjgjShtKv."));
}

static void testAddresses(void) {
  struct addrinfo hints = {.ai_flags = AI_NUMERICHOST}, *found;
  EXPECT(getaddrinfo("127.0.0.1", "80", &hints, &found) == 0);
  struct sockaddr_in *address = (struct sockaddr_in *)found->ai_addr;
  EXPECT(ntohs(address->sin_port) == 80);
  EXPECT(same(inet_ntoa(address->sin_addr), "127.0.0.1"));
  freeaddrinfo(found);
}

// On i386 these cross the kernel's interface in converted forms.
static void testSizesAndTimes(const char *path) {
  const off_t far = 5LL << 30;
  int file = open(path, O_RDWR);
  EXPECT(ftruncate(file, far) == 0 && lseek(file, 0, SEEK_END) == far);
  EXPECT(futimens(file, (struct timespec[]){{1, 2}, {3, 4}}) == 0);
  struct stat status;
  EXPECT(fstat(file, &status) == 0 && status.st_size == far);
  EXPECT(status.st_mtime == 3 && status.st_uid == geteuid());
  EXPECT(unlink(path) == 0);

  struct timespec now;
  EXPECT(clock_gettime(CLOCK_REALTIME, &now) == 0 && now.tv_sec > 1600000000);
  EXPECT(time(NULL) - now.tv_sec < 100);

  int pair[2];
  struct timeval timeout = {0, 1000};
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
  EXPECT(setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout,
                    sizeof timeout) == 0);
  EXPECT(recv(pair[0], &status, 1, 0) == -1 && errno == EAGAIN);
}

int main(int argc, char **argv) {
  testAccounts();
  testMounts(argv[1]);
  testHashes();
  testAddresses();
  testSizesAndTimes(argv[1]);
}

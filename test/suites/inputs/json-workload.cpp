// Work for JsonCpp: builds, prints, parses, copies and compares documents.
// Its arguments are a seed and the number of rounds.
#include <iostream>
#include <json/json.h>
#include <random>
#include <sstream>

static Json::Value invent(std::minstd_rand &Random, int Depth) {
  unsigned Kind = Random() % (Depth ? 6 : 3);
  if (Kind == 0)
    return static_cast<int>(Random() % 100000);
  if (Kind == 1)
    return std::string(Random() % 40, static_cast<char>('a' + Random() % 26));
  if (Kind == 2)
    return Random() % 2 == 0;
  Json::Value Result;
  for (unsigned Left = 1 + Random() % 8; Left; --Left)
    if (Kind == 3)
      Result.append(invent(Random, Depth - 1));
    else
      Result["key" + std::to_string(Random() % 1000)] =
          invent(Random, Depth - 1);
  return Result;
}

int main(int Count, char **Arguments) { // NOLINT(bugprone-exception-escape)
  if (Count != 3)
    return 0;
  std::minstd_rand Random(std::stoul(Arguments[1]));
  size_t Digest = 0;
  for (int Left = 300 * std::stoi(Arguments[2]); Left; --Left) {
    Json::Value Original = invent(Random, 5), Parsed;
    std::stringstream Text;
    Text << Original;
    Text >> Parsed;
    if (Json::Value(Parsed) != Original)
      return 1;
    Digest = 31 * Digest + std::hash<std::string>()(Text.str());
  }
  std::cout << Digest << '\n';
}

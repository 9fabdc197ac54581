//===- AftermathTest.cpp - Reports as JSON, and the pace of restarts ------===//

#include "runtime/monitor/lockstep/Incident.h"
#include "runtime/monitor/report/Render.h"
#include "runtime/monitor/session/Supervisor.h"

#include <gtest/gtest.h>

using namespace mvx::monitor;

namespace {

TEST(Json, EveryByteBecomesPrintableAscii) {
  for (int Byte = 0; Byte != 256; ++Byte) {
    std::string Text = jsonString(std::string(1, static_cast<char>(Byte)));
    for (size_t I = 1; I + 1 < Text.size(); ++I) {
      EXPECT_TRUE(Text[I] >= ' ' && Text[I] <= '~' && Text[I] != '"') << Byte;
      if (Text[I] == '\\')
        EXPECT_NE(std::string_view("\\\"n").find(Text[++I]), std::string::npos);
    }
  }
  EXPECT_EQ(jsonString("a\"\n\xff"), R"("a\"\n\\xff")");
}

TEST(ReportFile, KeepsTheLatestIncidentsAndCountsAll) {
  ReportFile Report("", "program");
  for (size_t I = 0; I <= ReportFile::MaxIncidents; ++I)
    Report.add(true, '<' + std::to_string(I) + '>');
  std::string Text = Report.json();
  EXPECT_EQ(Text.find("<0>"), std::string::npos);
  EXPECT_LT(Text.find("<1>"), Text.find("<100>"));
  EXPECT_NE(Text.find("\"alarms\": 101,"), std::string::npos);
}

TEST(Backoff, DoublesAndGivesUp) {
  Backoff Pace;
  for (double Pause : {0.1, 0.2, 0.4, 0.8, 1.6, 3.2, 6.4, 12.8})
    EXPECT_EQ(Pace.next(Seconds(59)), Seconds(Pause));
  EXPECT_FALSE(Pace.next(Seconds(1)));
}

TEST(Backoff, RecoversInLongRuns) {
  Backoff Pace;
  for (unsigned I = 0; I != Backoff::MaxRestarts; ++I)
    Pace.next(Seconds(0));
  EXPECT_EQ(Pace.next(Seconds(125)), Seconds(6.4));
  EXPECT_EQ(Pace.next(Seconds(1e9)), Seconds(0.1));
}

} // namespace

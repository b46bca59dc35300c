// SPDX-License-Identifier: MIT
#include <gtest/gtest.h>

#include "steps.h"

namespace pinfold::test {
namespace {

using Answer = Checker::Answer;

// The page is in the second MiB. The kernel sees all of RAM at its physical address.
constexpr std::uint32_t kPage = 0x10'1000, kFrame = Board::kData;
constexpr std::uint32_t kFirstLevel = Board::table_of(1) + 4, kTable = Board::kBase + 0x9'0000;
constexpr std::uint32_t kSecondLevel = kTable + 4;
constexpr std::uint32_t kUserPage = 1 << 11 | 0b11 << 4 | 0b10, kReadOnly = 1 << 9;
constexpr Tag kOpen = 4, kAlsoOpen = 5, kClosed = 6;
constexpr Virt kWriter{Board::kBase + 0x4'0000};

constexpr Virt kAllocator{Board::kBase + 0x4'1000}, kTimer{Board::kBase + 0x4'2000},
    kReclaimer{Board::kBase + 0x4'3000};
// Each frame has a record of one line.
constexpr std::uint32_t kRecords = Board::kBase + 0xa'0000;

struct Checking : testing::Test, Checker::Host, GuestKernel {
  Checking() {
    board.map_section(Board::kBase, Board::kBase, {.domain = 0, .global = true});
    board.poke(kFirstLevel, kTable | kOpen << 5 | 0b01);
    for (unsigned page = 0; page < 32; ++page) {
      board.poke(kSecondLevel + 4 * page, (kFrame + 0x1000 * page) | kUserPage);
    }
    for (Core& core : board.machine.cores()) {
      core.write_register(arm::DACR, 1 | 1 << 2 * kOpen | 1 << 2 * kAlsoOpen);
    }
    return_to_user(1, 0);
  }

  bool owns(Virt address) const override { return raw(address) >= Board::kBase; }
  Context context_of(const Trace& trace) const override {
    if (trace[0] == kReclaimer) return Context::Reclaim;
    return trace[0] == kTimer ? Context::Interrupt : Context::Thread;
  }
  std::optional<Extent> record_of(Phys frame, const Mmu&) const override {
    return Extent{kRecords - Board::kBase + (board.ram().offset(frame) >> kPageShift) * 64, 64};
  }
  bool frees(Virt code) const override { return code == kAllocator; }
  void restore_aged(Walk&, Virt, Asid) const override {}
  std::vector<Revocation> promises_of(const MappingCall& call) const override {
    return {{Virt{call.arguments[0]}, call.arguments[1], 0}};
  }

  GuestKernel& kernel() override { return *this; }
  void forget_page(unsigned core, Virt page) override { forgotten.emplace_back(core, page); }
  void report(const Leak& leak) override { leaks.push_back(leak); }

  Answer use(unsigned core, Access access = Access::Load, std::uint32_t address = kPage) {
    const Answer answer = checker.look_up(core, Virt{address}, access);
    board.core(core).access(Virt{address}, 4, access);
    return answer;
  }

  // On core 0, and by the path that a guest's stores take.
  void store(std::uint32_t at, std::uint32_t word, Virt code = kWriter) {
    checker.note_kernel_entry(0);
    board.core().execute(blocks.emplace_back(code, std::vector{test::store(1, 0)}, test_profile()));
    board.poke(at, word);
    board.addresses[0] = at;
    board.core().complete_block();
  }

  void retag(Tag domain) { store(kFirstLevel, kTable | domain << 5 | 0b01); }
  void protect(Virt code = kWriter) { store(kSecondLevel, kFrame | kUserPage | kReadOnly, code); }
  void free_frame(std::uint32_t frame) {
    store(Board::kBase + record_of(Phys{frame}, board.core().mmu())->start, 0, kAllocator);
  }
  void invalidate(arm::Register how, std::uint32_t page = kPage) {
    board.core().write_register(how, page | 1);
    checker.note_completion(0);
  }
  void switch_to(std::uint64_t thread, unsigned core = 0) {
    const std::uint64_t from = std::exchange(running[core], thread);
    checker.note_thread_switch(core, from, thread);
  }
  void return_to_user(std::uint64_t as_thread = 1, unsigned core = 0) {
    switch_to(as_thread, core);
    checker.note_user_return(core);
  }
  std::size_t leaks_at_the_end() { return checker.finish(), std::exchange(leaks, {}).size(); }

  static constexpr Answer kTables{Answer::Tables}, kOnce{Answer::TablesOnce},
      kGranted{Answer::Granted, Phys{kFrame}};

  static constexpr std::uint64_t kWorker = 7;

  std::array<std::uint64_t, 2> running{1, 100};
  std::vector<Leak> leaks;
  std::vector<std::pair<unsigned, Virt>> forgotten;
  Board board{2, test_profile(), 1, this};
  Checker& checker = *board.machine.checker();
  std::deque<Block> blocks;
};

TEST_F(Checking, OtherTablesUnderTheSameAsidLeakAtOnce) {
  use(0);
  store(Board::kBase, 0);
  board.core().write_register(arm::TTBR0, Board::table_of(2));
  return_to_user();
  EXPECT_EQ(forgotten, (decltype(forgotten){{0, Virt{kPage}}}));

  EXPECT_EQ(use(0), kGranted);
  ASSERT_EQ(leaks.size(), 1u);
  EXPECT_EQ(std::tuple(leaks[0].current, leaks[0].change->trace[0]),
            std::tuple(std::nullopt, kWriter));
}

TEST_F(Checking, OtherTablesAreNoLeakAfterAFlushOrUnderTheirOwnAsid) {
  use(0);
  use(1);
  board.core(0).write_register(arm::TTBR0, Board::table_of(2));
  invalidate(arm::TLBIASID);
  Board::switch_to(board.core(1), 2);

  for (unsigned core : {0, 1}) {
    return_to_user(1 + core, core);
    EXPECT_EQ(use(core), kTables);
  }
  EXPECT_TRUE(leaks.empty());
}

TEST_F(Checking, ARetagWithoutAnInvalidationLeaks) {
  EXPECT_EQ(use(1), kTables);
  retag(kClosed);
  return_to_user();
  EXPECT_EQ(forgotten, (decltype(forgotten){{1, Virt{kPage}}}));

  EXPECT_EQ(use(1, Access::Store, kPage + 8), kGranted);
  ASSERT_EQ(leaks.size(), 1u);
  const Leak& leak = leaks[0];
  EXPECT_EQ(std::tuple(leak.core, leak.address, leak.access, leak.granted),
            std::tuple(1u, Virt{kPage + 8}, Access::Store, true));
  EXPECT_EQ(std::tuple(leak.cached.tag, leak.current->tag), std::tuple(kOpen, kClosed));
  EXPECT_EQ(std::tuple(leak.change->core, leak.change->trace[0]), std::tuple(0u, kWriter));
}

TEST_F(Checking, AStoreIsSeenEvenIfItHitsInTheCache) {
  retag(kOpen);
  use(1);
  retag(kOpen);
  retag(kClosed);
  return_to_user();
  EXPECT_EQ(use(1), kGranted);
}

TEST_F(Checking, OnlyAnInvalidationThatReachesTheCoreHelps) {
  for (const auto how : {arm::TLBIMVAIS, arm::TLBIMVAAIS, arm::TLBIASIDIS, arm::TLBIALLIS}) {
    retag(kOpen);
    invalidate(arm::TLBIALLIS);
    use(0), use(1);
    retag(kClosed);
    invalidate(static_cast<arm::Register>(how + arm::TLBIALL - arm::TLBIALLIS));
    return_to_user();
    EXPECT_EQ(use(0), kTables);
    EXPECT_EQ(use(1), kGranted);
    invalidate(how);
    EXPECT_EQ(use(1), kTables);
    EXPECT_EQ(std::exchange(leaks, {}).size(), 1u);
  }
}

TEST_F(Checking, EvictionHidesTheLeakFromTheGuestButNotFromTheReport) {
  for (unsigned page = 0; page < 32; ++page) use(1, Access::Load, kPage + 0x1000 * page);
  retag(kClosed);
  return_to_user();
  EXPECT_EQ(use(1), kOnce);
  ASSERT_EQ(leaks.size(), 1u);
  EXPECT_FALSE(leaks[0].granted);
}

TEST_F(Checking, TheWindowBeforeTheInvalidationIsNoLeak) {
  use(1);
  retag(kClosed);
  return_to_user(2, 1);
  EXPECT_EQ(use(1), kGranted);
  EXPECT_EQ(leaks_at_the_end(), 0u);
}

TEST_F(Checking, AnotherThreadsChangeDoesNotCloseTheWindow) {
  use(1);
  store(kSecondLevel, kFrame | kUserPage | kReadOnly);
  switch_to(2);
  store(kSecondLevel, (kFrame + 0x10'0000) | kUserPage);
  return_to_user(2);
  use(1);
  EXPECT_TRUE(leaks.empty());
  return_to_user(1);
  use(1);
  EXPECT_EQ(leaks.size(), 1u);
}

TEST_F(Checking, AKernelThreadIsJudgedByWhetherAnInvalidationFollows) {
  for (const bool invalidates : {true, false}) {
    store(kSecondLevel, kFrame | kUserPage);
    use(0);
    switch_to(kWorker);
    protect();
    return_to_user();
    EXPECT_EQ(use(0, Access::Store), kGranted);
    EXPECT_TRUE(leaks.empty());
    if (invalidates) invalidate(arm::TLBIMVAIS);
    EXPECT_EQ(leaks_at_the_end(), invalidates ? 0u : 1u);
  }
}

TEST_F(Checking, AThreadsFlushOfItsOwnChangesExcusesNobodyElse) {
  use(0);
  switch_to(kWorker);
  protect();
  return_to_user();
  use(0, Access::Store);
  checker.note_mapping_call(0, {});
  invalidate(arm::TLBIASIDIS);
  checker.note_exit(0);
  return_to_user(2);
  invalidate(arm::TLBIALLIS);
  EXPECT_EQ(leaks_at_the_end(), 1u);
}

TEST_F(Checking, AnInterruptsChangeIsNotDueWhenItsThreadReturns) {
  use(0);
  protect(kTimer);
  return_to_user();
  use(0, Access::Store);
  invalidate(arm::TLBIMVAIS);
  EXPECT_EQ(leaks_at_the_end(), 0u);
}

TEST_F(Checking, ReclaimAnswersOnlyForTheFrame) {
  return_to_user(2, 1);
  use(1);
  switch_to(kWorker);
  store(kSecondLevel, 0, kReclaimer);
  use(1);
  switch_to(1);
  EXPECT_EQ(leaks_at_the_end(), 0u);
  free_frame(kFrame);
  ASSERT_EQ(leaks.size(), 1u);
  EXPECT_EQ(std::tuple(leaks[0].event.kind, leaks[0].core, leaks[0].event.trace[0]),
            std::tuple(Leak::Kind::Free, 1u, kAllocator));
}

TEST_F(Checking, AnEndedAddressSpaceLeaksOnlyIfItsAsidRunsAgain) {
  use(0);
  // The kernel's section is global, so this lets it store under the other tables too.
  store(Board::kBase, 0);
  Board::switch_to(board.core(), 2);
  return_to_user();
  store(kSecondLevel, 0);
  free_frame(kFrame);
  EXPECT_TRUE(leaks.empty());

  Board::switch_to(board.core(), 1);
  return_to_user();
  EXPECT_EQ(leaks.size(), 1u);
}

TEST_F(Checking, AnAddressSpaceOwesNothingForTheEarlierOwnerOfItsTables) {
  use(0);
  store(kSecondLevel, 0);
  board.core().write_register(arm::CONTEXTIDR, 2);
  return_to_user();
  free_frame(kFrame);
  EXPECT_EQ(leaks_at_the_end(), 0u);
}

TEST_F(Checking, AnExitingProcessOwesItsInvalidation) {
  use(0);
  checker.note_exit(0);
  store(kSecondLevel, 0);
  free_frame(kFrame);
  EXPECT_EQ(leaks.size(), 1u);
}

TEST_F(Checking, ACoreMayCatchUpBeforeItNextRunsTheProcess) {
  for (const bool catches_up : {true, false}) {
    store(kSecondLevel, kFrame | kUserPage);
    checker.note_kernel_entry(1);
    use(1);
    store(kSecondLevel, 0);
    invalidate(arm::TLBIMVA);
    free_frame(kFrame);
    EXPECT_TRUE(leaks.empty());
    if (catches_up) board.core(1).write_register(arm::TLBIASID, 1);
    return_to_user(2, 1);
    EXPECT_EQ(leaks.size(), catches_up ? 0u : 1u);
  }
}

TEST_F(Checking, ACallMustNotReturnAheadOfAnotherThreadsInvalidation) {
  use(0);
  switch_to(kWorker);
  store(kSecondLevel, 0, kReclaimer);
  for (const std::uint32_t unmapped : {kPage + 0x1000, kPage}) {
    EXPECT_TRUE(leaks.empty());
    switch_to(1);
    checker.note_mapping_call(0, {0, {unmapped, 0x1000}});
    return_to_user();
  }
  ASSERT_EQ(leaks.size(), 1u);
  EXPECT_EQ(leaks[0].event.kind, Leak::Kind::Return);
}

TEST_F(Checking, AWalkCacheEntryNeedsAnInvalidationInItsOwnRange) {
  use(1);
  invalidate(arm::TLBIALLIS);
  retag(kClosed);
  invalidate(arm::TLBIMVAIS, kPage + (1 << 20));
  return_to_user();
  use(1);
  ASSERT_EQ(leaks.size(), 1u);
  EXPECT_EQ(leaks[0].source, Leak::Source::WalkCache);

  invalidate(arm::TLBIMVAIS);
  use(1, Access::Load, kPage + 0x1000);
  EXPECT_EQ(leaks.size(), 1u);
}

TEST_F(Checking, DescriptorsThatAreAllClearedAndPutBackOweNothing) {
  const std::uint32_t line = kSecondLevel & ~63u;
  use(1);
  for (std::uint32_t page = 0; page < 15; ++page) store(kSecondLevel + 4 * page, 0);
  store(line, 0);
  for (std::uint32_t page = 15; page--;) {
    store(kSecondLevel + 4 * page, (kFrame + 0x1000 * page) | kUserPage);
  }
  return_to_user();
  EXPECT_EQ(use(1), kTables);
}

TEST_F(Checking, TheKernelMustNotUseAFreedFrameBeforeTheLateInvalidation) {
  use(1);
  checker.note_kernel_entry(1);
  store(kSecondLevel, 0);
  invalidate(arm::TLBIMVAIS, kPage + 0x1000);
  free_frame(kFrame);
  EXPECT_TRUE(leaks.empty());
  use(1, Access::Store);
  invalidate(arm::TLBIMVAIS);
  EXPECT_EQ(leaks_at_the_end(), 1u);
}

TEST_F(Checking, AnEntryThatIsLoadedAgainDuringTheCallStillCounts) {
  return_to_user(100, 1);
  use(1);
  checker.note_mapping_call(0, {0, {kPage, 0x1000}});
  use(1);
  protect();
  return_to_user();
  EXPECT_EQ(leaks.size(), 1u);
}

TEST_F(Checking, AnIdleCoreCanStillWalkAFreedTable) {
  use(1);
  switch_to(kWorker, 1);
  checker.note_kernel_entry(1);
  store(kFirstLevel, 0);
  invalidate(arm::TLBIASID);
  free_frame(kTable);
  ASSERT_EQ(leaks.size(), 1u);
  EXPECT_EQ(std::tuple(leaks[0].source, leaks[0].core), std::tuple(Leak::Source::WalkCache, 1u));
}

TEST_F(Checking, AHuntDelaysOnlyTheKernelAndOnlyForAShareOfTheTime) {
  checker.hunt(1);
  Cycles delayed = 0;
  for (unsigned round = 0; round < 2000; ++round) {
    use(0);
    store(kSecondLevel, (kFrame + round % 2 * 0x1000) | kUserPage);
    for (unsigned block = 0; block < 50; ++block) {
      const Cycles delay = checker.delay(0);
      delayed += delay;
      board.core().idle_until(board.core().clock() + delay + 100);
    }
    invalidate(arm::TLBIALLIS);
    return_to_user();
    ASSERT_EQ(checker.delay(0), 0u);
  }
  EXPECT_GT(delayed, board.core().clock() / 4);
  EXPECT_LT(delayed, board.core().clock() * 7 / 8);
}

TEST_F(Checking, AReportSaysWhyEachInvalidationMissed) {
  using enum History::Miss::Reason;
  invalidate(arm::TLBIMVAIS);
  use(1);
  protect();
  invalidate(arm::TLBIMVA);
  invalidate(arm::TLBIMVAIS, kPage + 0x1000);
  board.core().write_register(arm::TLBIASIDIS, 2);
  board.core().write_register(arm::TLBIALLIS, 0);
  return_to_user();
  use(1, Access::Store);

  ASSERT_EQ(leaks.size(), 1u);
  std::vector<History::Miss::Reason> reasons;
  for (const auto& miss : leaks[0].missed) reasons.push_back(miss.reason);
  EXPECT_EQ(reasons, (std::vector{TooEarly, OtherCore, OtherPage, OtherAsid, NotCompleted}));
}

TEST_F(Checking, FlushedEntriesDoNotPileUp) {
  for (std::uint32_t section = 2; section < 1000; ++section) {
    board.poke(Board::table_of(1) + 4 * section, kTable | kOpen << 5 | 0b01);
    for (unsigned page = 1; page <= 32; ++page) use(1, Access::Load, section << 20 | page << 12);
    invalidate(arm::TLBIASIDIS);
  }
  EXPECT_LT(checker.entries(), 2000u);
}

TEST(CallStack, AReturnMaySkipFramesOrMatchNone) {
  CallStack calls;
  for (const std::uint64_t address : {10, 20, 30, 40}) calls.note_call(Virt{address});
  calls.note_return(Virt{99});
  calls.note_return(Virt{30});
  EXPECT_EQ(calls.trace(Virt{1}), (Trace{Virt{1}, Virt{20}, Virt{10}}));
}

TEST_F(Checking, AStaleEntryThatAgreesWithTheTablesIsNoLeak) {
  use(1);
  retag(kAlsoOpen);
  return_to_user();
  EXPECT_EQ(use(1), kOnce);
  retag(kClosed);
  return_to_user();
  board.core(1).write_register(arm::DACR, 1);
  EXPECT_EQ(use(1), kOnce);
  EXPECT_TRUE(leaks.empty());
}

TEST_F(Checking, AStaleClosedTagFaultsOnce) {
  retag(kClosed);
  use(1);
  retag(kOpen);
  return_to_user();
  EXPECT_EQ(use(1), Answer{Answer::Closed});
  EXPECT_EQ(use(1), kTables);
  EXPECT_TRUE(leaks.empty());
}

TEST_F(Checking, UnmappingMovingAndWriteProtectingLeakToo) {
  use(1);
  for (const std::uint32_t descriptor :
       {0u, (kFrame + 0x10'0000) | kUserPage, kFrame | kUserPage | kReadOnly}) {
    store(kSecondLevel, descriptor);
    return_to_user();
    EXPECT_EQ(use(1, Access::Store), kGranted);
    EXPECT_EQ(leaks.back().current.has_value(), descriptor != 0);
  }
  EXPECT_EQ(use(1, Access::Load), kOnce);
  EXPECT_EQ(leaks.size(), 3u);
}

TEST_F(Checking, AddingRightsOrChangingANeighbourMakesNothingStale) {
  store(kSecondLevel, kFrame | kUserPage | kReadOnly);
  use(1);
  store(kSecondLevel, kFrame | kUserPage);
  store(kSecondLevel + 4, 0);
  return_to_user();
  EXPECT_EQ(use(1, Access::Store), kTables);
  EXPECT_TRUE(forgotten.empty());
}

TEST_F(Checking, AnEntryOutlivesASwitchToAnotherAsid) {
  use(1);
  Board::switch_to(board.core(1), 2);
  retag(kClosed);
  return_to_user();
  EXPECT_EQ(use(1), kTables);
  Board::switch_to(board.core(1), 1);
  EXPECT_EQ(use(1), kGranted);
  EXPECT_EQ(leaks.size(), 1u);
}

}  // namespace
}  // namespace pinfold::test

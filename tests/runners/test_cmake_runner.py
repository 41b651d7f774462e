"""The built-in runner for CMake, and the builds that falsify keeps between commands."""

import os

from support import require
from toolchains import mutant

from falsify.model import Config, Project
from falsify.runners.command import kept
from falsify.scratch.listing import Entry, Listing
from falsify.scratch.scratch_dir import ScratchDir
from falsify.scratch.snapshot import Snapshot
from falsify.scratch.tree import State, Tree

HEAD = "cmake_minimum_required(VERSION 3.21)\nenable_testing()\n"


def test_googletest_cases_a_crash_and_a_fixture(box):
    require("cmake", "make", "c++", header="gtest/gtest.h")
    lists = """
        project(p CXX)
        option(P_BUILD_TESTS "" OFF)
        if(P_BUILD_TESTS)
          add_executable(unit unit.cpp lib.cpp)
          target_link_libraries(unit gtest gtest_main)
          add_test(NAME unit COMMAND unit --gtest_filter=-*.Slow)
        endif()
    """
    tests = """
        #include <gtest/gtest.h>
        int get(const int*), two(), three();
        TEST(A, Null) { EXPECT_EQ(get(nullptr), 0); }
        TEST(A, Two) {
          EXPECT_EQ(two(),
                    2);
        }
        TEST(A, Slow) { FAIL(); }
        struct F : testing::Test {
          void SetUp() override { ASSERT_EQ(three(), 3); }
        };
        TEST_F(F, Uses) {}
    """
    library = (
        "int get(const int* p) { if (!p) return 0; return *p; }\nint two() { return 2; }\nint three() { return 3; }"
    )
    box.write({"CMakeLists.txt": HEAD + lists, "unit.cpp": tests, "lib.cpp": library}).spec(
        "id = 'null'\ndelete_guard = '!p'\nfalsifier = 'A.Null'",
        mutant("two", "2", "1", "A.Two", "fails_at = 'two(), 2'\nfails_with = 'Which is: 1'"),
        mutant("fixture", "3", "1", "F.Uses"),
        top="file = 'lib.cpp'",
    )
    done = box.check("--jobs", "1")
    assert done.verdicts == {"null": "proved", "two": "proved", "fixture": "wrong-reason"}
    assert done.rows["null"]["counts"]["passed"] == 2


def small_project(box):
    """A program whose one test passes if LIMIT is below 10. Each compilation of a file adds its name to the log."""
    require("cmake", "make", "cc")
    log = box.folder / "log"
    lists = f"""
        project(p C)
        set(EXTRA 0 CACHE STRING "")
        set(CMAKE_C_COMPILER_LAUNCHER sh ${{CMAKE_SOURCE_DIR}}/log.sh)
        add_executable(check main.c other.c)
        target_include_directories(check PRIVATE first second {box.folder})
        target_compile_definitions(check PRIVATE EXTRA=${{EXTRA}})
        add_test(NAME "below (ten)" COMMAND check)
    """
    (box.folder / "outside.h").write_text("#define OUTSIDE 0\n")
    main = '#include "limit.h"\n#include "outside.h"\nint main(void) { return LIMIT + EXTRA + OUTSIDE > 9; }\n'
    files = {"CMakeLists.txt": HEAD + lists, "main.c": main, "other.c": "int other;\n", "first/keep": ""}
    box.write({**files, "second/limit.h": "#define LIMIT 1\n", "log.sh": f'echo "$@" >> {log}; exec "$@"'})
    box.spec(mutant("flip", "> 9", "> 0", "below (ten)"), top="file = 'main.c'")
    return log


def test_kept_build_is_reused_and_sees_an_edit_that_keeps_its_time(box):
    log = small_project(box)
    assert box.check().verdicts == {"flip": "proved"}
    assert box.check().rows["flip"]["cached"]
    header = box.root / "second/limit.h"
    before = header.stat().st_mtime_ns
    box.edit("second/limit.h", "1", "0")
    os.utime(header, ns=(before, before))
    assert box.check("--no-cache").verdicts == {"flip": "survived"}
    assert log.read_text().count("other.c\n") == 1
    box.write({"first/limit.h": "#define LIMIT 1\n"})
    os.utime(box.root / "first/limit.h", (1, 1))
    assert box.check().verdicts == {"flip": "proved"}
    assert not list((box.folder / "tmp").iterdir())


def test_kept_build_is_dropped_for_a_change_that_cmake_would_miss(box):
    small_project(box)
    assert box.check().verdicts == {"flip": "proved"}
    box.edit("CMakeLists.txt", "EXTRA 0", "EXTRA -1")
    assert box.check().verdicts == {"flip": "survived"}
    (box.folder / "outside.h").write_text("#define OUTSIDE 1\n")
    os.utime(box.folder / "outside.h", (1, 1))
    assert box.check().verdicts == {"flip": "proved"}


def test_unknown_argument_in_a_suite(box):
    box.write({"CMakeLists.txt": "", "main.c": "1"}).spec(
        mutant("m", "1", "2", "t", "suite = ['t.c']"), top="file = 'main.c'"
    )
    done = box.run("check")
    assert done.status == 2
    assert "cannot have `t.c`" in done.err


def test_slots_damage_and_the_size_limit(box, monkeypatch):
    box.write({"source": "text"})
    monkeypatch.setattr(kept, "LIMIT_BYTES", 25_000)
    output = box.folder / "output"
    output.write_bytes(bytes(10_000))
    place = f"{box.root}/output"
    outputs = State({place: Entry("file", 0o644, 10_000, 10**9)}, {place: str(output)})
    with ScratchDir() as space:
        tree = Tree(Snapshot(Project(box.root), space, Listing(box.root, Config())), space.folder())
        one, other = kept.KeptBuilds(tree, "tool"), kept.KeptBuilds(tree, "tool")
        try:
            assert one.root != other.root and one.root.samefile(other.root)
            for slot, key in (other, "in use"), (one, "old"), (one, "new"):
                slot.save(key, outputs, kept.Record(frozenset({"source"}), frozenset(), 1.0), ())
            assert other.load("in use") and not one.load("old") and not one.load("in use")
            with open(one.load("new").outputs.sources[place], "ab") as file:
                file.write(b"damage")
            assert not one.load("new")
        finally:
            one.close()
            other.close()
            tree.close()

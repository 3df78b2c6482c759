"""The names that hwtop hot finds. Each function under test takes exactly 50 page faults."""

import contextlib
import lzma
import os
import platform
import re
import shutil
import signal
import socket
import struct
import subprocess
import zlib
from pathlib import Path

import pytest
from faulting import PAGES, PLAIN, build, faults, found, run, split_off_symbols
from harness import hwtop, tsv, wait_until
from sampling import attached, hot, needs_samples, result, samples, sampling, waiting

pytestmark = needs_samples


def contained(script):
    """A command that runs `script` with its own mounts and PIDs."""
    command = ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-ec"]
    if subprocess.run([*command, "true"], check=False).returncode:
        pytest.skip("needs namespaces")
    return [*command, script]


def run_unread(target, sampler, until):
    """Runs the target up to a line of its output. Only then does hwtop read samples, and end."""
    sampler.send_signal(signal.SIGSTOP)
    print(file=target.stdin, flush=True)
    assert target.stdout.readline() == until + "\n"
    sampler.send_signal(signal.SIGINT)
    sampler.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("flags", ["-pie -fPIE", "-no-pie", "-static", "-Wl,-z,noseparate-code",
                                   "-Wl,--section-start=.text=0x654320"])
def test_each_layout_of_a_program(flags):
    program = build("a program", PLAIN, *flags.split())
    assert found(faults(program), program) == {"busy": 1}


def test_a_library_that_is_loaded_where_another_was():
    first, second = (build(f"{name}.so", f"FAULTING({name})", "-shared", "-fPIC", "-s")
                     for name in ("one", "two"))
    rows = faults(build("program", """
        static void call(const char *path, const char *name) {
            void *library = dlopen(path, RTLD_NOW);
            ((void (*)(void))dlsym(library, name))();
            dlclose(library);
        }
        int main(void) { call("./one.so", "one"); call("./two.so", "two"); }"""))
    assert (found(rows, first), found(rows, second)) == ({"one": 1}, {"two": 1})


@pytest.mark.parametrize("copy", ["cp", "cp -p", "install"])
@pytest.mark.parametrize("build_id", ["sha1", "none", "0x00c0ffee"])
def test_a_program_that_is_overwritten(copy, build_id):
    for name, calls in ("old", "old();"), ("new", "new(); new();"):
        build(name, f"FAULTING({name}) int main(void) {{ {calls} }}", f"-Wl,--build-id={build_id}")
    rows = faults("sh", "-c", f"{copy} old prog; ./prog; sleep 0.05;"
                              f"{copy} new prog; sleep 0.05; ./prog")
    names = found(rows, Path("prog").resolve())
    assert names in ({"old": 1, "new": 2}, {"[unknown]": 1, "new": 2})


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_program_that_is_overwritten_and_deleted_gets_no_older_names(build_id):
    for name, calls in ("old", "old(); usleep(400000);"), ("new", "new(); new();"):
        build(name, f"FAULTING({name}) int main(void) {{ {calls} }}", f"-Wl,--build-id={build_id}")
    rows = faults("sh", "-c", "cp old prog; ./prog; cp new prog; ./prog; rm prog")
    names = found(rows, Path("prog").resolve())
    assert names.get("old", 1) == 1 and names.get("new", 2) == 2 and sum(names.values()) == 3


def test_a_program_without_a_build_id_that_was_written_this_instant():
    program = build("program", PLAIN, "-Wl,--build-id=none")
    for _ in range(10):
        program.touch()
        assert found(faults(program), program) == {"busy": 1}


def test_an_attached_program_that_was_written_this_instant_and_ends_unread():
    program = build("program", PLAIN)
    for _ in range(10):
        with waiting(program, "--wait") as target:
            program.touch()
            assert found(attached(target, "-e", "faults", "-p", target.pid), program) == {"busy": 1}


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_new_link_to_a_running_program_changes_no_name(build_id):
    program = build("program", """FAULTING(busy) int main(int n, char **v) {
        usleep(50000); link(*v, "link"); busy(); WAIT(); }""", f"-Wl,--build-id={build_id}")
    with waiting("sh", "-c", 'echo ready; read _; exec "$0"', program) as target, \
            sampling("-e", "faults", "-p", target.pid) as sampler:
        run_unread(target, sampler, until="ready")
        assert found(result(sampler), program) == {"busy": 1}


def test_a_new_link_to_a_program_that_has_ended_changes_no_name():
    program = build("program", PLAIN)
    rows = faults("sh", "-c", '"$0"; sleep 0.02; ln "$0" link', program)
    assert found(rows, program) == {"busy": 1}


def with_packed_symbols(padding):
    program = build("program", PLAIN)
    split_off_symbols(program, "symbols")
    Path("packed").write_bytes(
        lzma.compress(Path("symbols").read_bytes() + bytes(padding), preset=0))
    run("objcopy", "--add-section", ".gnu_debugdata=packed", program)
    return program


@pytest.mark.parametrize("padding, name", [(0, "busy"), (128 << 20, "[unknown]")])
def test_packed_symbols_are_read_up_to_a_limit(padding, name):
    program = with_packed_symbols(padding)
    assert found(faults(program), program) == {name: 1}


@pytest.mark.parametrize("padding, name", [(0, "busy"), (128 << 20, "[unknown]")])
def test_a_compressed_table_of_names_is_read_up_to_a_limit(padding, name):
    program = build("program", PLAIN)
    image = bytearray(program.read_bytes())
    index = int(re.search(r"(\d+)] \.strtab", run("readelf", "-S", program))[1])
    header = struct.unpack_from("<Q", image, 40)[0] + 64 * index
    offset, size = struct.unpack_from("<QQ", image, header + 24)
    packed = (struct.pack("<QQQ", 1, size + padding, 1) +
              zlib.compress(image[offset:offset + size] + bytes(padding), 1))
    struct.pack_into("<QQQQ", image, header + 8, 0x800, 0, len(image), len(packed))
    program.write_bytes(image + packed)
    assert found(faults(program), program) == {name: 1}


def test_threads_fork_and_exec_at_the_same_addresses():
    second = build("second", PLAIN, "-no-pie")
    first = build("first", """
        FAULTING(before)
        static void *thread(void *none) { before(); return none; }
        int main(void) {
            pthread_join(workload_spawn(thread, NULL), NULL);
            if (fork()) { wait(NULL); before(); } else { before(); execl("second", "s", NULL); }
        }""", "-no-pie")
    rows = faults(first)
    assert (found(rows, first), found(rows, second)) == ({"before": 3}, {"busy": 1})


def test_a_process_whose_main_thread_has_ended():
    program = build("program", """
        FAULTING(busy)
        static void *thread(void *first) { pthread_join((pthread_t)first, NULL); WAIT(); busy();
                                           exit(0); }
        int main(void) { workload_spawn(thread, (void *)pthread_self()); pthread_exit(NULL); }""")
    with waiting(program) as target:
        assert found(attached(target, "-e", "faults", "-p", target.pid), program) == {"busy": 1}


def test_cxx_names_and_odd_ones():
    program = build("program", r"""
        void a(void) __asm__("_ZN5shape6MatrixIdE8multiplyEi"), b(void) __asm__("\"=b\tc\"");
        FAULTING(a) FAULTING(b) int main(void) { a(); b(); }""", "-fno-ipa-icf")
    assert found(faults(program), program) == {"shape::Matrix<double>::multiply": 1, r"'=b\tc": 1}


def test_stripped_code_does_not_take_its_neighbours_name():
    program = build("program", "void neighbour(void) {} " + PLAIN, "-s", "-rdynamic")
    assert found(faults(program), program) == {"[unknown]": 1}


def faulting_names(program):
    return {row["symbol"] for row in faults(program)
            if row["object"] == str(program) and int(row["samples"]) >= PAGES}


def addresses(program):
    return {line.split()[2]: int(line.split()[0], 16)
            for line in run("nm", "--defined-only", program).splitlines()}


def test_each_stripped_function_has_a_row():
    program = build("program", "FAULTING(a) FAULTING(b) int main(void) { a(); b(); }",
                    "-fno-ipa-icf")
    start = addresses(program)
    run("strip", program)
    assert faulting_names(program) == {f"[unknown] {start[name]:#x}" for name in "ab"}


def test_stripped_code_without_unwind_tables_is_split_into_blocks():
    program = build("program", "FAULTING(a) FAULTING(b) int main(void) { a(); b(); }",
                    "-fno-ipa-icf", "-falign-functions=4096", "-fno-asynchronous-unwind-tables",
                    "-fno-unwind-tables")
    start = addresses(program)
    run("strip", program)
    assert faulting_names(program) == {f"[unknown] {start[name]:#x}-{start[name] + 4095:#x}"
                                       for name in "ab"}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86's breakpoints")
@pytest.mark.parametrize("flags", ["-Wl,-z,lazy", "-Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt"])
def test_a_stub_has_the_name_of_its_function(flags):
    program = build("program", "int main(void) { for (int i = 0; i < 50; i++) getppid(); }",
                    "-no-pie", *flags.split())
    stub = re.search(r"(\w+) <getppid@plt>:", run("objdump", "-d", program))[1]
    assert found(hot("-e", f"mem:0x{stub}:x", "--", program), program) == {"getppid@plt": 1}


@pytest.mark.parametrize("magic, text, word, start", [
    (0xfffffffa, "", "quad", "busy"), (0xfffffff0, "busy,", "long", "0"),
    (0xfffffff1, "busy,", "long", "0")])
def test_each_layout_of_gos_table(magic, text, word, start):
    table = f""".pushsection .go.buildinfo, "a"; .byte 0; .section .gopclntab, "a"
        0: .long {magic}; .byte 0, 0, 1, 8; .quad 1, 0, {text} 1f - 0b, 0, 0, 0, 2f - 0b
        1: .asciz "", "main.(*T).busy"
        2: .{word} {start}, 3f - 2b, {start} + 1000
        3: .{word} {start}; .long 1; .popsection""".replace("\n", ";").replace('"', r'\"')
    program = build("program", f'FAULTING(busy) __asm__("{table}"); int main(void) {{ busy(); }}',
                    "-no-pie", "-s")
    assert found(faults(program), program) == {"main.(*T).busy": 1}


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_a_stripped_go_program():
    Path("main.go").write_text("""package main
        import "syscall"
        type T struct{ pages []byte }
        //go:noinline
        func (t *T) busy(size int) { for i := 0; i < 50; i++ { t.pages[i*size] = 1 } }
        func main() {
            pages, _ := syscall.Mmap(-1, 0, 50*syscall.Getpagesize(), 3, 0x22)
            (&T{pages}).busy(syscall.Getpagesize())
        }""")
    run("go", "build", "-ldflags=-s -w", "-o", "program", "main.go")
    assert samples(faults("./program"), "main.(*T).busy") >= PAGES


@pytest.mark.parametrize("build_id", ["none", "sha1"])
@pytest.mark.parametrize("debug", ["program.debug", ".debug/program.debug"])
def test_a_debug_link_is_followed_only_to_the_right_file(build_id, debug):
    program = build("program", PLAIN, f"-Wl,--build-id={build_id}")
    split_off_symbols(program, debug)
    run("objcopy", f"--add-gnu-debuglink={debug}", program)
    assert found(faults(program), program) == {"busy": 1}
    split_off_symbols(build("other", PLAIN.replace("busy", "else_") + "int more = 1;"), debug)
    assert found(faults(program), program) == {"[unknown]": 1}


def test_no_server_is_asked_and_no_fifo_is_opened(monkeypatch):
    program = build("program", PLAIN)
    split_off_symbols(program, "program.debug")
    run("objcopy", "--add-gnu-debuglink=program.debug", program)
    os.remove("program.debug")
    os.mkfifo("program.debug")
    with socket.create_server(("127.0.0.1", 0)) as server, \
            subprocess.Popen(["sh", "-c", ": >program.debug; : >opened"]) as writer:
        try:
            monkeypatch.setenv("DEBUGINFOD_URLS", f"http://127.0.0.1:{server.getsockname()[1]}")
            assert found(faults(program), program) == {"[unknown]": 1}
            assert not Path("opened").exists()
        finally:
            writer.kill()
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_program_that_was_replaced_keeps_its_own_names():
    program = build("program", PLAIN.replace("busy();", "busy(); pause();"))
    with waiting(program, "--wait") as target:
        build("new", PLAIN.replace("busy", "else_")).rename(program)
        with sampling("-e", "faults", "-p", target.pid) as sampler:
            target.stdin.close()
            wait_until(lambda: "pause" in Path(f"/proc/{target.pid}/wchan").read_text())
            sampler.send_signal(signal.SIGINT)
            assert found(result(sampler), f"{program} (deleted)") == {"busy": 1}


def test_a_brief_process_in_a_container_with_its_debug_file_there():
    program = build("program", PLAIN, "-Wl,--build-id=0x00c0ffee")
    split_off_symbols(program, "debug/.build-id/00/c0ffee.debug")
    outside = build("inside/program", PLAIN.replace("busy", "else_"))
    if not Path("/usr/lib/debug").is_dir():
        pytest.skip("needs /usr/lib/debug to mount on")
    script = """mount -t tmpfs none inside; cp program inside; mount --bind debug /usr/lib/debug
                echo ready; read _; inside/program; echo done; read _"""
    with waiting(*contained(script)) as target, \
            sampling("-e", "faults", "-p", target.pid) as sampler:
        run_unread(target, sampler, until="done")
        assert found(result(sampler), outside) == {"busy": 1}


def test_the_vdso():
    rows = hot("-e", "cpu-clock", "--", build("program", """int main(void) {
        for (struct timespec t; clock() < CLOCKS_PER_SEC / 5;)
            for (int i = 0; i < 10000; i++) { time(NULL); clock_getres(CLOCK_MONOTONIC, &t); }
        }"""))
    assert any(re.search("time|getres", row["symbol"]) for row in rows if row["object"] == "[vdso]")


# It copies a function that writes to one page, and calls the copies for each of 50 pages.
JIT = r"""
    static char *code, path[64];
    static void list(const char *mode, const char *format, int slot) {
        FILE *map = fopen(path, mode);
        fprintf(map, format, (unsigned long)code + 64 * slot);
        fclose(map);
    }
    static void call(int slot) {
        char *pages = mmap(NULL, 50 * getpagesize(), 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int i = 0; i < 50; i++)
            ((void (*)(char *))(code + 64 * slot))(pages + i * getpagesize());
    }
    static void settle(void) { usleep(50000); } /* past the tick of the map's timestamp */
    static void touch(char *page) { *page = 1; }
    int main(void) {
        sprintf(path, "/tmp/perf-%d.map", getpid());
        code = mmap(NULL, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        for (int slot = 0; slot < 3; slot++) memcpy(code + 64 * slot, (void *)touch, 64);
        __builtin___clear_cache(code, code + 4096);
        STEPS;
    }"""


def jit(steps):
    if platform.machine() not in ("x86_64", "aarch64"):
        pytest.skip("copies a function's code")
    return build("jit", JIT.replace("STEPS", steps), "-w")


@pytest.mark.parametrize("steps, expected", [
    (r'list("w", "%lx 40 JS:*early a.js:1\n", 0); call(0); usleep(250000);'
     r'list("a", "%lx 40 late\n", 1); call(1)', {"JS:*early a.js:1": 1, "late": 1}),
    (r'call(0); call(1); usleep(250000); list("w", "0x%lx 0x40 at exit", 1)', {"at exit": 1}),
    (r'list("w", "%lx c0 old\n", 0); list("a", "junk\r\n\r\n%lx 40 new\r\n", 1);'
     r'settle(); call(0); call(1); call(2)', {"old": 2, "new": 1}),
    (r'list("w", "%lx 40 first\n", 0); call(0); usleep(250000); call(1);'
     r'list("w", "%lx 40 written anew\n%1$lx 0 -\n", 1)', {"written anew": 1}),
    (r'mkfifo(path, 0600); call(0)', {}),
])
def test_a_jits_map(steps, expected):
    done = hwtop("hot", "-e", "faults", "--", "sh", "-c", 'echo $$; exec "$0"', jit(steps))
    with contextlib.suppress(FileNotFoundError):
        os.remove(f"/tmp/perf-{int(done.stdout)}.map")
    names = found(tsv(done.stderr), "[jit]")
    names.pop("first", None)
    assert names == expected


@pytest.mark.parametrize("name, words, advice", [
    ("jit", [], "write /tmp/perf-"), ("node", [], "--perf-basic-prof"),
    ("libjvm.so", [], "Compiler.perfmap"), ("python3.12", [], "-X perf"),
    ("libjvm.so", ["-XX:+DumpPerfMapAtExit"], None)])
def test_a_notice_tells_how_to_name_a_jits_code(name, words, advice):
    program = jit("unlink(path); WAIT(); call(0); call(1); call(2);"
                  "puts(path); fflush(stdout); pause()")
    with waiting(program.rename(name).resolve(), *words) as target, \
            sampling("-e", "faults", "-p", target.pid) as sampler:
        target.stdin.close()
        target.stdout.readline()
        sampler.send_signal(signal.SIGINT)
        text, notices = sampler.communicate(timeout=60)
    assert notices.count(advice) == 1 if advice else "to name" not in notices
    [row] = (row for row in tsv(text) if row["object"] == "[anonymous]")
    assert re.fullmatch(r"\[unknown] (0x\w+)000-\1fff", row["symbol"])
    assert int(row["samples"]) == 3 * PAGES


def test_a_jit_that_reuses_an_address():
    steps = (r'list("w", "%lx 40 one\n", 0); call(0); list("a", "%lx 40 two\n", 0); settle();'
             r'call(0); call(0)')
    done = hwtop("hot", "-e", "faults", "--", "sh", "-c", 'echo $$; exec "$0"', jit(steps))
    os.remove(f"/tmp/perf-{int(done.stdout)}.map")
    names = {row["symbol"]: int(row["samples"]) for row in tsv(done.stderr)
             if row["object"] == "[jit]"}
    assert names.pop("two") == 2 * PAGES and names.pop("one", 0) <= PAGES and not names


def test_a_name_that_comes_late_reaches_the_recording():
    program = jit(r'call(0); WAIT(); list("w", "%lx 40 late\n", 0)')
    with waiting("sh", "-c", 'echo ready; read _; exec "$0"', program) as target, \
            sampling("-g", "-e", "faults", "-I", 10, "--record", "file", "-p",
                     target.pid) as sampler:
        print(file=target.stdin, flush=True)
        wait_until(lambda: "[anonymous]" in hwtop("report", "file", status=None).stdout)
        target.stdin.close()
        result(sampler)
    os.remove(f"/tmp/perf-{target.pid}.map")
    assert samples(tsv(hwtop("report", "file").stdout), "late") == PAGES


def test_a_jit_in_a_container_has_its_own_pid_and_tmp():
    jit(r'list("w", "%lx 40 inside\n", 0); call(0); WAIT()')
    script = "mount -t tmpfs none /tmp; echo ready; read _; ./jit"
    with waiting(*contained(script)) as target, \
            sampling("-e", "faults", "-p", target.pid) as sampler:
        print(file=target.stdin, flush=True)
        assert target.stdout.readline() == "ready\n"
        sampler.send_signal(signal.SIGINT)
        assert samples(result(sampler), "inside") == PAGES
